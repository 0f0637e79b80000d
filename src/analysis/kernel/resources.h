// What do compiled kernels take of the GPU, and which of them spill?
#pragma once

#include "link/selection.h"
#include "table/result.h"

// Adds the table "kernels". Fails only on a bad pattern.
bool analyze_resources(const struct selection *selection, struct result *result,
                       struct error *error);
// Adds the tables "resources", "waves" and "logged", each where the kernel has such facts.
void inspect_resources(const struct selection *selection, row_id kernel, struct result *result);

// clang-format off
#define COMPILED_COLUMNS                                                                           \
    {"architecture", COLUMN_TEXT, SPARSE, "target"},                                               \
    {"wavefront_size", COLUMN_COUNT, OPTIONAL | SPARSE, "wave"},                                            \
    {"vgpr_count", COLUMN_COUNT, SPARSE, "VGPRs"}, {"agpr_count", COLUMN_COUNT, OPTIONAL | SPARSE, "AGPRs"}, \
    {"sgpr_count", COLUMN_COUNT, SPARSE, "SGPRs"},                                                      \
    {"vgpr_spill_count", COLUMN_COUNT, SPARSE, "V spills"},                                             \
    {"sgpr_spill_count", COLUMN_COUNT, SPARSE, "S spills"},                                             \
    {"group_segment_fixed_size", COLUMN_BYTES, SPARSE, "LDS"},                                          \
    {"private_segment_fixed_size", COLUMN_BYTES, SPARSE, "scratch"},                                    \
    {"max_flat_workgroup_size", COLUMN_COUNT, DATA_ONLY}, {"spills", COLUMN_BOOL, DATA_ONLY}, \
    {"registers", COLUMN_COUNT, DATA_ONLY}, {"shared_bytes", COLUMN_BYTES, DATA_ONLY},             \
    {"local_bytes", COLUMN_BYTES, DATA_ONLY},                                                      \
    {"shown_registers", COLUMN_COUNT, TEXT_ONLY | PLAIN | SPARSE, "registers"},                    \
    {"shown_shared", COLUMN_BYTES, TEXT_ONLY | PLAIN | SPARSE, "shared"},                          \
    {"shown_local", COLUMN_BYTES, TEXT_ONLY | PLAIN | SPARSE, "local"}
// clang-format on

// Each takes a row of `resources`.
void table_compiled(struct table *table, const struct profile *profile, row_id row);
void note_spills(struct result *result, const struct profile *profile, row_id row,
                 const char *kernel);
