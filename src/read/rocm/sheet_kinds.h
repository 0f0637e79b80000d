// The kinds of ROCm CSV file, told apart by their headers, and what their rows mean.
#pragma once

#include "read/input.h"
#include "read/rocm/sheet.h"

// What the files of one run share.
struct csv_run {
    struct rocm_builder builder;
    bool has_counters; // a file of them will be read, which needs
    struct map work_of_dispatch;
};

// In the order in which a run's files are read.
enum sheet_role { SHEET_AGENTS, SHEET_EVENTS, SHEET_COUNTERS, SHEET_TOTALS, SHEET_UNUSED };

struct sheet_kind {
    const char *headings[4];
    enum sheet_role role;
    unsigned parts; // it is read if any of these is wanted, or always if there are none
    void (*read)(struct csv_run *run, struct sheet *sheet);
};

// Of the sheet's current row.
struct dispatch_shape read_dispatch_shape(struct sheet *sheet);
// NULL if the file's head has no header of ROCm's.
const struct sheet_kind *find_sheet_kind(const struct input *input);
