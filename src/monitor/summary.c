#include "monitor/summary.h"

#include "base/number.h"
#include "monitor/backends.h"

enum { LOW_SM_ACTIVITY_PCT = 50, NOTABLE_THROTTLE_PCT = 10, MOST_NAMED = 4 };

static const struct column gpu_columns[] = {
    {"gpu", COLUMN_TEXT, NEVER_CUT},
    {"name", COLUMN_TEXT, SPARSE},
    {"verdict", COLUMN_TEXT, NEVER_CUT},
    {"samples", COLUMN_COUNT},
    {"peak_util_pct", COLUMN_PERCENT, 0, "peak"},
    {"mean_util_pct", COLUMN_PERCENT, 0, "mean"},
    {"peak_memory_bytes", COLUMN_BYTES},
    {"energy_j", COLUMN_REAL, SPARSE, "energy", "J"},
    {"mean_sm_active_pct", COLUMN_PERCENT, OPTIONAL | SPARSE, "SMs"},
    {"mean_power_w", COLUMN_REAL, OPTIONAL | SPARSE, "power", "W"},
    {"peak_temperature_c", COLUMN_REAL, OPTIONAL | SPARSE, "peak °C"},
    {"mean_tensor_active_pct", COLUMN_PERCENT, OPTIONAL | SPARSE, "tensor"},
    {"throttles", COLUMN_LIST, DATA_ONLY},
    {"throttled_pct", COLUMN_PERCENT, DATA_ONLY},
    {"peak_power_w", COLUMN_REAL, DATA_ONLY},
    {"memory_total_bytes", COLUMN_BYTES, DATA_ONLY},
    {"energy_is_estimated", COLUMN_BOOL, DATA_ONLY},
    {"duration_ns", COLUMN_NS, DATA_ONLY},
    {"is_lost", COLUMN_BOOL, SPARSE, "lost"},
    {"peak_instant_power_w", COLUMN_REAL, DATA_ONLY},
    {"ecc_corrected_errors", COLUMN_COUNT, DATA_ONLY},
    {"ecc_uncorrected_errors", COLUMN_COUNT, DATA_ONLY},
    {"xid_errors", COLUMN_COUNT, DATA_ONLY},
    {"xids", COLUMN_LIST, DATA_ONLY},
};

static void add_gpu(struct table *table, const struct gpu_summary *gpu) {
    const struct gpuscope_summary *figures = &gpu->figures;
    table_text(table, gpu->gpu);
    table_text(table, gpu->name);
    table_text(table, gpuscope_verdict_name(figures->verdict));
    table_int(table, figures->samples);
    table_real(table, figures->peak_util_pct);
    table_real(table, figures->mean_util_pct);
    table_int(table, figures->peak_memory_bytes);
    table_real(table, figures->energy_j);
    table_real(table, figures->mean_sm_active_pct);
    table_real(table, figures->mean_power_w);
    table_real(table, figures->peak_temperature_c);
    table_real(table, figures->mean_tensor_active_pct);
    table_throttles(table, max_i64(figures->throttles, 0)); // those seen, so never null
    table_real(table, figures->throttled_pct);
    table_real(table, figures->peak_power_w);
    table_int(table, figures->memory_total_bytes);
    table_bool(table, figures->energy_is_estimated);
    table_int(table, figures->duration_ns);
    table_bool(table, figures->is_lost);
    table_real(table, figures->peak_instant_power_w);
    table_int(table, figures->ecc_corrected_errors);
    table_int(table, figures->ecc_uncorrected_errors);
    table_int(table, figures->xid_errors);
    table_xids(table, figures->xids, figures->xid_errors != UNKNOWN);
}

