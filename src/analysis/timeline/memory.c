#include "analysis/timeline/timeline.h"

#include "analysis/aggregate/aggregate.h"
#include "analysis/aggregate/event_cells.h"
#include "analysis/timeline/fragmentation.h"
#include "analysis/timeline/memory_ledger.h"
#include "base/number.h"
#include "base/sort.h"
#include "base/stats.h"
#include "table/drawing.h"

enum { TEXT_ROWS = 5, DATA_BINS = 100, MOST_CELLS = 400, FEWEST_FOR_CHURN = 2 };

// A pool, as far as its events pass the filters.
struct pool_view {
    const struct memory_pool *pool;
    row_list events;
    row_id peak; // the first event that leaves it at its highest, or that ends an initial peak
    bool peaks_at_start;
};

// Only a snapshot can tell who holds what was allocated before the capture began.
GROUP(owner, KEY(struct caller, caller), NUMBERS(view, is_inherited), SUMS(bytes, blocks));
GROUP(cycle, NUMBERS(view, size, op), KEPT(struct tally, lifetime), SUMS(bytes));

struct audit {
    const struct selection *selection;
    const struct allocations *events;
    struct memory_ledger ledger;
    VEC(struct pool_view) views;
    struct origins origins;
    uint8_t *allocates; // by string id: 0 unseen, 1 no, 2 yes
};

static struct place place_of(const struct audit *audit, row_id event) {
    return allocation_place(audit->origins.profile, event);
}

static bool only_allocates(struct audit *audit, string_id name) {
    static const char *const words[] = {"aten::empty", "aten::new_empty", "aten::resize_", NULL};
    const char *text = text_of(audit->selection->profile, name);
    if (!audit->allocates[name])
        audit->allocates[name] = text && holds_any(text, words) ? 2 : 1;
    return audit->allocates[name] == 2;
}

// The operator that wanted the memory, rather than the aten::empty that fetched it.
static row_id op_of(struct audit *audit, row_id event) {
    const struct profile *profile = audit->selection->profile;
    struct place place = place_of(audit, event);
    row_id op = NO_ROW;
    FOR_EACH_OPEN_RANGE(range, profile, place) {
        if (profile->ranges.kind[range] != RANGE_OPERATOR)
            continue;
        op = range;
        if (!only_allocates(audit, profile->ranges.name[range]))
            break;
    }
    return op;
}

static struct caller caller_of(struct audit *audit, row_id event) {
    const struct allocations *events = audit->events;
    if (events->stack[event] || events->op[event])
        return (struct caller){events->op[event],
                               .source = stack_source(&audit->origins, events->stack[event])};
    return caller_at(&audit->origins, place_of(audit, event), op_of(audit, event));
}

static bool event_passes(const struct audit *audit, const struct memory_pool *pool, row_id event) {
    const struct filter *filter = audit->selection->filter;
    if (audit->events->thread[event] != NO_ROW)
        return selection_has_moment(audit->selection, audit->events->thread[event],
                                    place_of(audit, event), NO_ROW);
    int64_t time = audit->events->time[event] - pool->origin;
    return !filter_picks_steps(filter) && !filter->regions.count &&
           (!filter->has_from || time >= filter->from) && (!filter->has_to || time < filter->to);
}

static int64_t level_before(const struct audit *audit, row_id event) {
    return level_after(audit->ledger.level[event], -audit->events->bytes[event]);
}

static void choose_views(struct audit *audit, bool of_host) {
    const int64_t *level = audit->ledger.level;
    bool takes_all = filter_parts(audit->selection->filter) == 0;
    VEC_EACH(pool, &audit->ledger.pools) {
        if (of_host != (pool->device == NO_ROW) || audit->selection->is_void ||
            (!of_host && !selection_has_device(audit->selection, pool->device)))
            continue;
        struct pool_view view = {pool, .peak = NO_ROW};
        VEC_EACH(event, &pool->events) {
            if (!takes_all && !event_passes(audit, pool, *event))
                continue;
            vec_push(&view.events, *event);
            view.peak =
                view.peak == NO_ROW || level[*event] > level[view.peak] ? *event : view.peak;
        }
        if (view.events.count == 0)
            continue;
        view.peaks_at_start = level_before(audit, view.events.items[0]) > level[view.peak];
        view.peak = view.peaks_at_start ? view.events.items[0] : view.peak;
        vec_push(&audit->views, view);
    }
}

