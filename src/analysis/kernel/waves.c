#include "analysis/kernel/kernel.h"

#include "analysis/aggregate/cells.h"
#include "analysis/kernel/wave_limits.h"
#include "base/number.h"
#include "base/sort.h"
#include "link/resources.h"

// Launches that ask for the same, whatever their grid.
struct wave_case {
    row_id kernel;
    struct wave_demand demand;
    int64_t launches;
};

struct wave_cases {
    const struct profile *profile;
    row_id *first_resource, *next_resource; // a chain for each kernel
    struct string_pool keys;
    VEC(struct wave_case) list; // by key id - 1, as are the totals
    int_list totals;
};

bool profile_runs_waves(const struct profile *profile) {
    for (row_id device = 0; device < profile->devices.count; device++) {
        const char *architecture = text_of(profile, profile->devices.architecture[device]);
        if (architecture && starts_with(architecture, "gfx"))
            return true;
    }
    for (row_id config = 0; config < profile->configs.count; config++)
        if (profile->configs.scalar_registers[config] != UNKNOWN)
            return true;
    for (row_id row = 0; row < profile->resources.count; row++)
        if (resource_has_waves(profile, row))
            return true;
    return profile->launch_setups.count > 0;
}

static void chain_resources(struct wave_cases *cases) {
    const struct resources *resources = &cases->profile->resources;
    size_t kernel_count = cases->profile->kernels.count;
    cases->first_resource = allocate(kernel_count, sizeof(row_id));
    cases->next_resource = allocate(resources->count, sizeof(row_id));
    memset(cases->first_resource, 0xFF, kernel_count * sizeof(row_id));
    for (row_id row = resources->count; row-- > 0;) {
        if (resources->kernel[row] == NO_ROW || !resource_has_waves(cases->profile, row))
            continue;
        cases->next_resource[row] = cases->first_resource[resources->kernel[row]];
        cases->first_resource[resources->kernel[row]] = row;
    }
}

static void add_case(struct wave_cases *cases, row_id kernel, struct wave_demand demand,
                     int64_t launches, int64_t duration) {
    // Architectures are interned, so their addresses tell them apart.
    const int64_t key[] = {kernel,
                           (int64_t)(intptr_t)demand.architecture,
                           demand.wavefront_size,
                           demand.vector_registers,
                           demand.scalar_registers,
                           demand.lds_bytes,
                           demand.workgroup_size};
    size_t index = pool_intern(&cases->keys, key, sizeof key) - 1;
    if (index == cases->list.count) {
        vec_push(&cases->list, (struct wave_case){kernel, demand, 0});
        vec_push(&cases->totals, 0);
    }
    add_to(&cases->list.items[index].launches, launches);
    add_to(&cases->totals.items[index], duration);
}

// Where the device is not known, each build of the kernel gets a case.
static void add_launch(struct wave_cases *cases, row_id kernel, row_id config, row_id device,
                       int64_t launches, int64_t duration) {
    const struct profile *profile = cases->profile;
    string_id architecture = device == NO_ROW ? NO_STRING : profile->devices.architecture[device];
    bool has_build = false;
    for (row_id row = cases->first_resource[kernel]; row != NO_ROW;
         row = cases->next_resource[row]) {
        if (architecture && (has_build || architecture != profile->resources.architecture[row]))
            continue;
        has_build = true;
        add_case(cases, kernel, wave_demand_of(profile, row, config, device), launches, duration);
    }
    if (!has_build)
        add_case(cases, kernel, wave_demand_of(profile, NO_ROW, config, device), launches,
                 duration);
}

static void collect_cases(struct wave_cases *cases, const struct selection *selection,
                          row_id only) {
    const struct profile *profile = cases->profile;
    const struct measured *measured = &profile->measured;
    FOR_EACH_SELECTED(row, selection) {
        row_id kernel = profile->work.kernel[row];
        if (kernel != NO_ROW && (only == NO_ROW || kernel == only))
            add_launch(cases, kernel, profile->work.config[row], work_device(profile, row),
                       work_repeats(profile, row), work_duration(profile, row));
    }
    // Older traces leave the registers to their counter files.
    for (row_id row = 0; row < measured->count; row++) {
        row_id kernel = measured->kernel[row];
        if (measured->work[row] == NO_ROW && selection->kernel_passes[kernel] &&
            (only == NO_ROW || kernel == only))
            add_launch(cases, kernel, measured->config[row], measured->device[row], 0, 0);
    }
    if (profile->work.count > 0 || measured->count > 0)
        return;
    for (row_id kernel = 0; kernel < profile->kernels.count; kernel++)
        if (selection->kernel_passes[kernel] && (only == NO_ROW || kernel == only))
            add_launch(cases, kernel, NO_ROW, NO_ROW, 0, 0);
}

