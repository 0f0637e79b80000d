#include "analysis/kernel/kernel.h"

#include "analysis/aggregate/cells.h"
#include "analysis/kernel/limiter.h"
#include "analysis/kernel/loads.h"
#include "analysis/kernel/metrics.h"
#include "analysis/kernel/rates.h"
#include "base/number.h"

struct roofline {
    const struct profile *profile;
    struct table *kernels, *explanations, *levels;
    struct roofline_chart *chart;
    struct result *result;
    uint32_t *shapes_of_kernel;
    int64_t unbound, failed, uncounted, without_flops, lacking_tensor_counts;
};

// The kernel's name, and its launch's number where the name alone would not tell it apart.
static const char *distinct_name(struct roofline *roofline, row_id launch) {
    const struct profile *profile = roofline->profile;
    const char *name = measured_label(profile, launch);
    return roofline->shapes_of_kernel[profile->measured.kernel[launch]] > 1
               ? arena_format(&roofline->result->arena, "%s #%u", name, launch)
               : name;
}

static void add_explanation(struct roofline *roofline, const struct readings *readings,
                            const struct limiter *limiter) {
    struct table *table = roofline->explanations;
    SCOPED(text_free) struct text why = {0};
    explain_limiter(&why, readings, limiter);
    table_int(table, readings->launch);
    table_format(table, "%s is %s bound", distinct_name(roofline, readings->launch),
                 bound_name(limiter->bound));
    table_text(table, why.bytes);
}

static void add_levels(struct roofline *roofline, const struct readings *readings, double flops) {
    static const enum unit units[LEVEL_COUNT] = {UNIT_L1, UNIT_L2, UNIT_DRAM};
    struct table *table = roofline->levels;
    struct loads loads = measure_loads(readings);
    struct level levels[LEVEL_COUNT];
    measure_levels(readings, levels);
    // AMD's LDS is a unit apart from L1.
    if (find_counter(readings, "derived_lds_busy") != NO_ROW)
        loads.of_unit[UNIT_L1] = NAN;
    for (enum memory_level at = 0; at < LEVEL_COUNT; at++) {
        const struct level *level = &levels[at];
        if (isnan(level->bandwidth) && isnan(level->hit_pct))
            continue;
        table_int(table, readings->launch);
        table_kernel_name(table, roofline->profile,
                          roofline->profile->measured.kernel[readings->launch]);
        table_borrowed_text(table, level->name);
        table_int(table,
                  level->bytes >= 0 && level->bytes < 0x1p62 ? llround(level->bytes) : UNKNOWN);
        table_real(table, level->bandwidth);
        table_real(table, level->hit_pct);
        table_real(table, loads.of_unit[units[at]]);
        table_real(table, level->bandwidth > 0 && flops > 0 ? flops / level->bandwidth : NAN);
    }
}

static void add_kernel(struct roofline *roofline, const struct measured_group *group) {
    const struct profile *profile = roofline->profile;
    struct table *table = roofline->kernels;
    row_id launch = group->typical;
    struct readings readings = readings_of(profile, launch);
    struct limiter limiter = find_limiter(&readings);
    struct rates rates = measure_rates(&readings);
    table_int(table, launch);
    table_kernel_name(table, profile, profile->measured.kernel[launch]);
    table_shape(table, profile, profile->measured.config[launch]);
    table_int(table, group->launches);
    table_borrowed_text(table, bound_name(limiter.bound));
    table_borrowed_text(table, limiter.unit);
    table_real(table, limiter.compute_pct);
    table_real(table, limiter.memory_pct);
    table_real(table, rates.bandwidth > 0 ? rates.flops / rates.bandwidth : NAN);
    table_int(table, profile->measured.duration[launch]);
    table_borrowed_text(table, rates.pipe);
    table_real(table, rates.flops);
    table_real(table, rates.peak_flops);
    table_real(table, rates.bandwidth);
    table_real(table, rates.peak_bandwidth);
    table_borrowed_text(table, join_name(profile->measured.join[launch]));
    table_bool(table, false);
    add_levels(roofline, &readings, rates.flops);
    if (limiter.bound != BOUND_UNKNOWN)
        add_explanation(roofline, &readings, &limiter);
    else if (throughputs_failed(&readings))
        roofline->failed++;
    else
        roofline->unbound++;
    struct roofline_point point = {distinct_name(roofline, launch),
                                   rates.pipe,
                                   rates.flops,
                                   rates.bandwidth,
                                   rates.peak_flops,
                                   rates.peak_bandwidth};
    if (roofline_chart_add(roofline->chart, point))
        return;
    if (rates.lacks_tensor_counts)
        roofline->lacking_tensor_counts++;
    else if (rates.flops == 0 || rates.bandwidth == 0)
        roofline->without_flops++;
    else
        roofline->uncounted += limiter.bound != BOUND_UNKNOWN;
}

static void note_kernels(struct result *result, int64_t count, const char *what) {
    if (count > 0)
        result_note(result, "%s %s %s", show_count(count).text,
                    plural(count, "kernel has", "kernels have"), what);
}