static const struct column traffic_columns[] = {
    {"gpu", COLUMN_TEXT},
    {"link", COLUMN_TEXT},
    {"mean_tx_bytes_per_s", COLUMN_REAL, 0, "sent", "B/s"},
    {"peak_tx_bytes_per_s", COLUMN_REAL, 0, "peak", "B/s"},
    {"mean_rx_bytes_per_s", COLUMN_REAL, 0, "received", "B/s"},
    {"peak_rx_bytes_per_s", COLUMN_REAL, 0, "peak", "B/s"},
};

static void add_link(struct table *table, const char *gpu, const char *link,
                     const double rates[4]) {
    if (isnan(rates[0]) && isnan(rates[2]))
        return;
    table_text(table, gpu);
    table_text(table, link);
    for (size_t i = 0; i < 4; i++)
        table_real(table, round(rates[i]));
}

static void add_traffic(struct table *table, const struct gpu_summary *gpu) {
    const struct gpuscope_summary *of = &gpu->figures;
    add_link(table, gpu->gpu, "pcie",
             (double[]){of->mean_pcie_tx_bytes_per_s, of->peak_pcie_tx_bytes_per_s,
                        of->mean_pcie_rx_bytes_per_s, of->peak_pcie_rx_bytes_per_s});
    add_link(table, gpu->gpu, "nvlink",
             (double[]){of->mean_nvlink_tx_bytes_per_s, of->peak_nvlink_tx_bytes_per_s,
                        of->mean_nvlink_rx_bytes_per_s, of->peak_nvlink_rx_bytes_per_s});
}

static void add_throttles(struct table *table, const struct gpu_summary *gpu) {
    for (int bit = 0; gpuscope_throttle_name(bit); bit++)
        if (gpu->figures.throttles & 1 << bit) {
            table_text(table, gpu->gpu);
            table_text(table, gpuscope_throttle_name(bit));
            table_real(table, gpu->figures.throttle_pct[bit]);
        }
}

static void warn_of_losses(const struct gpu_summary *gpu, struct result *result) {
    int64_t lost = gpu->figures.lost_samples, stalled = gpu->figures.stalled_samples;
    int64_t impossible = gpu->figures.impossible_readings;
    if (impossible)
        result_warn(result, "impossible_readings", impossible,
                    "%s: %s %s far beyond its limits and left out", gpu->gpu,
                    show_count(impossible).text, plural(impossible, "reading is", "readings are"));
    if (gpu->missed)
        result_warn(result, "gpu_lost", lost,
                    "%s drops out of the log for %s samples while other GPUs go on; see dmesg",
                    gpu->gpu, show_count(lost).text);
    else if (lost)
        result_warn(result, "gpu_lost", lost, "%s was lost to its driver for %s %s; see dmesg",
                    gpu->gpu, show_count(lost).text, plural(lost, "sample", "samples"));
    if (stalled)
        result_warn(result, "gpu_stalled", stalled,
                    "%s: %s %s some readings, because its driver did not answer in time", gpu->gpu,
                    show_count(stalled).text, plural(stalled, "sample lacks", "samples lack"));
}

static void warn_of_errors(const struct gpu_summary *gpu, struct result *result) {
    const struct gpuscope_summary *figures = &gpu->figures;
    int64_t xids = figures->xid_errors, uncorrected = figures->ecc_uncorrected_errors;
    SCOPED(text_free) struct text codes = {0};
    for (size_t i = 0; i < xid_count(figures->xids); i++)
        text_format(&codes, "%s%d", i ? ", " : ": XID ", figures->xids[i]);
    if (xids > 0)
        result_warn(result, "xid_errors", xids, "%s: its driver reported %s %s%s; see dmesg",
                    gpu->gpu, show_count(xids).text, plural(xids, "error", "errors"),
                    text_string(&codes));
    if (uncorrected > 0)
        result_warn(result, "ecc_errors", uncorrected,
                    "%s had %s uncorrected ECC %s, so results may be wrong", gpu->gpu,
                    show_count(uncorrected).text, plural(uncorrected, "error", "errors"));
}