static void table_pool(struct table *table, const struct audit *audit, size_t view) {
    const struct profile *profile = audit->selection->profile;
    const struct memory_pool *pool = audit->views.items[view].pool;
    int64_t rank = pool->device != NO_ROW    ? profile->devices.rank[pool->device]
                   : pool->process != NO_ROW ? profile->processes.rank[pool->process]
                                             : UNKNOWN;
    int64_t number = pool->device == NO_ROW ? UNKNOWN : profile->devices.number[pool->device];
    table_int(table, rank);
    table_int(table, number);
    table_int(table, audit->views.count > 1 ? rank : UNKNOWN);
    table_int(table, audit->views.count > 1 ? number : UNKNOWN);
}

static int64_t peak_of(const struct audit *audit, const struct pool_view *view) {
    return view->peaks_at_start ? level_before(audit, view->peak) : audit->ledger.level[view->peak];
}

static void list_pools(const struct audit *audit, struct result *result) {
    static const struct column columns[] = {
        GPU_COLUMNS,
        {"peak_bytes", COLUMN_BYTES},
        {"peak_time_ns", COLUMN_NS, MOMENT, "at"},
        {"peak_reserved_bytes", COLUMN_BYTES, SPARSE, "reserved"},
        {"initial_bytes", COLUMN_BYTES},
        {"final_bytes", COLUMN_BYTES},
        {"allocations", COLUMN_COUNT},
        {"frees", COLUMN_COUNT, OPTIONAL},
        {"allocated_bytes", COLUMN_BYTES, OPTIONAL, "in all"},
        {"unfreed_bytes", COLUMN_BYTES, OPTIONAL, "never freed"},
    };
    const struct allocations *events = audit->events;
    struct table *table = result_table(result, "pools", NULL, columns);
    VEC_EACH(view, &audit->views) {
        int64_t allocations = 0, allocated = 0, unfreed = 0, reserved = UNKNOWN;
        VEC_EACH(event, &view->events) {
            int64_t bytes = max_i64(events->bytes[*event], 0);
            allocations += bytes > 0;
            add_to(&allocated, bytes);
            add_to(&unfreed, audit->ledger.freed[*event] == NO_ROW ? bytes : 0);
            reserved = max_i64(reserved, events->total_reserved[*event]);
        }
        if (view->events.count == view->pool->events.count)
            reserved = max_i64(reserved, most_reserved(audit->origins.profile, view->pool->device));
        table_pool(table, audit, (size_t)(view - audit->views.items));
        table_int(table, peak_of(audit, view));
        table_int(table, events->time[view->peak] - view->pool->origin);
        table_int(table, reserved > 0 ? reserved : UNKNOWN);
        table_int(table, level_before(audit, view->events.items[0]));
        table_int(table, audit->ledger.level[vec_last(&view->events)]);
        table_int(table, allocations);
        table_int(table, (int64_t)view->events.count - allocations);
        table_int(table, allocated);
        table_int(table, unfreed);
    }
}

static int64_t bin_start(const struct audit *audit, const struct pool_view *view, size_t bin,
                         size_t bins) {
    int64_t first = audit->events->time[view->events.items[0]];
    int64_t length = audit->events->time[vec_last(&view->events)] - first;
    return first + (int64_t)((__int128_t)length * bin / bins);
}

// The most that was held within each of `bins` equal parts of the time. The caller frees it.
static int64_t *highest_levels(const struct audit *audit, const struct pool_view *view,
                               size_t bins) {
    int64_t *highest = allocate(bins, sizeof *highest);
    const row_id *event = view->events.items, *end = event + view->events.count;
    int64_t level = level_before(audit, *event);
    for (size_t bin = 0; bin < bins; bin++) {
        int64_t limit = bin + 1 < bins ? bin_start(audit, view, bin + 1, bins) : INT64_MAX;
        for (highest[bin] = level; event < end && audit->events->time[*event] < limit; event++) {
            level = audit->ledger.level[*event];
            highest[bin] = max_i64(highest[bin], level);
        }
    }
    return highest;
}

