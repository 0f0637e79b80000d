// The model's telemetry, tallied as a live recording is.
#include "monitor/summary.h"

static int64_t throttles_named(const char *names) {
    int64_t throttles = names ? 0 : UNKNOWN;
    // No name holds another.
    for (int bit = 0; names && *names && gpuscope_throttle_name(bit); bit++)
        throttles |= strstr(names, gpuscope_throttle_name(bit)) ? 1 << bit : 0;
    return throttles;
}

static int state_named(const char *name) {
    for (int state = 0; name && gpuscope_state_name(state); state++)
        if (equals(name, gpuscope_state_name(state)))
            return state;
    return GPUSCOPE_STATE_OK;
}

#define FROM_ROW(name) .name = rows->name[row],
static struct gpuscope_sample sample_at(const struct profile *profile, row_id row) {
    const struct telemetry *rows = &profile->telemetry;
    return (struct gpuscope_sample){
        .time_ns = is_usable_time(rows->time[row], 0) ? rows->time[row] : UNKNOWN,
        .state = state_named(text_of(profile, rows->state[row])),
        .throttles = throttles_named(text_of(profile, rows->throttles[row])),
        SAMPLE_READINGS(FROM_ROW, FROM_ROW)};
}

void log_tallies_add(void *context, const struct profile *profile) {
    struct log_tallies *tallies = context;
    const struct telemetry *rows = &profile->telemetry;
    for (row_id row = 0; row < rows->count; row++) {
        uint32_t *place = map_at(&tallies->places, pair_key(rows->source[row], rows->gpu[row]));
        if (*place == MAP_ABSENT) {
            *place = (uint32_t)tallies->gpus.count;
            vec_push(&tallies->gpus,
                     (struct logged_gpu){.gpu = rows->gpu[row], .source = rows->source[row]});
        }
        struct logged_gpu *gpu = &tallies->gpus.items[*place];
        struct gpuscope_sample sample = sample_at(profile, row);
        int64_t interval = tallies->assumed_interval_ns;
        if (sample.time_ns == UNKNOWN && interval && gpu->rows < LATEST_TIME / interval)
            sample.time_ns = gpu->rows * interval;
        gpu->rows++;
        gpu->name = gpu->name ? gpu->name : rows->name[row];
        gpu_tally_add(&gpu->tally, &sample);
    }
}

void log_tallies_report(const struct log_tallies *tallies, const struct profile *profile,
                        const char *command, struct result *result) {
    size_t count = tallies->gpus.count;
    OWNED struct gpu_summary *summaries = NEW(struct gpu_summary, count);
    bool has_several_logs = false, lacks_times = false;
    VEC_EACH(gpu, &tallies->gpus)
        has_several_logs |= gpu->source != tallies->gpus.items[0].source;
    for (size_t i = 0; i < count; i++) {
        const struct logged_gpu *gpu = &tallies->gpus.items[i];
        const char *id = gpu->gpu ? text_of(profile, gpu->gpu) : "?";
        // Each node of a job has an nv0.
        if (has_several_logs && gpu->source != NO_ROW)
            id = arena_format(&result->arena, "%s:%s",
                              text_of(profile, profile->sources.path[gpu->source]), id);
        summaries[i] =
            (struct gpu_summary){id, text_of(profile, gpu->name), tally_summary(&gpu->tally)};
        lacks_times |= !gpu->tally.has_time && gpu->tally.power.count > 1;
    }
    add_gpu_summaries(summaries, count, command, result);
    if (lacks_times)
        result_note(result, "The log has no times, so energy is unknown; `monitor --interval` can "
                            "say how far apart its samples are.");
}

void log_tallies_free(struct log_tallies *tallies) {
    vec_free(&tallies->gpus);
    map_free(&tallies->places);
}
