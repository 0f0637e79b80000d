#include "analysis/kernel/occupancy.h"

#include "analysis/aggregate/aggregate.h"
#include "analysis/aggregate/cells.h"
#include "analysis/kernel/metrics.h"
#include "analysis/kernel/occupancy_limits.h"
#include "base/number.h"

static void take_collectors_limit(const struct readings *readings, struct occupancy_view *view) {
    static const struct {
        const char *metric, *name;
    } limits[] = {
        {"launch__occupancy_limit_warps", "warps"},
        {"launch__occupancy_limit_registers", "registers"},
        {"launch__occupancy_limit_shared_mem", "shared memory"},
        {"launch__occupancy_limit_blocks", "blocks"},
        {"launch__occupancy_limit_barriers", "barriers"},
    };
    view->blocks = UNKNOWN;
    view->limit = NULL;
    for (size_t i = 0; i < COUNT_OF(limits); i++) {
        int64_t blocks = whole_reading(readings, limits[i].metric);
        if (blocks != UNKNOWN && (view->blocks == UNKNOWN || blocks < view->blocks)) {
            view->blocks = blocks;
            view->limit = limits[i].name;
        }
    }
}

struct occupancy_view view_occupancy(const struct profile *profile, row_id device, row_id config,
                                     row_id launch) {
    struct readings readings = readings_of(profile, launch);
    struct config shape = config_at(profile, config);
    struct multiprocessor multiprocessor;
    struct occupancy predicted;
    struct occupancy_view view = {NAN, NAN, NAN, UNKNOWN};
    if (multiprocessor_of(profile, device, &multiprocessor) &&
        theoretical_occupancy(&multiprocessor, &shape, &predicted))
        view = (struct occupancy_view){predicted.percent, NAN, predicted.waves, predicted.blocks,
                                       occupancy_limit_name(predicted.limit)};
    view.achieved_pct = reading(&readings, "sm__warps_active.avg.pct_of_peak_sustained_active");
    double stated = reading(&readings, "sm__maximum_warps_per_active_cycle_pct");
    double waves = reading(&readings, "launch__waves_per_multiprocessor");
    if (!isnan(stated) && !(fabs(stated - view.theoretical_pct) < 0.1)) {
        view.theoretical_pct = stated;
        view.waves = NAN;
        take_collectors_limit(&readings, &view);
    }
    if (isnan(view.waves) && waves > 0)
        view.waves = waves;
    if (view.theoretical_pct >= 100)
        view.limit = NULL;
    return view;
}

struct shape_row {
    row_id kernel, device, config, measured;
    int64_t launches, total;
};

// Two cells: the nearest change that raises the theoretical occupancy, and to what.
static void table_change(struct table *table, const struct profile *profile,
                         const struct shape_row *row, const struct occupancy_view *view) {
    struct config before = config_at(profile, row->config), after;
    struct multiprocessor multiprocessor;
    struct occupancy now, then;
    SCOPED(text_free) struct text change = {0};
    // Where the whole grid is on the GPU at once, more room adds no block.
    if (!(view->waves <= 1) && multiprocessor_of(profile, row->device, &multiprocessor) &&
        theoretical_occupancy(&multiprocessor, &before, &now) && now.blocks == view->blocks &&
        nearest_better_config(&multiprocessor, &before, &after) &&
        theoretical_occupancy(&multiprocessor, &after, &then))
        describe_config_change(&change, &before, &after);
    table_text(table, change.bytes);
    table_real(table, change.bytes ? then.percent : NAN);
}

// The share of the waves' room for blocks that the last wave leaves empty.
static double tail_percent(double waves) {
    return waves > 0 ? 100 * (1 - waves / ceil(waves)) : NAN;
}

