// Running totals over the calls turn the work of any range into one subtraction, however deep
// the ranges nest.
#include "analysis/totals/totals.h"

#include "analysis/aggregate/event_cells.h"
#include "base/map.h"
#include "base/number.h"
#include "base/sort.h"
#include "link/seek.h"

enum { LAUNCHES, KERNEL_TIME, OTHER_EVENTS, OTHER_TIME, AMOUNTS };

// Unsigned, so that differences of running totals stay right even if those wrap.
struct amounts {
    uint64_t of[AMOUNTS];
};

// A name or, in a tree, a path of names.
struct node {
    string_id name;
    row_id parent;
    int64_t depth, ranges, host_time;
    struct amounts work;
    uint64_t children_kernel_time;
    row_id thread; // with `reach`: how far it is counted, since a name may nest in itself
    int64_t reach;
};

struct open_region {
    row_id range, node;
};

struct sweep {
    const struct selection *selection;
    struct amounts *before_call; // by row of calls, and one more
    VEC(struct node) nodes;      // a parent comes before its children
    struct map node_of;
    struct node any;          // all regions as one
    struct map node_of_range; // in a tree, for the regions of outer threads
    row_list *inner_threads;  // by thread: those that launch, and for which its regions hold
    uint64_t kernel_time;
    row_id hint;
};

static void sum_work_by_call(struct sweep *sweep) {
    const struct profile *profile = sweep->selection->profile;
    struct amounts *sums = sweep->before_call = NEW(struct amounts, profile->calls.count + 1UL);
    FOR_EACH_SELECTED(row, sweep->selection) {
        row_id call = profile->work.call[row];
        bool is_kernel = profile->work.kind[row] == WORK_KERNEL;
        uint64_t duration = (uint64_t)work_duration(profile, row);
        sweep->kernel_time += is_kernel ? duration : 0;
        if (call == NO_ROW)
            continue;
        sums[call + 1].of[is_kernel ? LAUNCHES : OTHER_EVENTS] +=
            (uint64_t)work_repeats(profile, row);
        sums[call + 1].of[is_kernel ? KERNEL_TIME : OTHER_TIME] += duration;
    }
    for (row_id call = 0; call < profile->calls.count; call++)
        for (size_t i = 0; i < AMOUNTS; i++)
            sums[call + 1].of[i] += sums[call].of[i];
}

static void find_inner_threads(struct sweep *sweep) {
    const struct profile *profile = sweep->selection->profile;
    sweep->inner_threads = NEW(row_list, profile->threads.count);
    for (row_id thread = 0, end = 0; thread < profile->threads.count; thread++) {
        row_id first = end;
        end = rows_before(&profile->calls, first, thread, INT64_MAX);
        bool launches =
            memcmp(&sweep->before_call[first], &sweep->before_call[end], sizeof(struct amounts));
        for (row_id outer = thread; launches && outer != NO_ROW;
             outer = profile->threads.outer[outer])
            vec_push(&sweep->inner_threads[outer], thread);
    }
}

// Adds the part of a range that the node has not counted yet, and says whether it launched any.
static bool add_range(struct sweep *sweep, struct node *node, row_id range, int64_t *added_time) {
    const struct profile *profile = sweep->selection->profile;
    row_id thread = profile->ranges.thread[range];
    int64_t start = profile->ranges.start[range], end = profile->ranges.end[range];
    start = node->thread == thread ? max_i64(start, node->reach) : start;
    *added_time = max_i64(end - start, 0);
    if (start >= end)
        return false;
    node->thread = thread;
    node->reach = end;
    uint64_t events = node->work.of[LAUNCHES] + node->work.of[OTHER_EVENTS];
    VEC_EACH(inner, &sweep->inner_threads[thread]) {
        row_id first = sweep->hint = rows_before(&profile->calls, sweep->hint, *inner, start);
        row_id last = rows_before(&profile->calls, first, *inner, end);
        for (size_t i = 0; i < AMOUNTS; i++)
            node->work.of[i] += sweep->before_call[last].of[i] - sweep->before_call[first].of[i];
    }
    return events != node->work.of[LAUNCHES] + node->work.of[OTHER_EVENTS];
}

static row_id node_for(struct sweep *sweep, row_id parent, string_id name) {
    row_id *index = map_at(&sweep->node_of, pair_key(parent, name));
    if (*index == MAP_ABSENT) {
        *index = (row_id)sweep->nodes.count;
        int64_t depth = parent == NO_ROW ? 0 : sweep->nodes.items[parent].depth + 1;
        vec_push(&sweep->nodes, (struct node){name, parent, depth, .thread = NO_ROW});
    }
    return *index;
}