static void list_history(const struct audit *audit, struct result *result) {
    enum { LABEL_WIDTH = 40 };
    static const struct column drawn_columns[] = {
        GPU_COLUMNS,
        {"low_bytes", COLUMN_BYTES, 0, "▁"},
        {"high_bytes", COLUMN_BYTES, 0, "█"},
        {"drawing", COLUMN_TEXT, TEXT_ONLY | NEVER_CUT, "first event to last"},
    };
    static const struct column columns[] = {
        GPU_COLUMNS, {"start_ns", COLUMN_NS, MOMENT}, {"peak_bytes", COLUMN_BYTES}};
    struct table *drawn = result_table(result, "levels", "Over time", drawn_columns);
    struct table *table = result_table(result, "history", NULL, columns);
    table->layout = LAYOUT_HIDDEN;
    size_t cells = min_size(max_size(result->text_width, 60) - LABEL_WIDTH, MOST_CELLS);
    for (size_t i = 0; i < audit->views.count; i++) {
        const struct pool_view *view = &audit->views.items[i];
        int64_t low = level_before(audit, view->events.items[0]);
        VEC_EACH(event, &view->events)
            low = min_i64(low, audit->ledger.level[*event]);
        OWNED int64_t *coarse = highest_levels(audit, view, cells);
        double heights[MOST_CELLS];
        for (size_t cell = 0; cell < cells; cell++)
            heights[cell] = (double)(coarse[cell] - low);
        table_pool(drawn, audit, i);
        table_int(drawn, low);
        table_int(drawn, peak_of(audit, view));
        table_sparkline(drawn, heights, cells, (double)(peak_of(audit, view) - low));
        OWNED int64_t *fine = highest_levels(audit, view, DATA_BINS);
        for (size_t bin = 0; bin < DATA_BINS; bin++) {
            int64_t start = bin_start(audit, view, bin, DATA_BINS);
            if (bin + 1 < DATA_BINS && start == bin_start(audit, view, bin + 1, DATA_BINS))
                continue;
            table_pool(table, audit, i);
            table_int(table, start - view->pool->origin);
            table_int(table, fine[bin]);
        }
    }
}

static void add_block(struct audit *audit, struct aggregate *owners, size_t view, row_id event) {
    struct owner *owner = group_at(owners, owner, caller_of(audit, event), view);
    add_to(&owner->bytes, audit->events->bytes[event]);
    owner->blocks++;
}

// Returns their size.
static int64_t add_older_blocks(struct audit *audit, struct aggregate *owners, size_t view) {
    const struct held_blocks *blocks = &audit->origins.profile->held_blocks;
    int64_t total = 0;
    for (row_id row = 0; row < blocks->count; row++) {
        if (blocks->device[row] != audit->views.items[view].pool->device || blocks->bytes[row] < 0)
            continue;
        struct caller caller = {blocks->op[row],
                                .source = stack_source(&audit->origins, blocks->stack[row])};
        add_to(&group_at(owners, owner, caller, view, true)->bytes, blocks->bytes[row]);
        add_to(&total, blocks->bytes[row]);
    }
    return total;
}

static void list_owners(const struct audit *audit, struct aggregate *aggregate,
                        struct table *table) {
    table->text_limit = TEXT_ROWS;
    owner_list owners = groups_as_added(aggregate, owner);
    rank_groups(owners, bytes);
    FOR_EACH_GROUP(owner, owners) {
        table_pool(table, audit, owner->view);
        table_int(table, owner->bytes);
        table_real(table,
                   percent_of(owner->bytes, peak_of(audit, &audit->views.items[owner->view])));
        table_int(table, owner->is_inherited ? UNKNOWN : owner->blocks);
        table_caller(table, audit->selection->profile, owner->caller);
        table_bool(table, owner->is_inherited);
    }
}

