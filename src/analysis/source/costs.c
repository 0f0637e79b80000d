#include "analysis/source/costs.h"

#include "base/map.h"
#include "base/sort.h"
#include "link/kernel_name.h"

// Reports from 2020 have the second name.
static const struct {
    const char *metric;
    enum cost_kind cost;
} lists[] = {
    {"inst_executed", COST_EXECUTED},
    {"thread_inst_executed", COST_THREADS},
    {"memory_l2_theoretical_sectors_global", COST_SECTORS},
    {"memory_l2_sectors_global", COST_SECTORS},
    {"memory_l2_theoretical_sectors_global_ideal", COST_IDEAL_SECTORS},
    {"memory_l2_sectors_global_ideal", COST_IDEAL_SECTORS},
    {"memory_l1_wavefronts_shared", COST_PASSES},
    {"memory_l1_sectors_shared", COST_PASSES},
    {"memory_l1_wavefronts_shared_ideal", COST_IDEAL_PASSES},
    {"memory_l1_sectors_shared_ideal", COST_IDEAL_PASSES},
    {"memory_l2_theoretical_sectors_local", COST_LOCAL_SECTORS},
    {"sass__inst_executed_register_spilling", COST_SPILLS},
};

// COST_KINDS for a counter that is none of them.
static size_t cost_in(const struct profile *profile, row_id counter) {
    const char *name = counter_name(profile, counter);
    if (starts_with(name, SAMPLED_STALL_PREFIX) && !ends_with(name, "_not_issued"))
        return find_stall_reason(name + strlen(SAMPLED_STALL_PREFIX));
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        if (equals(name, lists[i].metric))
            return lists[i].cost;
    return COST_KINDS;
}

bool has_instruction_counts(const struct profile *profile, row_id launch) {
    struct row_span rows = readings_of(profile, launch).rows;
    for (row_id row = rows.first; row < rows.end; row++)
        if (profile->counters.instances[row] > 0 && cost_in(profile, row) != COST_KINDS)
            return true;
    return false;
}

static int64_t instance_count(const struct profile *profile, row_id row) {
    const struct counter_instances *instances = &profile->counter_instances;
    double real = instances->real[row];
    return real >= 0 && real < 0x1p62 ? llround(real) : max_i64(instances->integer[row], 0);
}

static int by_offset(const void *left, const void *right) {
    return compare_i64(((const struct instruction *)left)->offset,
                       ((const struct instruction *)right)->offset);
}

// The lists are sparse, and join by address. Until they are placed, that is the `offset`.
static void join_lists(struct launch_code *code, const struct readings *readings) {
    const struct profile *profile = code->profile;
    SCOPED(map_free) struct map index_of_address = {0};
    for (row_id counter = readings->rows.first; counter < readings->rows.end; counter++) {
        size_t cost = cost_in(profile, counter);
        if (cost == COST_KINDS)
            continue;
        struct row_span span = counter_instances(profile, counter);
        // An empty list is all zeroes; a total with no list says nothing of the instructions.
        if (span.first < span.end || counter_number(profile, counter) == 0)
            code->recorded |= COST_BIT(cost);
        for (row_id row = span.first; row < span.end; row++) {
            int64_t address = profile->counter_instances.key[row];
            if (address < 0)
                continue;
            uint32_t *index = map_at(&index_of_address, (uint64_t)address);
            if (*index == MAP_ABSENT) {
                *index = (uint32_t)code->instructions.count;
                vec_push(&code->instructions, (struct instruction){address, NO_ROW});
            }
            struct instruction *instruction = &code->instructions.items[*index];
            add_to(&instruction->costs.of[cost], instance_count(profile, row));
            instruction->is_counted |= cost == COST_EXECUTED;
        }
    }
    vec_sort(&code->instructions, by_offset);
}

static bool has_both(const struct launch_code *code, enum cost_kind one, enum cost_kind other) {
    return code->recorded & COST_BIT(one) && code->recorded & COST_BIT(other);
}