static void add_shape_row(const struct profile *profile, const struct shape_row *row,
                          struct table *table, struct table *changes) {
    struct occupancy_view view = view_occupancy(profile, row->device, row->config, row->measured);
    struct config config = config_at(profile, row->config);
    table_kernel_name(table, profile, row->kernel);
    table_shape(table, profile, row->config);
    table_int(table, config_blocks(&config));
    table_int(table, config_threads_per_block(&config));
    table_int(table, row->launches);
    table_int(table, row->total);
    table_real(table, view.theoretical_pct);
    table_real(table, view.achieved_pct);
    table_borrowed_text(table, view.limit);
    table_real(table, view.waves);
    table_real(table, tail_percent(view.waves));
    table_int(table, config.registers);
    table_int(table, config.shared_bytes);
    table_int(table, view.blocks);
    table_int(table, row->measured == NO_ROW ? UNKNOWN : (int64_t)row->measured);
    table_change(table, profile, row, &view);
    const struct cell *change = &vec_last(&table->cells) - 1;
    if (change->kind == CELL_NULL)
        return;
    table_kernel_name(changes, profile, row->kernel);
    table_int(changes, config_blocks(&config));
    table_copy_cell(changes, change);
    table_real(changes, view.theoretical_pct);
    table_copy_cell(changes, change + 1);
}

// Rows in the making. A measured launch finds its row by kernel, grid and block.
struct shape_rows {
    VEC(struct shape_row) list;
    struct string_pool shapes;
    row_list row_of_shape; // by id - 1
};

static row_id *row_with_shape(struct shape_rows *rows, const struct profile *profile, row_id kernel,
                              row_id config) {
    struct config is = config_at(profile, config);
    const int64_t key[] = {kernel,     is.grid_x,  is.grid_y, is.grid_z,
                           is.block_x, is.block_y, is.block_z};
    string_id id = pool_intern(&rows->shapes, key, sizeof key);
    if (id > rows->row_of_shape.count)
        vec_push(&rows->row_of_shape, NO_ROW);
    return &rows->row_of_shape.items[id - 1];
}

GROUP(shape_total, NUMBERS(kernel, config, architecture, multiprocessors), KEPT(row_id, device),
      SUMS(launches, time));

static void gather_work(const struct selection *selection, struct shape_rows *rows) {
    const struct profile *profile = selection->profile;
    const struct work *work = &profile->work;
    SCOPED(aggregate_free) struct aggregate aggregate = {0};
    OWNED bool *stands_in = NEW(bool, work->count);
    for (row_id launch = 0; launch < profile->measured.count; launch++)
        if (profile->measured.work[launch] != NO_ROW)
            stands_in[profile->measured.work[launch]] = true;
    FOR_EACH_SELECTED(row, selection) {
        row_id device = work_device(profile, row);
        if (work->kind[row] != WORK_KERNEL || stands_in[row])
            continue;
        struct shape_total *shape =
            group_at(&aggregate, shape_total, work->kernel[row], work->config[row],
                     profile->devices.architecture[device],
                     profile->devices.multiprocessors[device], device);
        add_to(&shape->launches, work_repeats(profile, row));
        add_to(&shape->time, work_duration(profile, row));
    }
    shape_total_list shapes = groups_as_added(&aggregate, shape_total);
    rank_groups(shapes, time);
    FOR_EACH_GROUP(shape, shapes) {
        row_id kernel = shape->kernel, config = shape->config;
        row_id *first = row_with_shape(rows, profile, kernel, config);
        if (*first == NO_ROW)
            *first = (row_id)rows->list.count;
        vec_push(&rows->list, (struct shape_row){kernel, shape->device, config, NO_ROW,
                                                 shape->launches, shape->time});
    }
}

// Beside a timeline, those that have no row of it get one with no launches and no time.
static void gather_measured(const struct profile *profile, const row_list *launches,
                            struct shape_rows *rows) {
    const struct measured *measured = &profile->measured;
    size_t count;
    OWNED struct measured_group *groups = group_measured(profile, launches, &count);
    for (size_t i = 0; i < count; i++) {
        row_id launch = groups[i].typical, kernel = measured->kernel[launch];
        row_id row = *row_with_shape(rows, profile, kernel, measured->config[launch]);
        bool is_alone = measured->join[launch] == JOIN_ALONE;
        bool is_timed = is_alone && measured->duration[launch] != UNKNOWN;
        if (row != NO_ROW && rows->list.items[row].measured == NO_ROW)
            rows->list.items[row].measured = launch;
        else
            vec_push(&rows->list,
                     (struct shape_row){kernel, measured->device[launch], measured->config[launch],
                                        launch, is_alone ? groups[i].launches : UNKNOWN,
                                        is_timed ? groups[i].total_ns : UNKNOWN});
    }
}