static void list_holders(struct audit *audit, struct result *result) {
    static const struct column columns[] = {
        GPU_COLUMNS,
        {"size_bytes", COLUMN_BYTES},
        {"share_pct", COLUMN_PERCENT, 0, "of peak"},
        {"blocks", COLUMN_COUNT},
        CALLER_COLUMNS,
        {"before_capture", COLUMN_BOOL, SPARSE, "pre-capture"},
    };
    SCOPED(aggregate_free) struct aggregate holders = {0}, unfreed = {0};
    const int64_t *bytes = audit->events->bytes;
    const row_id *freed = audit->ledger.freed;
    for (size_t i = 0; i < audit->views.count; i++) {
        const struct pool_view *view = &audit->views.items[i];
        int64_t held = add_older_blocks(audit, &holders, i);
        row_id after_peak = view->peak + !view->peaks_at_start;
        VEC_EACH(event, &view->pool->events) {
            if (*event >= after_peak || freed[*event] < after_peak)
                continue;
            add_block(audit, &holders, i, *event);
            add_to(&held, bytes[*event]);
        }
        if (held < peak_of(audit, view))
            group_at(&holders, owner, .view = i, true)->bytes += peak_of(audit, view) - held;
        VEC_EACH(event, &view->events) {
            if (freed[*event] != NO_ROW)
                continue;
            add_block(audit, &unfreed, i, *event);
        }
    }
    list_owners(audit, &holders, result_table(result, "holders", "Held at the peak", columns));
    list_owners(audit, &unfreed,
                result_table(result, "unfreed", "Not freed by the end of the capture", columns));
}

static int64_t lifetime(const struct audit *audit, row_id event) {
    row_id freed = audit->ledger.freed[event];
    return freed == NO_ROW ? UNKNOWN : audit->events->time[freed] - audit->events->time[event];
}

static void list_largest(struct audit *audit, struct result *result) {
    static const struct column columns[] = {GPU_COLUMNS,
                                            {"size_bytes", COLUMN_BYTES},
                                            {"start_ns", COLUMN_NS, MOMENT},
                                            {"lifetime_ns", COLUMN_NS},
                                            CALLER_COLUMNS};
    row_list rows = {0}, views = {0};
    int_list sizes = {0};
    for (size_t i = 0; i < audit->views.count; i++) {
        VEC_EACH(event, &audit->views.items[i].events) {
            if (audit->events->bytes[*event] <= 0)
                continue;
            vec_push(&rows, *event);
            vec_push(&views, (row_id)i);
            vec_push(&sizes, audit->events->bytes[*event]);
        }
    }
    size_t count;
    OWNED uint32_t *order = largest_values(sizes.items, sizes.count, result->row_budget, &count);
    struct table *table = result_table(result, "allocations", "Largest allocations", columns);
    table->text_limit = TEXT_ROWS;
    table->omitted_rows = rows.count - count;
    for (size_t i = 0; i < min_size(count, rows.count); i++) {
        row_id event = rows.items[order[i]], view = views.items[order[i]];
        table_pool(table, audit, view);
        table_int(table, audit->events->bytes[event]);
        table_int(table, audit->events->time[event] - audit->views.items[view].pool->origin);
        table_int(table, lifetime(audit, event));
        table_caller(table, audit->selection->profile, caller_of(audit, event));
    }
    vec_free(&rows);
    vec_free(&views);
    vec_free(&sizes);
}

