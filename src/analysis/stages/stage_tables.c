// A summary of stages as tables.
#include "analysis/kernel/resources.h"
#include "analysis/stages/stages.h"
#include "base/number.h"
#include "link/resources.h"

// clang-format off
#define SAMPLE_COLUMNS                                                                             \
    {"samples", COLUMN_COUNT}, {"total_ns", COLUMN_NS}, {"mean_ns", COLUMN_NS},                    \
    {"median_ns", COLUMN_NS, OPTIONAL}, {"p95_ns", COLUMN_NS, OPTIONAL},                           \
    {"max_ns", COLUMN_NS, OPTIONAL}

#define GROUP_COLUMNS                                                                              \
    {"name", COLUMN_TEXT, 0, "kernel"}, {"backend", COLUMN_TEXT}, {"phase", COLUMN_TEXT},          \
    {"serializing", COLUMN_BOOL, SPARSE}
// clang-format on

static void table_samples(struct table *table, const struct timings *timings) {
    const struct spread *spread = &timings->spread;
    table_int(table, spread->count);
    table_int(table, spread->total);
    table_int(table, spread->mean);
    table_int(table, spread->median);
    table_int(table, spread->p95);
    table_int(table, spread->max);
}

static void table_group(struct table *table, const struct profile *profile, row_id setup) {
    const struct launch_setups *setups = &profile->launch_setups;
    table_text(table, text_of(profile, setups->name[setup]));
    table_text(table, text_of(profile, setups->backend[setup]));
    table_text(table, text_of(profile, setups->phase[setup]));
    if (setups->serializing[setup] == SERIALIZING_UNSTATED)
        table_null(table);
    else
        table_bool(table, setups->serializing[setup] == SERIALIZING_YES);
}

static void list_host_stages(const struct profile *profile, const struct stage_summary *summary,
                             struct result *result) {
    static const struct column columns[] = {{"name", COLUMN_TEXT, 0, "stage"}, SAMPLE_COLUMNS};
    struct table *table = result_table(result, "stages", "CPU stages", columns);
    VEC_EACH(stage, &summary->stages) {
        table_text(table, text_of(profile, stage->name));
        table_samples(table, &stage->cpu);
    }
}

static void list_gpu_times(const struct profile *profile, const struct stage_summary *summary,
                           struct result *result) {
    static const struct column columns[] = {GROUP_COLUMNS, SAMPLE_COLUMNS};
    struct table *table = result_table(result, "kernels", "Kernels, by GPU time", columns);
    VEC_EACH(group, &summary->launches) {
        table_group(table, profile, group->setup);
        table_samples(table, &group->gpu);
    }
}

static void list_host_times(const struct profile *profile, const struct stage_summary *summary,
                            struct result *result) {
    static const struct column columns[] = {GROUP_COLUMNS, {"time", COLUMN_TEXT}, SAMPLE_COLUMNS};
    struct table *table = result_table(result, "host_times", "As the host saw them", columns);
    VEC_EACH(group, &summary->launches) {
        for (int is_completion = 0; is_completion <= 1; is_completion++) {
            table_group(table, profile, group->setup);
            table_text(table, is_completion ? "completion" : "enqueue");
            table_samples(table, is_completion ? &group->completion : &group->enqueue);
        }
    }
}

static void table_logged_number(struct table *table, const char *text) {
    int64_t number;
    table_int(table, text && parse_integer(text, &number) ? number : UNKNOWN);
}

