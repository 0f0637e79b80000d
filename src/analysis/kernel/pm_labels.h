// Labels and groups of sampled metrics. Each generation of GPU names them differently.
#pragma once

#include "base/text.h"

struct pm_label {
    const char *category, *label;
    // Names without their prefix and without "_realtime", the preferred first.
    const char *metrics[4];
    bool is_extra; // labelled where it is present, but not missed where it is not
};

// In the order in which they are drawn.
extern const struct pm_label pm_labels[];
extern const size_t pm_label_count;

// Adds the name as pm_labels has it. Says whether it had the prefix of a sampled metric.
bool add_plain_pm_name(struct text *out, const char *metric);
// For a plain name that has no label: its group, and a label made from it.
const char *pm_category_of(const char *plain_name);
void add_made_up_label(struct text *out, const char *plain_name);
// From 0, in the order in which groups are drawn.
int pm_category_order(const char *category);
