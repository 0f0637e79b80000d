#include "link/selection.h"

#include "link/inside.h"
#include "link/link.h"
#include "link/steps.h"

struct candidate *kernel_candidates(const struct profile *profile) {
    const struct kernels *kernels = &profile->kernels;
    struct candidate *candidates = NEW(struct candidate, kernels->count);
    for (row_id row = 0; row < kernels->count; row++)
        candidates[row] = (struct candidate){text_of(profile, kernels->name[row]),
                                             text_of(profile, kernels->short_name[row])};
    return candidates;
}

struct candidate *range_candidates(const struct profile *profile, unsigned kinds) {
    struct candidate *candidates = NEW(struct candidate, pool_id_limit(&profile->strings));
    for (row_id row = 0; row < profile->ranges.count; row++)
        if (kinds >> profile->ranges.kind[row] & 1)
            candidates[profile->ranges.name[row]].name = range_name(profile, row);
    return candidates;
}

bool match_kernels(const struct profile *profile, const char *pattern, bool *matched,
                   struct error *error) {
    OWNED struct candidate *candidates = kernel_candidates(profile);
    return pattern_match(pattern, candidates, profile->kernels.count, matched, error);
}

bool match_ranges(const struct profile *profile, unsigned kinds, const char *pattern, bool *matched,
                  struct error *error) {
    OWNED struct candidate *candidates = range_candidates(profile, kinds);
    return pattern_match(pattern, candidates, pool_id_limit(&profile->strings), matched, error);
}

static bool match_any_kernel(const struct profile *profile, const word_list *patterns,
                             bool *matched, struct error *error) {
    memset(matched, 0, profile->kernels.count);
    VEC_EACH(pattern, patterns)
        if (!match_kernels(profile, *pattern, matched, error))
            return false;
    return true;
}

static bool apply_patterns(struct selection *selection, struct error *error) {
    const struct profile *profile = selection->profile;
    const struct filter *filter = selection->filter;
    size_t count = profile->kernels.count;
    OWNED bool *ignored = NEW(bool, count);
    OWNED bool *communicates = NEW(bool, count);
    if (!match_any_kernel(profile, &filter->kernels, selection->kernel_passes, error) ||
        !match_any_kernel(profile, &filter->ignored, ignored, error) ||
        !match_any_kernel(profile, &filter->communication, communicates, error))
        return false;
    for (row_id row = 0; row < count; row++) {
        bool wanted = selection->kernel_passes[row] || filter->kernels.count == 0;
        selection->kernel_passes[row] = wanted && !ignored[row];
        selection->families[row] =
            communicates[row] ? FAMILY_COMMUNICATION : profile->kernels.family[row];
    }
    OWNED bool *regions = NEW(bool, filter->regions.count ? pool_id_limit(&profile->strings) : 0);
    VEC_EACH(pattern, &filter->regions) {
        bool is_full_name = false;
        VEC_EACH(name, &filter->regions_of_job)
            is_full_name |= equals(*name, *pattern);
        string_id name = pool_find(&profile->strings, *pattern, strlen(*pattern));
        if (is_full_name)
            regions[name] |= name != NO_STRING;
        else if (!match_ranges(profile, 1U << RANGE_REGION, *pattern, regions, error))
            return false;
    }
    if (filter->regions.count)
        selection->regions = choose_ranges(profile, 1U << RANGE_REGION, regions);
    return true;
}

static bool in_window(const struct filter *filter, int64_t since_origin) {
    return (!filter->has_from || since_origin >= filter->from) &&
           (!filter->has_to || since_origin < filter->to);
}

bool selection_admits_step(const struct selection *selection, row_id step) {
    const struct filter *filter = selection->filter;
    const struct steps *steps = &selection->profile->steps;
    if (step == NO_ROW)
        return !filter_picks_steps(filter);
    return number_set_admits(&filter->steps, steps->number[step]) &&
           (!filter->phases || filter->phases >> steps->phase[step] & 1);
}

static bool in_regions(const struct selection *selection, struct place place) {
    return !selection->regions || is_inside(selection->profile, place, selection->regions);
}

