#include "live/tally.h"

#include "live/threads.h"

enum { BUSY_PCT = 80, MODERATE_PCT = 30 };

static void series_add(struct series *series, double value) {
    if (isnan(value))
        return;
    series->peak = series->count++ == 0 || value > series->peak ? value : series->peak;
    series->sum += value;
}

static double as_real(int64_t value) {
    return value == UNKNOWN ? NAN : (double)value;
}

static int64_t as_integer(double value) {
    return value < 0x1p63 ? (int64_t)value : UNKNOWN;
}

static double peak_of(const struct series *series) {
    return series->count ? series->peak : NAN;
}

static double mean_of(const struct series *series) {
    return series->count ? series->sum / (double)series->count : NAN;
}

static double sum_of(const struct series *series) {
    return series->count ? series->sum : NAN;
}

// Returns the rise since the last reading, or NAN.
static double counter_move(struct counter *counter, double value) {
    if (isnan(value))
        return NAN;
    double rise = counter->is_known && value >= counter->last ? value - counter->last : NAN;
    counter->is_known = true;
    counter->last = value;
    return rise;
}

static void add_estimated_energy(struct gpu_tally *tally, int64_t time, double power) {
    if (isnan(power) || time == UNKNOWN)
        return;
    int64_t step = tally->has_power ? time - tally->last_power_time : 0;
    // Nothing is known of a long pause, as between two runs that share a log.
    bool is_pause = tally->power_step > 0 && step > 10 * NS_PER_S && step / 20 > tally->power_step;
    if (step > 0 && !is_pause) {
        double joules = (power + tally->last_power) / 2 * (double)step / 1e9;
        series_add(&tally->estimated_energy, joules);
        tally->estimated_since_move += joules;
    }
    tally->has_power = true;
    tally->last_power = power;
    tally->last_power_time = time;
    tally->power_step = step;
}

// A counter may be updated as seldom as once a second.
static bool is_believable_energy(const struct gpu_tally *tally,
                                 const struct gpuscope_sample *sample, double joules) {
    if (sample->time_ns == UNKNOWN || tally->energy_moved == UNKNOWN)
        return true;
    double seconds = (double)max_i64(sample->time_ns - tally->energy_moved, NS_PER_S) / 1e9;
    return joules / seconds <= most_believable_power(sample->power_limit_w);
}

static void add_counted_energy(struct gpu_tally *tally, const struct gpuscope_sample *sample) {
    double rise = counter_move(&tally->energy, sample->energy_j);
    if (isnan(sample->energy_j) || rise == 0)
        return;
    if (rise > 0 && !is_believable_energy(tally, sample, rise)) {
        tally->impossible_readings++;
        rise = NAN;
    }
    // The power readings bridge a step that a working counter does not.
    bool is_bridged = isnan(rise) && tally->energy.rises.sum > 0;
    series_add(&tally->energy.rises, is_bridged ? tally->estimated_since_move : rise);
    tally->energy_moved = sample->time_ns;
    tally->estimated_since_move = 0;
}

#define ADD_RISE(name)                                                                             \
    series_add(&tally->name.rises, counter_move(&tally->name, as_real(sample->name)));
void tally_add_edge(struct gpu_tally *tally, const struct gpuscope_sample *sample) {
    int64_t time = sample->time_ns;
    if (tally->xid_errors.is_known)
        xids_add_all(tally->xids, sample->xids);
    ERROR_COUNTERS(ADD_RISE)
    add_estimated_energy(tally, time, sample->state == GPUSCOPE_STATE_ASLEEP ? 0 : sample->power_w);
    add_counted_energy(tally, sample);
    if (sample->state == GPUSCOPE_STATE_LOST || sample->state == GPUSCOPE_STATE_ASLEEP ||
        sample_has_reading(sample))
        tally->is_lost = sample->state == GPUSCOPE_STATE_LOST;
    if (time == UNKNOWN)
        return;
    tally->first_time = tally->has_time ? min_i64(tally->first_time, time) : time;
    tally->last_time = tally->has_time ? max_i64(tally->last_time, time) : time;
    tally->has_time = true;
}

// A log has no reading at its very start, so its first codes stand for the rise.
static void add_first_xids(struct gpu_tally *tally, const struct gpuscope_sample *sample) {
    size_t count = xid_count(sample->xids);
    if (tally->xid_errors.is_known || count == 0)
        return;
    xids_add_all(tally->xids, sample->xids);
    series_add(&tally->xid_errors.rises, (double)count);
}