static void add_notes(const struct roofline *roofline, size_t groups, size_t launches) {
    struct result *result = roofline->result;
    if (groups > 0)
        result_note(result, "Percentages are of each side's busiest unit, and FLOP/B is per byte "
                            "of DRAM traffic. All was measured under the collector's replay.");
    if (groups < launches)
        result_note(result, "Of the launches with one shape, that with the median duration is "
                            "shown; --launch N picks another.");
    note_kernels(result, roofline->unbound,
                 profile_runs_waves(roofline->profile)
                     ? "no bound, which needs the GPU's peaks and the load of each unit. "
                       "`rocprof-compute profile` records them; so does `rocprofv3 --pmc` with "
                       "FETCH_SIZE, WRITE_SIZE, VALUBusy and MfmaUtil."
                     : "no measured throughputs, and so no bound; `ncu --set full` records them.");
    note_kernels(result, roofline->failed,
                 "no bound, as the passes that measure throughput failed; record again.");
    note_kernels(result, roofline->uncounted,
                 profile_runs_waves(roofline->profile)
                     ? "no point on the roofline, which needs operation counts and peaks; "
                       "`rocprof-compute profile` records them."
                     : "no point on the roofline, which needs operation counts and peaks; "
                       "`ncu --set roofline` records them.");
    note_kernels(result, roofline->lacking_tensor_counts,
                 "no point on the roofline, as tensor operations were not counted; `ncu --section "
                 "SpeedOfLight_HierarchicalTensorRooflineChart` records them.");
    note_kernels(
        result, roofline->without_flops,
        "no point on the roofline, having done no floating-point work or no DRAM traffic.");
}

void analyze_roofline(const struct profile *profile, const row_list *launches,
                      struct roofline_chart *chart, struct result *result) {
    static const struct column columns[] = {
        {"launch", COLUMN_ID},
        KERNEL_NAME_COLUMNS,
        {"grid", COLUMN_TEXT, DATA_ONLY},
        {"block", COLUMN_TEXT, DATA_ONLY},
        {"launches", COLUMN_COUNT, DATA_ONLY},
        {"bound", COLUMN_TEXT, NEVER_CUT},
        {"limiter", COLUMN_TEXT, NEVER_CUT, "limited by"},
        {"compute_pct", COLUMN_PERCENT},
        {"memory_pct", COLUMN_PERCENT},
        {"flops_per_byte", COLUMN_REAL, OPTIONAL | SPARSE, "FLOP/B"},
        {"duration_ns", COLUMN_NS, OPTIONAL},
        {"pipe", COLUMN_TEXT, DATA_ONLY},
        {"flops_per_s", COLUMN_REAL, OPTIONAL | SPARSE, "achieved", "FLOP/s"},
        {"peak_flops_per_s", COLUMN_REAL, DATA_ONLY},
        {"dram_bytes_per_s", COLUMN_REAL, OPTIONAL | SPARSE, "DRAM", "B/s"},
        {"peak_dram_bytes_per_s", COLUMN_REAL, DATA_ONLY},
        {"join", COLUMN_TEXT, SPARSE | NEVER_CUT},
        {"derived", COLUMN_BOOL, DATA_ONLY},
    };
    static const struct column explanation_columns[] = {
        {"launch", COLUMN_ID, DATA_ONLY}, {"verdict", COLUMN_TEXT}, {"why", COLUMN_TEXT}};
    static const struct column level_columns[] = {
        {"launch", COLUMN_ID},
        KERNEL_NAME_COLUMNS,
        {"level", COLUMN_TEXT, NEVER_CUT},
        {"traffic_bytes", COLUMN_BYTES},
        {"bytes_per_s", COLUMN_REAL, OPTIONAL, "rate", "B/s"},
        {"hit_pct", COLUMN_PERCENT, 0, "hits"},
        {"busy_pct", COLUMN_PERCENT},
        {"flops_per_byte", COLUMN_REAL, OPTIONAL | SPARSE, "FLOP/B"},
    };
    size_t count;
    OWNED struct measured_group *groups = group_measured(profile, launches, &count);
    OWNED uint32_t *shapes = NEW(uint32_t, profile->kernels.count);
    struct roofline roofline = {profile, .chart = chart, result, shapes};
    roofline.kernels = result_table(result, "kernels", NULL, columns);
    roofline.explanations = result_table(result, "explanations", NULL, explanation_columns);
    roofline.explanations->layout = LAYOUT_PROSE;
    roofline.explanations->text_limit = 8;
    roofline.levels =
        result_table(result, "levels", "Traffic at each level of memory", level_columns);
    roofline.levels->text_limit = 4 * LEVEL_COUNT;
    for (size_t i = 0; i < count; i++)
        shapes[profile->measured.kernel[groups[i].typical]]++;
    for (size_t i = 0; i < count; i++)
        add_kernel(&roofline, &groups[i]);
    row_id device = count ? profile->measured.device[groups[0].typical] : NO_ROW;
    chart->title = "Roofline";
    if (device != NO_ROW && profile->devices.name[device])
        chart->subtitle = arena_format(&result->arena, "%s, at the clocks of the measurement",
                                       text_of(profile, profile->devices.name[device]));
    add_notes(&roofline, count, launches->count);
    note_missing_counters(profile, result);
    note_joins(profile, launches, result);
}