static bool contains(const struct ranges *ranges, row_id outer, row_id inner) {
    return ranges->thread[outer] == ranges->thread[inner] &&
           ranges->end[outer] >= ranges->end[inner] && ranges->end[outer] > ranges->start[inner];
}

// A region of an outer thread that is open at the start of a range; with that name, if one is
// given.
static row_id outer_region(const struct profile *profile, row_id range, string_id name) {
    struct place place = range_place(profile, range);
    while ((place = outer_place(profile, place)).thread != NO_ROW)
        FOR_EACH_OPEN_RANGE(outer, profile, place)
            if (profile->ranges.kind[outer] == RANGE_REGION &&
                (name == NO_STRING || profile->ranges.name[outer] == name))
                return outer;
    return NO_ROW;
}

static void count_regions(struct sweep *sweep, row_id thread, bool as_tree) {
    const struct selection *selection = sweep->selection;
    const struct profile *profile = selection->profile;
    const struct ranges *ranges = &profile->ranges;
    bool needs_work = filter_picks_work(selection->filter), holds_for_others = false;
    VEC_EACH(inner, &sweep->inner_threads[thread])
        holds_for_others |= *inner != thread;
    VEC(struct open_region) open = {0};
    for (row_id range = rows_before(ranges, 0, thread, INT64_MIN);
         range < ranges->count && ranges->thread[range] == thread; range++) {
        if (ranges->kind[range] != RANGE_REGION)
            continue;
        while (open.count > 0 && !contains(ranges, vec_last(&open).range, range))
            open.count--;
        row_id outer = outer_region(profile, range, NO_STRING);
        row_id parent = open.count ? vec_last(&open).node : map_get(&sweep->node_of_range, outer);
        row_id index = node_for(sweep, parent, ranges->name[range]);
        if (as_tree)
            vec_push(&open, (struct open_region){range, index});
        if (as_tree && holds_for_others)
            *map_at(&sweep->node_of_range, range) = index;
        struct node *node = &sweep->nodes.items[index];
        int64_t time;
        if (outer == NO_ROW)
            add_range(sweep, &sweep->any, range, &time);
        else if (!as_tree && outer_region(profile, range, ranges->name[range]) != NO_ROW)
            continue;
        if (add_range(sweep, node, range, &time) ||
            (!needs_work && selection_has_range(selection, range))) {
            node->ranges++;
            add_to(&node->host_time, time);
        }
    }
    vec_free(&open);
}

// Outer threads come first, since their regions are the parents of others.
static void count_all_regions(struct sweep *sweep, bool as_tree) {
    enum { DEEPEST = 2 };
    const struct profile *profile = sweep->selection->profile;
    const struct threads *threads = &profile->threads;
    sum_work_by_call(sweep);
    find_inner_threads(sweep);
    for (int depth = 0; depth <= DEEPEST; depth++) {
        for (row_id thread = 0; thread < threads->count; thread++) {
            row_id outer = threads->outer[thread];
            if (depth == (outer == NO_ROW ? 0 : 1 + (threads->outer[outer] != NO_ROW)))
                count_regions(sweep, thread, as_tree);
        }
    }
    for (row_id thread = 0; thread < threads->count; thread++)
        vec_free(&sweep->inner_threads[thread]);
    free(sweep->inner_threads);
    map_free(&sweep->node_of_range);
}