// Blocks of one size that one operator takes and gives back again and again.
static void list_churn(struct audit *audit, struct result *result) {
    static const struct column columns[] = {GPU_COLUMNS,
                                            {"total_bytes", COLUMN_BYTES},
                                            {"cycles", COLUMN_COUNT},
                                            {"size_bytes", COLUMN_BYTES},
                                            {"mean_lifetime_ns", COLUMN_NS, 0, "lifetime"},
                                            CALLER_COLUMNS};
    const struct profile *profile = audit->selection->profile;
    SCOPED(aggregate_free) struct aggregate cycles = {0};
    for (size_t i = 0; i < audit->views.count; i++) {
        VEC_EACH(event, &audit->views.items[i].events) {
            if (audit->events->bytes[*event] <= 0 || audit->ledger.freed[*event] == NO_ROW)
                continue;
            row_id op = op_of(audit, *event);
            struct cycle *cycle =
                group_at(&cycles, cycle, i, audit->events->bytes[*event],
                         op == NO_ROW ? audit->events->op[*event] : profile->ranges.name[op]);
            tally_add(&cycle->lifetime, lifetime(audit, *event), *event);
            add_to(&cycle->bytes, cycle->size);
        }
    }
    cycle_list ranked = groups_as_added(&cycles, cycle);
    rank_groups(ranked, bytes);
    struct table *table =
        result_table(result, "churn", "Churn: allocated and freed again and again", columns);
    table->text_limit = TEXT_ROWS;
    FOR_EACH_GROUP(cycle, ranked) {
        if (cycle->lifetime.count < FEWEST_FOR_CHURN)
            continue;
        table_pool(table, audit, cycle->view);
        table_int(table, cycle->bytes);
        table_int(table, cycle->lifetime.count);
        table_int(table, cycle->size);
        table_int(table, rounded_mean(cycle->lifetime.total, cycle->lifetime.count));
        table_caller(table, profile, caller_of(audit, (row_id)cycle->lifetime.example));
    }
}

static void note_limits(const struct audit *audit, bool of_host, struct result *result) {
    bool has_asked = false, has_other = false, lacks_totals = false;
    VEC_EACH(pool, &audit->ledger.pools) {
        has_asked |= of_host == (pool->device == NO_ROW);
        has_other |= of_host != (pool->device == NO_ROW);
    }
    VEC_EACH(view, &audit->views)
        lacks_totals |= !view->pool->initial_is_known;
    if (!has_asked)
        result_note(result,
                    "This capture holds no events of %s memory. Record them with torch.profiler's "
                    "profile_memory=True, torch.cuda.memory._dump_snapshot(), "
                    "`nsys profile --cuda-memory-usage=true` or "
                    "`rocprofv3 --memory-allocation-trace`.",
                    of_host ? "host" : "GPU");
    else if (audit->views.count == 0)
        result_note(result, "No memory event passes the filters.");
    if (has_other && !of_host)
        result_note(result, "The capture has events of host memory, which --host shows.");
    if (lacks_totals)
        result_note(result, "The capture gives no allocator totals, so memory that was held "
                            "throughout the recording is not counted.");
    if (audit->ledger.lost_frees > 0)
        result_note(result,
                    "%s %s allocated again with no free in between, and taken as freed then.",
                    show_count(audit->ledger.lost_frees).text,
                    plural(audit->ledger.lost_frees, "address was", "addresses were"));
    const struct filter *filter = audit->selection->filter;
    if (filter->kernels.count || filter->ignored.count || filter->streams.count)
        result_note(result, "--kernel, --ignore and --stream do not apply to memory.");
}

void analyze_memory(const struct selection *selection, bool of_host, struct result *result) {
    const struct profile *profile = selection->profile;
    OWNED uint8_t *allocates = NEW(uint8_t, pool_id_limit(&profile->strings));
    struct audit audit = {selection, &profile->allocations, .origins = {profile},
                          .allocates = allocates};
    ledger_make(&audit.ledger, profile);
    choose_views(&audit, of_host);
    list_pools(&audit, result);
    list_history(&audit, result);
    list_holders(&audit, result);
    VEC_EACH(view, &audit.views)
        list_fragmentation(profile, &audit.ledger, view->pool,
                           audit.events->time[view->peak] - view->peaks_at_start, result);
    list_largest(&audit, result);
    list_churn(&audit, result);
    note_limits(&audit, of_host, result);
    VEC_EACH(view, &audit.views)
        vec_free(&view->events);
    vec_free(&audit.views);
    origins_free(&audit.origins);
    ledger_free(&audit.ledger);
}
