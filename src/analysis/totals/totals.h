// Where does the time go? The questions that totals answer.
#pragma once

#include "analysis/aggregate/aggregate.h"
#include "analysis/aggregate/shared.h"
#include "link/selection.h"
#include "table/result.h"

// The first screen: what was recorded, how each device's time splits, and what takes most of it.
void reduce_summary(const struct selection *selection, struct aggregate *aggregate);
// Adds the tables "recorded", "devices", "kernels", "ops" and "verdict".
void conclude_summary(struct aggregate *aggregate, struct result *result);

// The table "devices" alone.
void conclude_devices(struct aggregate *aggregate, struct result *result);

// What each capture holds.
void reduce_recorded(const struct selection *selection, struct aggregate *aggregate);
// What each file was taken for.
void reduce_files(const struct profile *profile, const number_set *ranks,
                  struct aggregate *aggregate);
// Adds the table "captures", and for several files a line of introduction.
void conclude_files(struct aggregate *aggregate, struct result *result);
// Adds that, and the table "recorded": a row per capture.
void conclude_recorded(struct aggregate *aggregate, struct result *result);

// What was repaired, skipped or left unlinked, as warnings and notes.
// Only the losses that concern `parts`.
void reduce_losses(const struct profile *profile, unsigned parts, struct aggregate *aggregate);
// Lets conclude_losses say so if the filters let no GPU work through.
void reduce_filtering(const struct selection *selection, struct aggregate *aggregate);
// Adds one warning per code. Returns whether any input was repaired or lost.
bool conclude_losses(struct aggregate *aggregate, struct result *result);

// Which kernels take the time?
enum kernel_grouping { KERNELS_BY_NAME, KERNELS_BY_FAMILY, KERNELS_BY_CONFIG };

void reduce_kernels(const struct selection *selection, enum kernel_grouping grouping,
                    struct aggregate *aggregate);
// Adds the table "kernels", "families" or "configs", and its notes.
void conclude_kernels(struct aggregate *aggregate, enum kernel_grouping grouping,
                      struct result *result);
// The first `most` rows of "kernels" alone, titled as such. The aggregate must be by name.
void conclude_top_kernels(struct aggregate *aggregate, size_t most, struct result *result);

// Says that a kernel's mean describes none of its launches, if that is so.
void note_two_speeds(struct result *result, const char *kernel, const struct modes *modes,
                     int64_t mean);

// Which operators, modules and source lines launch the kernel time?
// By name, or by name and shapes.
void reduce_ops(const struct selection *selection, bool by_shape, struct aggregate *aggregate);
// Adds the table "ops". With a `most` other than 0, only the top rows that launch kernels.
void conclude_ops(struct aggregate *aggregate, size_t most, struct result *result);

void reduce_modules(const struct selection *selection, struct aggregate *aggregate);
// Adds the tree "modules". With a `most` other than 0, only that many of the heaviest.
void conclude_modules(struct aggregate *aggregate, size_t most, struct result *result);

void reduce_source_lines(const struct selection *selection, struct aggregate *aggregate);
// Adds the table "sources".
void conclude_source_lines(struct aggregate *aggregate, struct result *result);

// What does this operator do: where is it called, with what, and which kernels follow?
// `wanted` is by the string id of an operator's name. Adds the tables "calls" and "kernels".
void analyze_op_trace(const struct selection *selection, const bool *wanted, struct result *result);

// Who launched these kernels?
// `wanted` is by kernel row. Adds the table "callers", or with `by_shape` the table "origins",
// which tells the operators' inputs apart, but not the many instances of one module.
struct table *list_callers(const struct selection *selection, const bool *wanted, bool by_shape,
                           struct result *result);

// Which annotated regions launch the work?
void analyze_regions(const struct selection *selection, bool as_tree, struct result *result);

// Where does the host spend time in the GPU's API, and who makes it wait?
void analyze_calls(const struct selection *selection, struct result *result);

// What was copied, how fast, and did compute hide it?
void analyze_transfers(const struct selection *selection, struct result *result);
