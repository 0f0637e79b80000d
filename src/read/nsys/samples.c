// What was sampled: the GPU's metrics, and the host's stacks.
#include "base/hash.h"
#include "model/readings.h"
#include "read/nsys/nsys.h"

bool nsys_read_series(struct nsys_reader *reader, struct error *error) {
    static const char *const names[] = {"typeId", "metricId", "metricName"};
    static const char *const samples[] = {"typeId", "metricId", "timestamp", "value"};
    struct profile *profile = reader->profile;
    SCOPED(map_free) struct map known = {0};
    struct scan scan =
        scan_table(reader->database, "TARGET_INFO_GPU_METRICS", names, COUNT_OF(names));
    while (scan_next(&scan)) {
        row_id row = *map_at(&known, hash_mix(scan_int(&scan, 0), scan_int(&scan, 1))) =
            add_row(profile, sampled_series);
        profile->sampled_series.source[row] = 0;
        profile->sampled_series.name[row] = profile_string(profile, scan_text(&scan, 2));
        profile->sampled_series.instance[row] = scan_int(&scan, 0);
    }
    if (!scan_finish(&scan, error))
        return false;
    for (scan = NSYS_NUMBERS(reader, "GPU_METRICS", samples); scan_next(&scan);) {
        int64_t time = scan_int(&scan, 2);
        if (!nsys_is_timed(reader, time, time))
            continue;
        row_id row = add_row(profile, series_samples);
        profile->series_samples.series[row] =
            map_get(&known, hash_mix(scan_int(&scan, 0), scan_int(&scan, 1)));
        profile->series_samples.time[row] = time;
        profile->series_samples.value[row] = number_of(scan_int(&scan, 3), NAN);
    }
    return scan_finish(&scan, error);
}

// A sample's frames stand together, from the leaf outwards.
static bool read_frames(struct nsys_reader *reader, const struct map *samples,
                        struct error *error) {
    static const char *const columns[] = {"id", "symbol"};
    struct profile *profile = reader->profile;
    SCOPED(text_free) struct text stack = {0};
    struct scan scan = NSYS_NUMBERS(reader, "SAMPLING_CALLCHAINS", columns);
    for (bool has_row = scan_next(&scan); has_row; text_truncate(&stack, 0)) {
        int64_t id = scan_int(&scan, 0);
        for (; has_row && scan_int(&scan, 0) == id; has_row = scan_next(&scan)) {
            text_add(&stack, stack.length ? ";" : "");
            text_add(&stack, text_of(profile, nsys_string(reader, scan_int(&scan, 1))) ?: "?");
        }
        row_id row = map_get(samples, (uint64_t)id);
        if (row != NO_ROW)
            profile->stack_samples.stack[row] = profile_string(profile, stack.bytes);
    }
    return scan_finish(&scan, error);
}

bool nsys_read_stacks(struct nsys_reader *reader, struct error *error) {
    static const char *const columns[] = {"id", "start", "globalTid", "cpuCycles"};
    struct profile *profile = reader->profile;
    SCOPED(map_free) struct map samples = {0};
    struct scan scan = NSYS_NUMBERS(reader, "COMPOSITE_EVENTS", columns);
    while (scan_next(&scan)) {
        int64_t time = scan_int(&scan, 1);
        // Rows with no cycles are the scheduler's, not the sampler's.
        if (scan_int(&scan, 3) == 0 || !nsys_is_timed(reader, time, time))
            continue;
        row_id row = *map_at(&samples, (uint64_t)scan_int(&scan, 0)) =
            add_row(profile, stack_samples);
        profile->stack_samples.thread[row] = nsys_thread(reader, scan_int(&scan, 2));
        profile->stack_samples.time[row] = time;
    }
    return scan_finish(&scan, error) && read_frames(reader, &samples, error);
}
