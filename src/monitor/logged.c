// The model's telemetry, tallied as a live recording is.
#include "live/threads.h"
#include "monitor/summary.h"
#include "read/telemetry/fields.h"

enum { FEWEST_MISSED_ROUNDS = 2 }; // one may be a damaged line
#define LONG_PAUSE (600 * NS_PER_S)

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
    struct gpuscope_sample sample = {
        .time_ns = is_usable_time(rows->time[row], 0) ? rows->time[row] : UNKNOWN,
        .state = state_named(text_of(profile, rows->state[row])),
        .throttles = throttles_named(text_of(profile, rows->throttles[row])),
        SAMPLE_READINGS(FROM_ROW, FROM_ROW)};
    if (rows->xids[row])
        parse_xids(text_of(profile, rows->xids[row]), &sample);
    return sample;
}

static struct logged_run *run_at(struct log_tallies *tallies, row_id source, int64_t time) {
    if (tallies->runs.count > 0) {
        struct logged_run *run = &tallies->runs.items[tallies->runs.count - 1];
        int64_t step = run->last_time != UNKNOWN && time != UNKNOWN ? time - run->last_time : 0;
        bool has_paused = run->round > 0 && step > LONG_PAUSE && step / 20 > run->longest_step;
        if (run->source == source && !has_paused) {
            run->longest_step = max_i64(run->longest_step, step);
            run->last_time = max_i64(run->last_time, time);
            return run;
        }
    }
    vec_push(&tallies->runs, (struct logged_run){source, .last_time = time});
    return &tallies->runs.items[tallies->runs.count - 1];
}

// The whole rounds of its run since its last row. A log that is sorted by GPU has no rounds, and in
// one that starts with its newest row, the GPU was not yet there.
static int64_t rounds_missed(const struct log_tallies *tallies, const struct logged_gpu *gpu) {
    const struct logged_run *run = &tallies->runs.items[gpu->run];
    int64_t missed = run->round - gpu->round - 1;
    bool has_time_gone_on =
        !gpu->tally.has_time || run->last_time == UNKNOWN || run->last_time > gpu->tally.last_time;
    return gpu->turns >= 2 && missed >= FEWEST_MISSED_ROUNDS && has_time_gone_on ? missed : 0;
}

static void take_turn(struct log_tallies *tallies, struct logged_gpu *gpu, int64_t time) {
    struct logged_run *run = run_at(tallies, gpu->source, time);
    size_t index = (size_t)(run - tallies->runs.items);
    run->round += gpu->rows > 0 && gpu->run == index && gpu->round == run->round;
    gpu->missed += rounds_missed(tallies, gpu);
    gpu->turns += run->last_gpu != gpu->gpu;
    gpu->run = index;
    gpu->round = run->round;
    run->last_gpu = gpu->gpu;
}

static struct gpu_summary summary_of(const struct log_tallies *tallies,
                                     const struct logged_gpu *gpu) {
    struct gpu_tally tally = gpu->tally;
    int64_t at_end = rounds_missed(tallies, gpu);
    tally.lost += gpu->missed + at_end;
    tally.is_lost |= at_end > 0;
    return (struct gpu_summary){.figures = tally_summary(&tally), .missed = gpu->missed + at_end};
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
        take_turn(tallies, gpu, sample.time_ns);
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
        summaries[i] = summary_of(tallies, gpu);
        summaries[i].gpu = id;
        summaries[i].name = text_of(profile, gpu->name);
        lacks_times |= !gpu->tally.has_time && gpu->tally.power.count > 1;
    }
    add_gpu_summaries(summaries, count, command, result);
    if (lacks_times)
        result_note(result, "The log has no times, so energy is unknown; `monitor --interval` can "
                            "say how far apart its samples are.");
}

void log_tallies_free(struct log_tallies *tallies) {
    vec_free(&tallies->gpus);
    vec_free(&tallies->runs);
    map_free(&tallies->places);
}