static bool work_passes(const struct selection *selection, row_id row) {
    const struct profile *profile = selection->profile;
    const struct filter *filter = selection->filter;
    row_id kernel = profile->work.kernel[row], device = work_device(profile, row);
    if (kernel == NO_ROW ? filter->kernels.count > 0 : !selection->kernel_passes[kernel])
        return false;
    return number_set_admits(&filter->streams,
                             profile->streams.number[profile->work.stream[row]]) &&
           in_window(filter, profile->work.start[row] - device_origin(profile, device)) &&
           selection_admits_step(selection, profile->work.step[row]) &&
           in_regions(selection, work_place(profile, row));
}

bool selection_make(struct selection *selection, const struct profile *profile,
                    const struct filter *filter, struct error *error) {
    static const struct filter everything;
    *selection = (struct selection){.profile = profile,
                                    .filter = filter ? filter : &everything,
                                    .device_start = NEW(size_t, profile->devices.count + 1),
                                    .kernel_passes = NEW(bool, profile->kernels.count),
                                    .families = NEW(uint8_t, profile->kernels.count)};
    if ((selection->filter->has_from || selection->filter->has_to) &&
        profile_timing(profile) != TIMING_TIMELINE)
        return error_set(error, "--from and --to need a timeline, and this capture has no "
                                "start times");
    if (!apply_patterns(selection, error))
        return false;

    selection->filters_host = filter_parts(selection->filter) != 0;
    bool filters = filter_is_set(selection->filter);
    vec_reserve(&selection->work, (size_t)profile->work.count);
    size_t count = 0;
    for (row_id device = 0, row = 0; device < profile->devices.count; device++) {
        row_id end = work_before_device(profile, device + 1);
        bool passes = selection_has_device(selection, device);
        for (row = passes ? row : end; row < end; row++)
            if (!filters || work_passes(selection, row))
                selection->work.items[count++] = row;
        selection->device_start[device + 1] = selection->work.count = count;
    }
    return true;
}

void selection_void(struct selection *selection) {
    selection->is_void = true;
    selection->work.count = 0;
    memset(selection->device_start, 0, (selection->profile->devices.count + 1) * sizeof(size_t));
}

void selection_free(struct selection *selection) {
    vec_free(&selection->work);
    free(selection->device_start);
    free(selection->kernel_passes);
    free(selection->families);
    free(selection->regions);
    *selection = (struct selection){0};
}

bool selection_has_moment(const struct selection *selection, row_id thread, struct place place,
                          row_id call) {
    const struct profile *profile = selection->profile;
    const struct filter *filter = selection->filter;
    if (selection->is_void || !selection->filters_host)
        return !selection->is_void;
    row_id process = profile->threads.process[thread];
    return number_set_admits(&filter->ranks, profile->processes.rank[process]) &&
           in_window(filter, place.time - thread_origin(profile, thread)) &&
           (!filter_picks_steps(filter) ||
            selection_admits_step(selection, call == NO_ROW ? step_at(profile, process, place.time)
                                                            : profile->calls.step[call])) &&
           in_regions(selection, place);
}

bool *selected_steps(const struct selection *selection) {
    const struct profile *profile = selection->profile;
    const struct filter *filter = selection->filter;
    const struct steps *steps = &profile->steps;
    bool *passes = NEW(bool, steps->count);
    for (row_id step = 0; !selection->is_void && !filter->devices.count && step < steps->count;
         step++)
        passes[step] =
            number_set_admits(&filter->ranks, profile->processes.rank[steps->process[step]]) &&
            selection_admits_step(selection, step) &&
            in_window(filter, steps->start[step] -
                                  profile->sources.first_event[step_source(profile, step)]);
    FOR_EACH_SELECTED(row, selection)
        if (profile->work.step[row] != NO_ROW)
            passes[profile->work.step[row]] = true;
    return passes;
}

bool selection_has_device(const struct selection *selection, row_id device) {
    const struct devices *devices = &selection->profile->devices;
    return !selection->is_void &&
           number_set_admits(&selection->filter->devices, devices->number[device]) &&
           number_set_admits(&selection->filter->ranks, devices->rank[device]);
}

bool selection_has_allocation(const struct selection *selection, row_id row) {
    const struct allocations *events = &selection->profile->allocations;
    row_id device = events->device[row], thread = events->thread[row];
    if (device == NO_ROW ? selection->filter->devices.count > 0
                         : !selection_has_device(selection, device))
        return false;
    if (thread == NO_ROW)
        return !filter_picks_steps(selection->filter) && !selection->filter->regions.count;
    return selection_has_moment(selection, thread, allocation_place(selection->profile, row),
                                NO_ROW);
}