static void derive_costs(const struct launch_code *code, int64_t *of) {
    enum { WARP_THREADS = 32 };
    for (enum stall_reason reason = 0; reason < STALL_REASONS; reason++)
        add_to(&of[COST_SAMPLES], of[reason]);
    if (has_both(code, COST_SECTORS, COST_IDEAL_SECTORS))
        of[COST_WASTED_SECTORS] = max_i64(of[COST_SECTORS] - of[COST_IDEAL_SECTORS], 0);
    if (has_both(code, COST_PASSES, COST_IDEAL_PASSES))
        of[COST_BANK_CONFLICTS] = max_i64(of[COST_PASSES] - of[COST_IDEAL_PASSES], 0);
    if (has_both(code, COST_EXECUTED, COST_THREADS) && of[COST_EXECUTED] < INT64_MAX / WARP_THREADS)
        of[COST_IDLE_THREADS] = max_i64(of[COST_EXECUTED] * WARP_THREADS - of[COST_THREADS], 0);
}

static void add_costs(struct costs *sum, const struct costs *more) {
    for (size_t cost = 0; cost < COST_KINDS; cost++)
        add_to(&sum->of[cost], more->of[cost]);
}

// The first instruction always runs, so failing all else it is the lowest that was counted.
static int64_t kernel_address(const struct launch_code *code, const struct readings *readings) {
    const struct profile *profile = code->profile;
    row_id stated = find_counter(readings, "launch__function_pcs"),
           function = profile->measured.function[code->launch];
    struct row_span span =
        stated == NO_ROW ? (struct row_span){0} : counter_instances(profile, stated);
    if (span.first < span.end)
        return instance_count(profile, span.first);
    if (function != NO_ROW && profile->functions.address[function] >= 0)
        return profile->functions.address[function];
    return code->instructions.items[0].offset;
}

static size_t first_at(const struct launch_code *code, int64_t address) {
    return PARTITION_POINT(i, 0, code->instructions.count,
                           code->instructions.items[i].offset < address);
}

// Gives a function's instructions their places.
static void place_function(struct launch_code *code, row_id function, int64_t address) {
    const struct profile *profile = code->profile;
    const struct code_lines *lines = &profile->code_lines;
    struct instruction *instructions = code->instructions.items;
    int64_t bytes = (int64_t)pool_length(&profile->strings, profile->functions.code[function]) / 2;
    size_t first = first_at(code, address), end = first_at(code, add_capped(address, bytes));
    for (size_t i = first; i < end; i++) {
        instructions[i].function = function;
        instructions[i].offset_in_function = instructions[i].offset - address;
    }
    struct row_span rows =
        rows_linking_to(lines->function, first < end ? lines->count : 0, function);
    OWNED struct code_place **places = NEW(struct code_place *, rows.end - rows.first);
    for (row_id row = rows.first; row < rows.end; row++) {
        row_id caller = lines->caller[row];
        struct code_place *place = places[row - rows.first] =
            group_at(&code->aggregate, code_place,
                     caller >= rows.first && caller < row ? places[caller - rows.first] : NULL,
                     text_of(profile, lines->file[row]), text_of(profile, lines->inlined[row]),
                     lines->line[row]);
        if (lines->offset[row] < 0 || lines->bytes[row] <= 0)
            continue;
        int64_t from = add_capped(address, lines->offset[row]),
                to = add_capped(from, lines->bytes[row]);
        for (size_t i = first_at(code, from); i < end && instructions[i].offset < to; i++) {
            instructions[i].place = place;
            code->has_lines = true;
        }
    }
}

static void place_instructions(struct launch_code *code, int64_t address) {
    const struct functions *functions = &code->profile->functions;
    row_id kernel = code->profile->measured.function[code->launch];
    if (kernel == NO_ROW)
        return;
    place_function(code, kernel, address);
    bool calls_others = false;
    VEC_EACH(instruction, &code->instructions)
        calls_others |= instruction->function == NO_ROW && instruction->is_counted;
    for (row_id row = 0; calls_others && row < functions->count; row++)
        if (functions->source[row] == functions->source[kernel] &&
            functions->module[row] == functions->module[kernel] && row != kernel &&
            functions->address[row] >= 0)
            place_function(code, row, functions->address[row]);
}