static void add_notes(const struct profile *profile, const struct table *table, int64_t unknown,
                      struct result *result) {
    if (table_rows(table) == 0)
        return;
    result_note(result, "Theoretical occupancy is predicted from the launch shape. A wave is as "
                        "many blocks as the GPU holds at once; the tail is the share of the waves "
                        "that the last one leaves empty.");
    if (profile->measured.count == 0)
        result_note(result, "Achieved occupancy is a counter: record it with `ncu --section "
                            "Occupancy --section LaunchStats -o NAME COMMAND`, and name the report "
                            "beside this capture.");
    if (unknown > 0)
        result_note(result, "%s %s left out, for want of a block size, registers or a known GPU.",
                    show_count(unknown).text, plural(unknown, "launch is", "launches are"));
}

void analyze_occupancy(const struct selection *selection, const row_list *launches,
                       struct result *result) {
    static const struct column columns[] = {
        KERNEL_NAME_COLUMNS,
        {"grid", COLUMN_TEXT, DATA_ONLY},
        {"block", COLUMN_TEXT, DATA_ONLY},
        {"blocks", COLUMN_COUNT, OPTIONAL},
        {"threads_per_block", COLUMN_COUNT, OPTIONAL, "threads"},
        {"launches", COLUMN_COUNT, DATA_ONLY},
        {"total_ns", COLUMN_NS, OPTIONAL},
        {"theoretical_pct", COLUMN_PERCENT},
        {"achieved_pct", COLUMN_PERCENT, SPARSE},
        {"limit", COLUMN_TEXT, NEVER_CUT, "limited by"},
        {"waves", COLUMN_REAL},
        {"tail_pct", COLUMN_PERCENT},
        {"registers", COLUMN_COUNT, OPTIONAL},
        {"shared_bytes", COLUMN_BYTES, OPTIONAL},
        {"blocks_per_sm", COLUMN_COUNT, DATA_ONLY},
        {"measured_launch", COLUMN_ID, DATA_ONLY},
        {"change", COLUMN_TEXT, DATA_ONLY},
        {"changed_pct", COLUMN_PERCENT, DATA_ONLY},
    };
    static const struct column change_columns[] = {
        KERNEL_NAME_COLUMNS,
        {"blocks", COLUMN_COUNT, OPTIONAL},
        {"change", COLUMN_TEXT, WRAPS},
        {"theoretical_pct", COLUMN_PERCENT, 0, "from"},
        {"changed_pct", COLUMN_PERCENT, 0, "to"},
    };
    const struct profile *profile = selection->profile;
    struct table *table = result_table(result, "kernels", NULL, columns);
    struct table *changes = result_table(
        result, "changes", "The nearest change that raises it, where the grid could use the room",
        change_columns);
    struct shape_rows rows = {0};
    int64_t unknown = 0;
    changes->text_limit = 10;
    gather_work(selection, &rows);
    gather_measured(profile, launches, &rows);
    VEC_EACH(row, &rows.list) {
        struct occupancy_view view =
            view_occupancy(profile, row->device, row->config, row->measured);
        if (isnan(view.theoretical_pct) && isnan(view.achieved_pct))
            add_to(&unknown, max_i64(row->launches, 1));
        else
            add_shape_row(profile, row, table, changes);
    }
    add_notes(profile, table, unknown, result);
    note_joins(profile, launches, result);
    vec_free(&rows.list);
    vec_free(&rows.row_of_shape);
    pool_free(&rows.shapes);
}