static void list_configurations(const struct profile *profile, const struct stage_summary *summary,
                                struct result *result) {
    static const struct column columns[] = {
        GROUP_COLUMNS,
        {"grid", COLUMN_TEXT, NEVER_CUT},
        {"block", COLUMN_TEXT, NEVER_CUT},
        {"static_lds_bytes", COLUMN_BYTES, 0, "LDS"},
        {"dynamic_lds_bytes", COLUMN_BYTES, OPTIONAL, "dynamic"},
        {"regs", COLUMN_COUNT},
        {"private_bytes", COLUMN_BYTES, OPTIONAL},
        {"max_threads", COLUMN_COUNT, OPTIONAL},
        {"predicted_blocks_per_multiprocessor", COLUMN_COUNT, 0, "blocks/CU"},
    };
    const struct launch_setups *setups = &profile->launch_setups;
    const string_id *const numbers[] = {setups->static_lds_bytes,
                                        setups->dynamic_lds_bytes,
                                        setups->regs,
                                        setups->private_bytes,
                                        setups->max_threads,
                                        setups->predicted_blocks_per_multiprocessor};
    struct table *table = result_table(result, "configurations", "Configurations", columns);
    VEC_EACH(group, &summary->launches) {
        VEC_EACH(setup, &group->configurations) {
            table_group(table, profile, *setup);
            table_text(table, text_of(profile, setups->grid[*setup]));
            table_text(table, text_of(profile, setups->block[*setup]));
            for (size_t i = 0; i < COUNT_OF(numbers); i++)
                table_logged_number(table, text_of(profile, numbers[i][*setup]));
        }
    }
}

static void list_builds(const struct profile *profile, const struct stage_summary *summary,
                        const struct profile *metadata, struct result *result) {
    static const struct column columns[] = {GROUP_COLUMNS, COMPILED_COLUMNS};
    struct table *table = result_table(result, "resources", "As compiled", columns);
    VEC_EACH(group, &summary->launches) {
        const char *symbol = text_of(profile, profile->launch_setups.symbol[group->setup]);
        row_id row = find_logged_resource(profile, group->setup, metadata);
        if (row == NO_ROW && symbol)
            result_note(result, "The metadata has no kernel named %s.", symbol);
        if (row == NO_ROW)
            continue;
        table_group(table, profile, group->setup);
        table_compiled(table, metadata, row);
        if (resource_spills(metadata, row))
            note_spills(result, metadata, row, symbol);
    }
}

static void warn_of_mixed_sampling(const struct stage_summary *summary, struct result *result) {
    if (summary->mixes_sampling)
        result_warn(result, "mixed_sampling", 1,
                    "launches that were waited for (serializing=1) and those that were not "
                    "(serializing=0) are not comparable, and have separate rows");
}

const char *const stage_caveats[] = {
    "CPU stage times include waits and host work; they are not GPU times.",
    "Event profiling that waits on each launch changes scheduling.",
    "The occupancy (blocks per multiprocessor) is a prediction, not a hardware counter.",
    "Bandwidth and matrix-unit use cannot be inferred from these logs.",
    NULL,
};

void list_stages(const struct profile *profile, const struct stage_summary *summary,
                 const struct profile *metadata, struct result *result) {
    list_host_stages(profile, summary, result);
    list_gpu_times(profile, summary, result);
    list_host_times(profile, summary, result);
    list_configurations(profile, summary, result);
    if (metadata->resources.count > 0)
        list_builds(profile, summary, metadata, result);
    if (summary->stages.count == 0)
        result->main_table = "kernels";
    for (const char *const *caveat = stage_caveats; *caveat; caveat++)
        result_note(result, "%s", *caveat);
    warn_of_mixed_sampling(summary, result);
}

void inspect_logged_launches(const struct selection *selection, row_id kernel,
                             struct result *result) {
    static const struct column columns[] = {
        GROUP_COLUMNS,
        {"samples", COLUMN_COUNT},
        {"gpu_median_ns", COLUMN_NS, 0, "GPU"},
        {"enqueue_median_ns", COLUMN_NS, 0, "enqueue"},
        {"completion_median_ns", COLUMN_NS, 0, "completion"},
    };
    SCOPED(stage_summary_free) struct stage_summary summary = {0};
    summarize_stages(selection, kernel, &summary);
    if (summary.launches.count == 0)
        return;
    struct table *table = result_table(result, "logged", "Logged medians", columns);
    VEC_EACH(group, &summary.launches) {
        table_group(table, selection->profile, group->setup);
        table_int(table, group->gpu.spread.count);
        table_int(table, group->gpu.spread.median);
        table_int(table, group->enqueue.spread.median);
        table_int(table, group->completion.spread.median);
    }
}