static void table_next_step(struct table *table, const struct wave_demand *demand,
                            const struct waves *now) {
    struct waves then;
    int64_t budget = next_wave_budget(demand, &then);
    if (budget == UNKNOWN)
        table_null(table);
    else
        table_format(table, "%lld with %s %s", (long long)then.per_simd, show_count(budget).text,
                     now->limit == WAVES_BY_LDS ? "B of LDS" : wave_limit_name(now->limit));
}

static void add_wave_row(struct table *table, const struct profile *profile,
                         const struct wave_case *row, int64_t total, const struct waves *waves) {
    table_kernel_name(table, profile, row->kernel);
    table_text(table, row->demand.architecture);
    table_int(table, row->launches ? row->launches : UNKNOWN);
    table_int(table, row->launches ? total : UNKNOWN);
    table_int(table, row->demand.workgroup_size);
    table_int(table, row->demand.vector_registers);
    table_int(table, row->demand.scalar_registers);
    table_int(table, row->demand.lds_bytes);
    table_int(table, waves->per_simd);
    table_int(table, waves->most);
    table_real(table, percent_of(waves->per_simd, waves->most));
    table_text(table, wave_limit_name(waves->limit));
    table_next_step(table, &row->demand, waves);
}

static void explain_unpredicted(const struct wave_demand *demand, struct result *result) {
    if (!demand->architecture)
        result_note(result, "Waves per SIMD need the GPU's architecture: keep agent_info.csv with "
                            "the trace, or name the code object beside it.");
    else if (demand->vector_registers < 0 || demand->lds_bytes < 0 || demand->workgroup_size <= 0)
        result_note(result, "Kernels whose registers the capture does not give are left out: name "
                            "the program or its code object beside the capture.");
    else
        result_note(result, "Waves per SIMD cannot be predicted for these launches on %s.",
                    demand->architecture);
}

void list_waves(const struct selection *selection, row_id kernel, struct result *result) {
    static const struct column columns[] = {
        KERNEL_NAME_COLUMNS,
        {"architecture", COLUMN_TEXT, 0, "target"},
        {"launches", COLUMN_COUNT, DATA_ONLY},
        {"total_ns", COLUMN_NS, OPTIONAL | SPARSE},
        {"workgroup_size", COLUMN_COUNT, OPTIONAL, "group"},
        {"vgpr_count", COLUMN_COUNT, 0, "VGPRs"},
        {"sgpr_count", COLUMN_COUNT, OPTIONAL | SPARSE, "SGPRs"},
        {"lds_bytes", COLUMN_BYTES, 0, "LDS"},
        {"waves_per_simd", COLUMN_COUNT, 0, "waves/SIMD"},
        {"max_waves_per_simd", COLUMN_COUNT, 0, "of"},
        {"occupancy_pct", COLUMN_PERCENT, DATA_ONLY},
        {"limit", COLUMN_TEXT, 0, "limited by"},
        {"next_step", COLUMN_TEXT, OPTIONAL | SPARSE},
    };
    if (!profile_runs_waves(selection->profile))
        return;
    struct wave_cases cases = {selection->profile};
    chain_resources(&cases);
    collect_cases(&cases, selection, kernel);
    OWNED row_id *order = order_descending(cases.list.count, cases.totals.items);
    struct table *table = kernel == NO_ROW ? result_table(result, "waves", NULL, columns) : NULL;
    for (size_t i = 0; i < cases.list.count; i++) {
        const struct wave_case *row = &cases.list.items[order[i]];
        struct waves waves;
        if (predict_waves(&row->demand, &waves)) {
            table = table ? table : result_table(result, "waves", "Predicted occupancy", columns);
            add_wave_row(table, cases.profile, row, cases.totals.items[order[i]], &waves);
        } else if (kernel == NO_ROW) {
            explain_unpredicted(&row->demand, result);
        }
    }
    if (kernel == NO_ROW && table_rows(table) > 0)
        result_note(result, "Waves per SIMD are predicted from registers, LDS and workgroup size; "
                            "they are not a counter.");
    free(cases.first_resource);
    free(cases.next_resource);
    pool_free(&cases.keys);
    vec_free(&cases.list);
    vec_free(&cases.totals);
}
