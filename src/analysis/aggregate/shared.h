// Groups that several analyses fill: notes, the names of kernels, and each device's time.
#pragma once

#include "analysis/aggregate/aggregate.h"
#include "link/time_split.h"
#include "table/result.h"

// A sentence that conclude_notes passes on, once however many profiles said it.
GROUP(note, TEXTS(topic, sentence));
void conclude_notes(struct aggregate *aggregate, const char *topic, struct result *result);

// Short names must be distinct over a whole job, so they are made after the merge.
GROUP(kernel_name, TEXTS(whole), KEPT(key_text, shortened));
void reduce_kernel_names(const struct profile *profile, struct aggregate *aggregate);
void shorten_kernel_names(struct aggregate *aggregate);
// After that. `whole` itself if it is no kernel's name.
const char *short_name_of(struct aggregate *aggregate, const char *whole);

// Of devices with selected work. Without a timeline, the split is UNKNOWN.
GROUP(device_time, NUMBERS(rank, number), TEXTS(name), NUMBERS(pid),
      SUMS_OF(struct time_split, split));
void reduce_devices(const struct selection *selection, struct aggregate *aggregate);
