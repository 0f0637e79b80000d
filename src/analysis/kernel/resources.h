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
    {"wavefront_size", COLUMN_COUNT, OPTIONAL, "wave"},                                            \
    {"vgpr_count", COLUMN_COUNT, 0, "VGPRs"}, {"agpr_count", COLUMN_COUNT, OPTIONAL | SPARSE, "AGPRs"}, \
    {"sgpr_count", COLUMN_COUNT, 0, "SGPRs"},                                                      \
    {"vgpr_spill_count", COLUMN_COUNT, 0, "V spills"},                                             \
    {"sgpr_spill_count", COLUMN_COUNT, 0, "S spills"},                                             \
    {"group_segment_fixed_size", COLUMN_BYTES, 0, "LDS"},                                          \
    {"private_segment_fixed_size", COLUMN_BYTES, 0, "scratch"},                                    \
    {"max_flat_workgroup_size", COLUMN_COUNT, DATA_ONLY}, {"spills", COLUMN_BOOL, DATA_ONLY}
// clang-format on

// Each takes a row of `resources`.
void table_compiled(struct table *table, const struct profile *profile, row_id row);
void note_spills(struct result *result, const struct profile *profile, row_id row,
                 const char *kernel);