static bool has_corrected_errors(const struct gpuscope_summary *figures) {
    return figures->ecc_corrected_errors > 0;
}

static bool is_bursty(const struct gpuscope_summary *figures) {
    return figures->verdict >= GPUSCOPE_VERDICT_MODERATE &&
           figures->mean_util_pct < figures->peak_util_pct / 2;
}

// While it was in use, that is: pauses lower both means alike.
static bool hides_idle_sms(const struct gpuscope_summary *figures) {
    return figures->verdict == GPUSCOPE_VERDICT_BUSY &&
           figures->mean_sm_active_pct < figures->mean_util_pct * LOW_SM_ACTIVITY_PCT / 100;
}

static bool is_throttled(const struct gpuscope_summary *figures) {
    return figures->throttled_pct >= NOTABLE_THROTTLE_PCT;
}

static bool has_estimated_energy(const struct gpuscope_summary *figures) {
    return figures->energy_is_estimated;
}

// One note for all the GPUs of which something holds: "`before`nv0, nv1`after`".
static void note_where(bool (*holds)(const struct gpuscope_summary *), const char *before,
                       const char *after, const struct gpu_summary *gpus, size_t count,
                       struct result *result) {
    SCOPED(text_free) struct text names = {0};
    size_t found = 0;
    for (size_t i = 0; i < count; i++)
        if (holds(&gpus[i].figures) && found++ < MOST_NAMED)
            text_format(&names, "%s%s", names.length ? ", " : "", gpus[i].gpu);
    if (found > MOST_NAMED)
        text_format(&names, " and %zu more", found - MOST_NAMED);
    if (found)
        result_note(result, "%s%s%s", before, text_string(&names), after);
}

static bool is_busier(const struct gpuscope_summary *one, const struct gpuscope_summary *other) {
    if (one->verdict != other->verdict)
        return one->verdict > other->verdict;
    return one->peak_util_pct != other->peak_util_pct ? one->peak_util_pct > other->peak_util_pct
                                                      : one->mean_util_pct > other->mean_util_pct;
}

static void add_next_step(struct table *table, const struct gpuscope_summary *busiest,
                          const char *command) {
    if (busiest->peak_util_pct == 0)
        table_text(table, "Check that the program uses a GPU at all.");
    else if (busiest->verdict == GPUSCOPE_VERDICT_IDLE)
        table_text(table, "The time goes to the host, so tuning kernels would gain little. Profile "
                          "the program's input and its own code with a CPU profiler.");
    else if (busiest->verdict == GPUSCOPE_VERDICT_MODERATE || is_bursty(busiest))
        table_format(table,
                     "The GPU often waits. Find out for what with `gpuscope record -- %s`, and "
                     "then `gpuscope gaps` on its capture.",
                     command);
    else if (hides_idle_sms(busiest))
        table_format(table,
                     "Kernels leave most of the GPU unused. Find them with `gpuscope record -- "
                     "%s`, and then `gpuscope occupancy` on its capture.",
                     command);
    else
        table_format(table,
                     "Find the kernels that take the time with `gpuscope record -- %s`, and then "
                     "`gpuscope kernels` on its capture.",
                     command);
}

