// NVIDIA's compiled code, whether it is a file of its own, in a fatbin or in a profiler's report.
#pragma once

#include "base/error.h"
#include "base/map.h"
#include "model/profile.h"
#include "read/binary.h"

#include <elf.h>

struct cubin_section {
    const char *name;
    Elf64_Shdr header;
    struct bytes bytes;
};

// A kernel, or a device function that was not inlined. Integers may be UNKNOWN.
struct cubin_function {
    const char *name;
    bool is_kernel;
    uint64_t address; // 0, unless the driver has loaded the cubin
    struct bytes code;
    int64_t registers, shared_bytes, stack_bytes, spill_instructions;
};

// It borrows from the file.
struct cubin {
    char architecture[16]; // sm_90a
    VEC(struct cubin_section) sections;
    VEC(struct cubin_function) functions;
    struct string_pool names; // a function's position is its name's id - 1
    struct bytes symbols;
    struct map function_of_symbol, function_of_section;
    char *aligned_copy;
};

bool is_cubin(struct bytes file);
// Adds a row of `resources` for each kernel.
bool read_cubin(struct profile *profile, struct bytes file, struct error *error);

// Free it after a failure too.
bool cubin_open(struct cubin *cubin, struct bytes file, struct error *error);
void cubin_free(struct cubin *cubin);
// Each gives NULL, or zeroes, for what does not exist.
struct cubin_function *cubin_function(const struct cubin *cubin, const char *name);
const struct cubin_section *cubin_section(const struct cubin *cubin, const char *name);
Elf64_Sym cubin_symbol(const struct cubin *cubin, uint64_t index);

// Adds the line table to `code_lines`. `rows` is by function of the cubin: its row of `functions`,
// or NO_ROW to leave it out. On a failure it adds nothing.
bool read_line_table(const struct cubin *cubin, const row_id *rows, struct profile *profile,
                     struct error *error);