#define ADD_READING(name) series_add(&tally->name, sample->name);
void gpu_tally_add(struct gpu_tally *tally, const struct gpuscope_sample *sample) {
    bool is_asleep = sample->state == GPUSCOPE_STATE_ASLEEP;
    add_first_xids(tally, sample);
    tally_add_edge(tally, sample);
    tally->impossible_readings += sample->impossible_readings;
    tally->samples += is_asleep || sample_has_reading(sample);
    tally->stalled += sample->state == GPUSCOPE_STATE_STALLED;
    tally->lost += sample->state == GPUSCOPE_STATE_LOST;
    series_add(&tally->util, is_asleep ? 0 : sample->util_pct);
    series_add(&tally->sm_active, sample->sm_active_pct);
    series_add(&tally->tensor_active, sample->tensor_active_pct);
    series_add(&tally->temperature, sample->temperature_c);
    series_add(&tally->power, sample->power_w);
    series_add(&tally->instant_power, sample->instant_power_w);
    series_add(&tally->memory, as_real(sample->memory_used_bytes));
    series_add(&tally->memory_total, as_real(sample->memory_total_bytes));
    TRAFFIC_READINGS(ADD_READING)
    if (sample->throttles == UNKNOWN)
        return;
    tally->throttle_samples++;
    tally->throttled += sample->throttles != 0;
    for (int bit = 0; sample->throttles && bit < GPUSCOPE_THROTTLE_BITS; bit++)
        tally->throttle_counts[bit] += sample->throttles >> bit & 1;
}

#define MEAN_AND_PEAK(name)                                                                        \
    summary.mean_##name = mean_of(&tally->name), summary.peak_##name = peak_of(&tally->name);
#define RISE(name) summary.name = as_integer(sum_of(&tally->name.rises));
struct gpuscope_summary tally_summary(const struct gpu_tally *tally) {
    double peak = peak_of(&tally->util);
    // No GPU runs on nothing, so a counter that never moved has measured nothing.
    bool is_counted = tally->energy.rises.sum > 0;
    bool is_estimated = !is_counted && tally->estimated_energy.count > 0;
    const struct series *energy = is_counted ? &tally->energy.rises : &tally->estimated_energy;
    struct gpuscope_summary summary = {
        .samples = tally->samples,
        .stalled_samples = tally->stalled,
        .lost_samples = max_i64(tally->lost, tally->is_lost),
        .duration_ns = tally->has_time ? tally->last_time - tally->first_time : UNKNOWN,
        .peak_util_pct = peak,
        .mean_util_pct = mean_of(&tally->util),
        .mean_sm_active_pct = mean_of(&tally->sm_active),
        .mean_tensor_active_pct = mean_of(&tally->tensor_active),
        .peak_memory_bytes = as_integer(peak_of(&tally->memory)),
        .memory_total_bytes = as_integer(peak_of(&tally->memory_total)),
        .peak_temperature_c = peak_of(&tally->temperature),
        .peak_power_w = peak_of(&tally->power),
        .mean_power_w = mean_of(&tally->power),
        .energy_j = round(sum_of(energy) * 1e3) / 1e3,
        .energy_is_estimated = is_estimated,
        .verdict = isnan(peak) || tally->is_lost ? GPUSCOPE_VERDICT_UNKNOWN
                   : peak >= BUSY_PCT            ? GPUSCOPE_VERDICT_BUSY
                   : peak >= MODERATE_PCT        ? GPUSCOPE_VERDICT_MODERATE
                                                 : GPUSCOPE_VERDICT_IDLE,
        .throttles = tally->throttle_samples ? 0 : UNKNOWN,
        .throttled_pct = percent_of(tally->throttled, tally->throttle_samples),
        .peak_instant_power_w = peak_of(&tally->instant_power),
        .impossible_readings = tally->impossible_readings,
        .is_lost = tally->is_lost,
    };
    TRAFFIC_READINGS(MEAN_AND_PEAK)
    ERROR_COUNTERS(RISE)
    xids_add_all(summary.xids, tally->xids);
    for (int bit = 0; bit < GPUSCOPE_THROTTLE_BITS; bit++) {
        summary.throttles |= tally->throttle_counts[bit] ? 1 << bit : 0;
        summary.throttle_pct[bit] =
            percent_of(tally->throttle_counts[bit], tally->throttle_samples);
    }
    return summary;
}
