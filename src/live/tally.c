#include "live/tally.h"

#include "live/threads.h"

enum { BUSY_PCT = 80, MODERATE_PCT = 30 };

static void series_add(struct series *series, double value) {
    if (isnan(value))
        return;
    series->peak = series->count++ == 0 || value > series->peak ? value : series->peak;
    series->sum += value;
}

static void series_add_bytes(struct series *series, int64_t bytes) {
    series_add(series, bytes == UNKNOWN ? NAN : (double)bytes);
}

static double peak_of(const struct series *series) {
    return series->count ? series->peak : NAN;
}

static int64_t peak_bytes_of(const struct series *series) {
    return series->count && series->peak < 0x1p63 ? (int64_t)series->peak : UNKNOWN;
}

static double mean_of(const struct series *series) {
    return series->count ? series->sum / (double)series->count : NAN;
}

static void add_counted_energy(struct gpu_tally *tally, double counter) {
    if (isnan(counter))
        return;
    // It starts again when the driver does.
    if (tally->has_counter && counter >= tally->last_counter)
        series_add(&tally->counted_energy, counter - tally->last_counter);
    tally->has_counter = true;
    tally->last_counter = counter;
}

static void add_estimated_energy(struct gpu_tally *tally, int64_t time, double power) {
    if (isnan(power))
        return;
    int64_t step = tally->has_power ? time - tally->last_power_time : 0;
    // Nothing is known of a long pause, as between two runs that share a log.
    bool is_pause = tally->power_step > 0 && step > 10 * NS_PER_S && step / 20 > tally->power_step;
    if (step > 0 && !is_pause)
        series_add(&tally->estimated_energy, (power + tally->last_power) / 2 * (double)step / 1e9);
    tally->has_power = true;
    tally->last_power = power;
    tally->last_power_time = time;
    tally->power_step = step;
}

void tally_add_edge(struct gpu_tally *tally, const struct gpuscope_sample *sample) {
    int64_t time = sample->time_ns;
    add_counted_energy(tally, sample->energy_j);
    if (time == UNKNOWN)
        return;
    add_estimated_energy(tally, time, sample->state == GPUSCOPE_STATE_ASLEEP ? 0 : sample->power_w);
    tally->first_time = tally->has_time ? min_i64(tally->first_time, time) : time;
    tally->last_time = tally->has_time ? max_i64(tally->last_time, time) : time;
    tally->has_time = true;
}

void gpu_tally_add(struct gpu_tally *tally, const struct gpuscope_sample *sample) {
    bool is_asleep = sample->state == GPUSCOPE_STATE_ASLEEP;
    tally_add_edge(tally, sample);
    tally->samples += is_asleep || sample_has_reading(sample);
    tally->stalled += sample->state == GPUSCOPE_STATE_STALLED;
    tally->lost += sample->state == GPUSCOPE_STATE_LOST;
    series_add(&tally->util, is_asleep ? 0 : sample->util_pct);
    series_add(&tally->sm_active, sample->sm_active_pct);
    series_add(&tally->tensor_active, sample->tensor_active_pct);
    series_add(&tally->temperature, sample->temperature_c);
    series_add(&tally->power, sample->power_w);
    series_add_bytes(&tally->memory, sample->memory_used_bytes);
    series_add_bytes(&tally->memory_total, sample->memory_total_bytes);
    if (sample->throttles == UNKNOWN)
        return;
    tally->throttle_samples++;
    tally->throttled += sample->throttles != 0;
    for (int bit = 0; sample->throttles && bit < GPUSCOPE_THROTTLE_BITS; bit++)
        tally->throttle_counts[bit] += sample->throttles >> bit & 1;
}

struct gpuscope_summary tally_summary(const struct gpu_tally *tally) {
    double peak = peak_of(&tally->util);
    // No GPU runs on nothing, so a counter that never moved has measured nothing.
    bool is_counted = tally->counted_energy.sum > 0;
    bool is_estimated = !is_counted && tally->estimated_energy.count > 0;
    const struct series *energy = is_counted ? &tally->counted_energy : &tally->estimated_energy;
    struct gpuscope_summary summary = {
        .samples = tally->samples,
        .stalled_samples = tally->stalled,
        .lost_samples = tally->lost,
        .duration_ns = tally->has_time ? tally->last_time - tally->first_time : UNKNOWN,
        .peak_util_pct = peak,
        .mean_util_pct = mean_of(&tally->util),
        .mean_sm_active_pct = mean_of(&tally->sm_active),
        .mean_tensor_active_pct = mean_of(&tally->tensor_active),
        .peak_memory_bytes = peak_bytes_of(&tally->memory),
        .memory_total_bytes = peak_bytes_of(&tally->memory_total),
        .peak_temperature_c = peak_of(&tally->temperature),
        .peak_power_w = peak_of(&tally->power),
        .mean_power_w = mean_of(&tally->power),
        .energy_j = energy->count ? round(energy->sum * 1e3) / 1e3 : NAN,
        .energy_is_estimated = is_estimated,
        .verdict = isnan(peak)            ? GPUSCOPE_VERDICT_UNKNOWN
                   : peak >= BUSY_PCT     ? GPUSCOPE_VERDICT_BUSY
                   : peak >= MODERATE_PCT ? GPUSCOPE_VERDICT_MODERATE
                                          : GPUSCOPE_VERDICT_IDLE,
        .throttles = tally->throttle_samples ? 0 : UNKNOWN,
        .throttled_pct = percent_of(tally->throttled, tally->throttle_samples),
    };
    for (int bit = 0; bit < GPUSCOPE_THROTTLE_BITS; bit++) {
        summary.throttles |= tally->throttle_counts[bit] ? 1 << bit : 0;
        summary.throttle_pct[bit] =
            percent_of(tally->throttle_counts[bit], tally->throttle_samples);
    }
    return summary;
}
