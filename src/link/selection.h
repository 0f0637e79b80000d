// Filters, and the part of a profile that passes them. Analyses take a selection.
#pragma once

#include "base/pattern.h"
#include "catalog/family.h"
#include "link/origin.h"

struct number_span {
    int64_t first, last;
};

// Empty, it lets every number through.
typedef VEC(struct number_span) number_set;

// Adds "3", "3,5" or "3-5".
bool number_set_parse(number_set *set, const char *text);
bool number_set_admits(const number_set *set, int64_t number);

// A zeroed filter lets everything through. Several patterns of one kind are alternatives.
struct filter {
    word_list kernels, ignored, regions;
    word_list communication; // no filter: more kernels that count as communication
    number_set steps, devices, ranks, streams;
    unsigned phases;          // a bit per enum phase
    word_list regions_of_job; // of one file of a job: the patterns that are full names in any file
    bool has_from, has_to;
    int64_t from, to; // since the first event; an event passes if it starts in [from, to)
};

// The parts that must be loaded to apply it.
unsigned filter_parts(const struct filter *filter);
bool filter_is_set(const struct filter *filter);
// Whether it picks among GPU work by something that host events do not have.
bool filter_picks_work(const struct filter *filter);
static inline bool filter_picks_steps(const struct filter *filter) {
    return filter->steps.count || filter->phases;
}
static inline bool names_one_rank(const struct filter *filter) {
    return filter->ranks.count == 1 && filter->ranks.items[0].first == filter->ranks.items[0].last;
}
void filter_free(struct filter *filter);

struct dag;

// Keeps what is derived from a whole profile for later commands, by name.
struct derived_cache {
    bool (*fetch)(const struct profile *profile, const char *name, struct text *bytes);
    void (*keep)(const struct profile *profile, const char *name, const struct text *bytes);
};

struct selection {
    const struct profile *profile;
    const struct filter *filter;
    row_list work;        // rows of work that pass, in the profile's order
    size_t *device_start; // a device's rows are work.items[device_start[d] .. device_start[d + 1]]
    bool *kernel_passes;  // by kernel row: --kernel and --ignore
    uint8_t *families;    // by kernel row: enum family, with --comm applied
    struct chosen_ranges *regions; // NULL without --region
    bool filters_host;             // some host events may not pass
    bool is_rank_of_job;           // the profile is one of a job's files, which are reduced apart
    const struct dag *dag;         // of the whole profile, where the engine has built it already
    const struct derived_cache *cache; // NULL unless the engine offers one
    unsigned threads;                  // how many an analysis may use; 0 counts as 1
    bool is_void;                      // nothing passes, host events included
};

// Both `profile` and `filter` must outlive the selection. A NULL filter lets everything through.
bool selection_make(struct selection *selection, const struct profile *profile,
                    const struct filter *filter, struct error *error);
// Lets nothing through.
void selection_void(struct selection *selection);
void selection_free(struct selection *selection);

// Whether what is derived from it holds for the whole profile, and can be cached.
static inline bool selection_is_cached(const struct selection *selection) {
    return selection->cache && !filter_is_set(selection->filter) &&
           selection->filter->communication.count == 0;
}

// `row` takes each selected row of work.
#define FOR_EACH_SELECTED(row, selection)                                                          \
    for (row_id row##_index = 0, row;                                                              \
         row##_index < (selection)->work.count && (row = (selection)->work.items[row##_index], 1); \
         row##_index++)

// Host events pass by --rank, --step, --region, --from and --to. `call` may be NO_ROW.
bool selection_has_moment(const struct selection *selection, row_id thread, struct place place,
                          row_id call);

static inline bool selection_has_call(const struct selection *selection, row_id call) {
    const struct profile *profile = selection->profile;
    return !selection->filters_host ? !selection->is_void
                                    : selection_has_moment(selection, profile->calls.thread[call],
                                                           call_place(profile, call), call);
}

static inline bool selection_has_range(const struct selection *selection, row_id range) {
    const struct profile *profile = selection->profile;
    if (is_origin_range(profile, range))
        return false;
    return !selection->filters_host ? !selection->is_void
                                    : selection_has_moment(selection, profile->ranges.thread[range],
                                                           range_place(profile, range), NO_ROW);
}

// By row of steps: those with selected work, and others unless a filter speaks against them.
// The caller frees it.
bool *selected_steps(const struct selection *selection);
// By --step and --phase. `step` may be NO_ROW.
bool selection_admits_step(const struct selection *selection, row_id step);
// By --rank and --device.
bool selection_has_device(const struct selection *selection, row_id device);
// As its device, and as a host event.
bool selection_has_allocation(const struct selection *selection, row_id row);

// FAMILY_OTHER for work that is no kernel.
static inline enum family work_family(const struct selection *selection, row_id work) {
    row_id kernel = selection->profile->work.kernel[work];
    return kernel == NO_ROW ? FAMILY_OTHER : selection->families[kernel];
}

// What patterns are matched against: by kernel row, and by string id. The caller frees them.
struct candidate *kernel_candidates(const struct profile *profile);
struct candidate *range_candidates(const struct profile *profile, unsigned kinds);
// Marks, by kernel row, those that a pattern names. Short names count as names.
bool match_kernels(const struct profile *profile, const char *pattern, bool *matched,
                   struct error *error);
// Marks, by string id, the names of ranges that a pattern names. `kinds` has a bit per range_kind.
bool match_ranges(const struct profile *profile, unsigned kinds, const char *pattern, bool *matched,
                  struct error *error);