static void add_verdict(const struct gpu_summary *gpus, size_t count, const char *command,
                        struct result *result) {
    static const struct column columns[] = {{"summary", COLUMN_TEXT, WRAPS},
                                            {"verdict", COLUMN_TEXT, DATA_ONLY},
                                            {"gpu", COLUMN_TEXT, DATA_ONLY},
                                            {"next_step", COLUMN_TEXT, WRAPS | SPARSE, "next"}};
    struct table *table = result_table(result, "verdict", NULL, columns);
    table->layout = LAYOUT_PROSE;
    static const char after_loss[] = "Look in dmesg for why the GPU was lost.";
    const struct gpu_summary *busiest = NULL, *lost = NULL;
    int64_t samples = 0;
    for (const struct gpu_summary *gpu = gpus; gpu < gpus + count; gpu++) {
        samples += gpu->figures.samples;
        if (gpu->figures.verdict && (!busiest || is_busier(&gpu->figures, &busiest->figures)))
            busiest = gpu;
        if (gpu->figures.is_lost &&
            (!lost || gpu->figures.peak_util_pct > lost->figures.peak_util_pct))
            lost = gpu;
    }
    // Idle neighbours say nothing of a job whose GPU is gone.
    if (lost && (!busiest || (busiest->figures.verdict != GPUSCOPE_VERDICT_BUSY &&
                              !(lost->figures.peak_util_pct <= busiest->figures.peak_util_pct)))) {
        table_format(table, "Verdict: unknown. %s was lost.", lost->gpu);
        table_text(table, gpuscope_verdict_name(GPUSCOPE_VERDICT_UNKNOWN));
        table_text(table, lost->gpu);
        table_text(table, after_loss);
        return;
    }
    if (!busiest) {
        table_text(table, samples ? "Verdict: unknown. No GPU gave its utilization."
                                  : "Verdict: unknown. There are no samples.");
        table_text(table, gpuscope_verdict_name(GPUSCOPE_VERDICT_UNKNOWN));
        table_null(table);
        table_text(table, samples ? "Judge by the power, or record a timeline with `gpuscope "
                                    "record`. NVIDIA GPUs give no utilization in MIG mode, and "
                                    "Intel's give it only for processes that you may see."
                                  : NULL);
        return;
    }
    const struct gpuscope_summary *figures = &busiest->figures;
    table_format(table, "Verdict: %s. %s%s peaked at %s utilization, with a mean of %s.%s",
                 gpuscope_verdict_name(figures->verdict), busiest->gpu,
                 count > 1 ? ", the busiest GPU," : "", show_percent(figures->peak_util_pct).text,
                 show_percent(figures->mean_util_pct).text,
                 lost ? arena_format(&result->arena, " %s was lost.", lost->gpu) : "");
    table_text(table, gpuscope_verdict_name(figures->verdict));
    table_text(table, busiest->gpu);
    if (lost)
        table_text(table, after_loss);
    else
        add_next_step(table, figures, command ? command : "COMMAND");
}

void add_gpu_summaries(const struct gpu_summary *gpus, size_t count, const char *command,
                       struct result *result) {
    static const struct column throttle_columns[] = {
        {"gpu", COLUMN_TEXT}, {"reason", COLUMN_TEXT}, {"time_pct", COLUMN_PERCENT}};
    struct table *table = result_table(result, "gpus", "GPU utilization", gpu_columns);
    struct table *throttles = result_table(result, "throttles", "Throttles", throttle_columns);
    struct table *traffic = result_table(result, "traffic", "Traffic", traffic_columns);
    table->text_limit = throttles->text_limit = traffic->text_limit = 0;
    for (size_t i = 0; i < count; i++) {
        add_gpu(table, &gpus[i]);
        add_throttles(throttles, &gpus[i]);
        add_traffic(traffic, &gpus[i]);
        warn_of_losses(&gpus[i], result);
        warn_of_errors(&gpus[i], result);
    }
    add_verdict(gpus, count, command, result);
    note_where(is_bursty, "The mean is far below the peak on ",
               ": the work comes in bursts, and most of the time goes elsewhere.", gpus, count,
               result);
    note_where(hides_idle_sms, "\"Busy\" hides low SM activity on ",
               ": utilization counts any running kernel, and these keep under half of the SMs at "
               "work.",
               gpus, count, result);
    note_where(is_throttled, "Throttles held the clocks down on ",
               ", so timings from this run may not repeat.", gpus, count, result);
    note_where(has_corrected_errors, "ECC corrected memory errors on ", ".", gpus, count, result);
    note_where(has_estimated_energy, "Energy is estimated from power readings on ", ".", gpus,
               count, result);
}
