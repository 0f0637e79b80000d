// What each instruction of a measured launch cost, and each source line. Needs PART_INSTANCES.
#pragma once

#include "analysis/aggregate/aggregate.h"
#include "analysis/kernel/stalls.h"

// The samples of each `enum stall_reason` come first.
enum cost_kind {
    COST_SAMPLES = STALL_REASONS,
    COST_EXECUTED,     // by warps
    COST_THREADS,      // the same, by their active threads
    COST_IDLE_THREADS, // and by the others
    COST_SECTORS,      // of global memory
    COST_IDEAL_SECTORS,
    COST_WASTED_SECTORS,
    COST_PASSES, // through shared memory
    COST_IDEAL_PASSES,
    COST_BANK_CONFLICTS,
    COST_LOCAL_SECTORS,
    COST_SPILLS, // executed instructions that spill or refill a register
    COST_KINDS,
};

// A bit for each `enum cost_kind`.
typedef uint64_t cost_set;
#define COST_BIT(cost) ((cost_set)1 << (cost))

struct costs {
    int64_t of[COST_KINDS];
};

// A line as reached through one chain of inlined calls. It includes the lines that it calls.
GROUP(code_place, KEY(struct code_place *, caller), TEXTS(file, function), NUMBERS(line),
      SUMS_OF(struct costs, costs));

struct instruction {
    int64_t offset;  // from the kernel's first; one of a function that it calls lies outside it
    row_id function; // or NO_ROW
    int64_t offset_in_function;
    struct code_place *place; // the innermost; with no file or line where those are not known
    bool is_counted;          // samples can land past the last exit
    struct costs costs;
};

struct launch_code {
    const struct profile *profile;
    row_id launch;
    VEC(struct instruction) instructions; // by offset
    code_place_list places;               // callers come before what they call
    struct costs total;
    cost_set recorded;
    bool has_lines;
    struct aggregate aggregate;
};

bool has_instruction_counts(const struct profile *profile, row_id launch);
void measure_code(const struct profile *profile, row_id launch, struct launch_code *code);
void launch_code_free(struct launch_code *code);

// The line of the kernel itself, from which the place was inlined.
static inline const struct code_place *outermost(const struct code_place *place) {
    while (place->caller)
        place = place->caller;
    return place;
}

// What lines are ranked by: samples, or without any the instructions executed.
static inline enum cost_kind main_cost(const struct launch_code *code) {
    return code->total.of[COST_SAMPLES] > 0 ? COST_SAMPLES : COST_EXECUTED;
}

// Adds where most of the `wanted` costs arise: "gemm.cu:41, in load_tile at tiles.cuh:9", or an
// instruction's offset. Gives that place's percentage of them, or NAN and adds nothing.
double add_costliest_place(struct text *out, const struct launch_code *code, cost_set wanted);
// Adds "gemm.cu:41", after "load_tile at " if the line is in an inlined function.
void add_code_place(struct text *out, const struct code_place *place);
// The part after the last separator of Linux or of Windows.
const char *source_file_name(const char *path);