// Each node before its children, and siblings by falling kernel time, then host time.
static row_list order_nodes(struct sweep *sweep) {
    size_t count = sweep->nodes.count;
    OWNED row_id *parent = allocate(count, sizeof *parent);
    OWNED int64_t *rising = allocate(count, sizeof *rising);
    OWNED int64_t *host_time = allocate(count, sizeof *host_time);
    OWNED bool *is_shown = NEW(bool, count + 1);
    OWNED size_t *first_child = NEW(size_t, count + 2); // the roots are the children of `count`
    for (size_t i = count; i-- > 0;) {
        const struct node *node = &sweep->nodes.items[i];
        parent[i] = node->parent == NO_ROW ? (row_id)count : node->parent;
        rising[i] = ~(int64_t)node->work.of[KERNEL_TIME];
        host_time[i] = node->host_time;
        is_shown[i] |= node->ranges > 0;
        is_shown[parent[i]] |= is_shown[i];
        first_child[parent[i] + 1]++;
        if (node->parent != NO_ROW)
            sweep->nodes.items[node->parent].children_kernel_time += node->work.of[KERNEL_TIME];
    }
    for (size_t i = 0; i <= count; i++)
        first_child[i + 1] += first_child[i];
    OWNED row_id *children = order_by_group(count, parent, count, rising, host_time);
    row_list order = {0}, waiting = {0};
    vec_push(&waiting, (row_id)count);
    while (waiting.count > 0) {
        row_id node = waiting.items[--waiting.count];
        if (node < count)
            vec_push(&order, node);
        for (size_t i = first_child[node + 1]; i-- > first_child[node];)
            if (is_shown[children[i]])
                vec_push(&waiting, children[i]);
    }
    vec_free(&waiting);
    return order;
}

static void list_nodes(struct sweep *sweep, bool as_tree, struct result *result) {
    enum { TREE_ROWS = 50 };
    // clang-format off
#define REGION_COLUMNS                                                                             \
    {"name", COLUMN_TEXT, 0, "region"}, {"kernel_ns", COLUMN_NS}, {"share_pct", COLUMN_PERCENT},   \
    {"launches", COLUMN_COUNT}, {"ranges", COLUMN_COUNT}, {"host_ns", COLUMN_NS, SPARSE},          \
    {"other_gpu_ns", COLUMN_NS, OPTIONAL, "other GPU"}
    // clang-format on
    static const struct column flat_columns[] = {REGION_COLUMNS};
    static const struct column tree_columns[] = {
        {"depth", COLUMN_COUNT, INDENTS}, REGION_COLUMNS, {"self_kernel_ns", COLUMN_NS, OPTIONAL}};
    const struct profile *profile = sweep->selection->profile;
    struct table *table = as_tree ? result_table(result, "tree", NULL, tree_columns)
                                  : result_table(result, "regions", NULL, flat_columns);
    table->text_limit = as_tree ? TREE_ROWS : table->text_limit;
    bool has_times = profile_timing(profile) == TIMING_TIMELINE;
    row_list order = order_nodes(sweep);
    for (size_t i = 0; i < rows_wanted(result, order.count); i++) {
        const struct node *node = &sweep->nodes.items[order.items[i]];
        uint64_t time = node->work.of[KERNEL_TIME];
        if (as_tree)
            table_int(table, node->depth);
        table_text(table, text_of(profile, node->name));
        table_int(table, (int64_t)time);
        table_real(table, percent_of((int64_t)time, (int64_t)sweep->kernel_time));
        table_int(table, (int64_t)node->work.of[LAUNCHES]);
        table_int(table, has_times ? node->ranges : UNKNOWN);
        table_int(table, has_times ? node->host_time : UNKNOWN);
        table_int(table, (int64_t)node->work.of[OTHER_TIME]);
        if (as_tree) // children that overlap each other can add up to more than their parent
            table_int(table, max_i64((int64_t)(time - node->children_kernel_time), 0));
    }
    table->omitted_rows = order.count - table_rows(table);
    vec_free(&order);
}

void analyze_regions(const struct selection *selection, bool as_tree, struct result *result) {
    struct sweep sweep = {selection, .any.thread = NO_ROW};
    const struct ranges *ranges = &selection->profile->ranges;
    if (ranges->count && memchr(ranges->kind, RANGE_REGION, ranges->count))
        count_all_regions(&sweep, as_tree);
    list_nodes(&sweep, as_tree, result);
    int64_t whole = (int64_t)sweep.kernel_time;
    int64_t outside = (int64_t)(sweep.kernel_time - sweep.any.work.of[KERNEL_TIME]);
    if (sweep.nodes.count == 0)
        result_note(result, "This capture holds no regions. Mark them with record_function, NVTX "
                            "(`nsys profile -t cuda,nvtx`) or ROCTx (`rocprofv3 --marker-trace`).");
    else if (!as_tree && sweep.nodes.count > 1)
        result_note(result, "A kernel counts in every region that was open at its launch; --tree "
                            "shows how they nest.");
    if (outside > 0)
        result_note(result, "%s of kernel time (%s) was launched outside any region.",
                    show_duration(outside).text, show_percent(percent_of(outside, whole)).text);
    free(sweep.before_call);
    vec_free(&sweep.nodes);
    map_free(&sweep.node_of);
}