void measure_code(const struct profile *profile, row_id launch, struct launch_code *code) {
    struct readings readings = readings_of(profile, launch);
    *code = (struct launch_code){profile, launch};
    join_lists(code, &readings);
    int64_t address = code->instructions.count ? kernel_address(code, &readings) : 0;
    if (code->instructions.count)
        place_instructions(code, address);
    code->recorded |=
        (code->recorded % COST_BIT(STALL_REASONS) ? COST_BIT(COST_SAMPLES) : 0) |
        (has_both(code, COST_SECTORS, COST_IDEAL_SECTORS) ? COST_BIT(COST_WASTED_SECTORS) : 0) |
        (has_both(code, COST_PASSES, COST_IDEAL_PASSES) ? COST_BIT(COST_BANK_CONFLICTS) : 0);
    VEC_EACH(instruction, &code->instructions) {
        instruction->offset -= address;
        instruction->place =
            instruction->place ?: group_at(&code->aggregate, code_place, .line = UNKNOWN);
        derive_costs(code, instruction->costs.of);
        add_costs(&instruction->place->costs, &instruction->costs);
        add_costs(&code->total, &instruction->costs);
    }
    code->places = groups_as_added(&code->aggregate, code_place);
    for (size_t i = code->places.count; i-- > 0;)
        if (code->places.items[i]->caller)
            add_costs(&code->places.items[i]->caller->costs, &code->places.items[i]->costs);
}

void launch_code_free(struct launch_code *code) {
    vec_free(&code->instructions);
    aggregate_free(&code->aggregate);
}

const char *source_file_name(const char *path) {
    const char *name = path + strlen(path);
    while (name > path && name[-1] != '/' && name[-1] != '\\')
        name--;
    return name;
}

void add_code_place(struct text *out, const struct code_place *place) {
    if (place->function) {
        SCOPED(text_free) struct text whole = {0};
        kernel_whole_name(&whole, place->function);
        kernel_label(out, text_string(&whole));
        text_add(out, " at ");
    }
    if (place->line == UNKNOWN)
        text_add(out, "(no line)");
    else
        text_format(out, "%s:%lld", source_file_name(place->file ?: "(no file)"),
                    (long long)place->line);
}

static int64_t sum_of(const struct costs *costs, cost_set wanted) {
    int64_t sum = 0;
    for (size_t cost = 0; cost < COST_KINDS; cost++)
        add_to(&sum, wanted & COST_BIT(cost) ? costs->of[cost] : 0);
    return sum;
}

// Of the lines that `caller` calls, or with NULL of the kernel's own. NULL if none has any cost.
static const struct code_place *costliest_below(const struct launch_code *code,
                                                const struct code_place *caller, cost_set wanted) {
    const struct code_place *best = NULL;
    FOR_EACH_GROUP(place, code->places)
        if (place->caller == caller && place->line != UNKNOWN &&
            sum_of(&place->costs, wanted) > (best ? sum_of(&best->costs, wanted) : 0))
            best = place;
    return best;
}

double add_costliest_place(struct text *out, const struct launch_code *code, cost_set wanted) {
    int64_t all = sum_of(&code->total, wanted);
    const struct code_place *line = costliest_below(code, NULL, wanted);
    if (line) {
        const struct code_place *inner = costliest_below(code, line, wanted);
        add_code_place(out, line);
        if (inner && sum_of(&inner->costs, wanted) > sum_of(&line->costs, wanted) / 2) {
            text_add(out, ", in ");
            add_code_place(out, inner);
        }
        return percent_of(sum_of(&line->costs, wanted), all);
    }
    const struct instruction *best = code->instructions.items;
    VEC_EACH(instruction, &code->instructions)
        best =
            sum_of(&instruction->costs, wanted) > sum_of(&best->costs, wanted) ? instruction : best;
    if (all == 0)
        return NAN;
    text_format(out, "the instruction at offset %lld%s", (long long)best->offset,
                code->has_lines ? "" : "; `nvcc -lineinfo` would give its line");
    return percent_of(sum_of(&best->costs, wanted), all);
}
