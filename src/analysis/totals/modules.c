// Kernel time by module, as a tree. Backward kernels count where their forward operator ran.
#include "analysis/totals/totals.h"
#include "base/map.h"
#include "table/drawing.h"

GROUP(module_total, TEXTS(path, parent_path, name),
      SUMS(calls, cpu, launches, kernel, self_kernel, backward));
// A module that is nested deeper counts as its ancestor, which keeps paths short.
enum { DEEPEST = 64 };

struct node {
    struct module_total *total;
    uint32_t parent, depth;
};

struct module_tree {
    const struct profile *profile;
    struct aggregate *aggregate;
    VEC(struct node) nodes; // parents first; node 0 is "no module"
    struct map children;    // by parent and name
    struct map of_range;
};

static uint32_t child_named(struct module_tree *tree, uint32_t parent, string_id name) {
    struct node above = tree->nodes.items[parent];
    uint32_t *child = map_at(&tree->children, pair_key(parent, name));
    if (*child == MAP_ABSENT) {
        const char *outer = above.total->path, *own = text_of(tree->profile, name);
        OWNED char *path = format_string("%s%s%s", outer ? outer : "", outer ? "/" : "", own);
        *child = (uint32_t)tree->nodes.count;
        vec_push(&tree->nodes,
                 (struct node){group_at(tree->aggregate, module_total, path, outer, own), parent,
                               above.depth + 1});
    }
    return *child;
}

static void grow_tree(struct module_tree *tree, const struct selection *selection) {
    const struct ranges *ranges = &tree->profile->ranges;
    row_id open[DEEPEST];
    size_t depth = 0;
    vec_push(&tree->nodes,
             (struct node){group_at(tree->aggregate, module_total, NULL, NULL, NULL)});
    for (row_id row = 0; row < ranges->count; row++) {
        if (ranges->kind[row] != RANGE_MODULE)
            continue;
        while (depth > 0 && (ranges->thread[open[depth - 1]] != ranges->thread[row] ||
                             ranges->end[open[depth - 1]] <= ranges->start[row]))
            depth--;
        uint32_t node = depth ? map_get(&tree->of_range, open[depth - 1]) : 0;
        if (depth < DEEPEST) {
            node = child_named(tree, node, ranges->name[row]);
            open[depth++] = row;
            struct module_total *total = tree->nodes.items[node].total;
            if (selection_has_range(selection, row)) {
                total->calls++;
                add_to(&total->cpu, ranges->end[row] - ranges->start[row]);
            }
        }
        *map_at(&tree->of_range, row) = node;
    }
}

static void add_kernel(struct module_tree *tree, row_id work) {
    const struct profile *profile = tree->profile;
    struct place place = work_place(profile, work);
    bool has_modules = tree->nodes.count > 1;
    struct place forward = forward_place(profile, has_modules ? place : NOWHERE);
    row_id module = innermost_of_kind(profile, forward, RANGE_MODULE);
    bool is_backward = module != NO_ROW;
    if (!is_backward && has_modules)
        module = innermost_of_kind(profile, place, RANGE_MODULE);
    uint32_t node = module == NO_ROW ? 0 : map_get(&tree->of_range, module);
    struct module_total *total = tree->nodes.items[node].total;
    int64_t time = work_duration(profile, work);
    add_to(&total->launches, work_repeats(profile, work));
    add_to(&total->kernel, time);
    add_to(&total->self_kernel, time);
    add_to(&total->backward, is_backward ? time : 0);
}

void reduce_modules(const struct selection *selection, struct aggregate *aggregate) {
    struct module_tree tree = {selection->profile, aggregate};
    grow_tree(&tree, selection);
    FOR_EACH_SELECTED(row, selection)
        if (tree.profile->work.kind[row] == WORK_KERNEL)
            add_kernel(&tree, row);
    for (size_t i = tree.nodes.count; i-- > 1;) {
        const struct node *node = &tree.nodes.items[i];
        struct module_total *outer = tree.nodes.items[node->parent].total;
        if (node->parent != 0) {
            add_to(&outer->launches, node->total->launches);
            add_to(&outer->kernel, node->total->kernel);
            add_to(&outer->backward, node->total->backward);
        }
        if (filter_picks_work(selection->filter) && node->total->launches == 0)
            node->total->calls = 0;
    }
    if (tree.nodes.count == 1)
        group_at(aggregate, note, "ops",
                 "This capture names no modules. Record them with torch.profiler and "
                 "with_stack=True.");
    vec_free(&tree.nodes);
    map_free(&tree.children);
    map_free(&tree.of_range);
}

struct listing {
    VEC(struct module_total *) totals; // by falling kernel time
    struct string_pool paths;
    uint32_t *first_child, *next_sibling; // positions plus one; a path's id indexes `first_child`
    int64_t total;
    struct table *table;
};

static void list_children(struct listing *listing, string_id parent, int64_t depth) {
    enum { BAR_WIDTH = 12 };
    struct table *table = listing->table;
    for (uint32_t at = listing->first_child[parent]; at; at = listing->next_sibling[at - 1]) {
        const struct module_total *total = listing->totals.items[at - 1];
        const char *path = total->path;
        double share = percent_of(total->kernel, listing->total);
        table_text(table, path);
        table_text(table, total->name);
        table_int(table, depth);
        table_text(table, path ? total->name : "(no module)");
        table_int(table, total->kernel);
        table_real(table, share);
        table_int(table, total->launches);
        table_int(table, total->self_kernel);
        table_int(table, total->backward ? total->backward : UNKNOWN);
        bool was_called = path && total->calls > 0; // not so if a graph only replays its kernels
        table_int(table, was_called ? total->calls : UNKNOWN);
        table_int(table, was_called ? total->cpu : UNKNOWN);
        table_bar(table, share, BAR_WIDTH);
        if (path)
            list_children(listing, pool_find(&listing->paths, path, strlen(path)), depth + 1);
    }
}

void conclude_modules(struct aggregate *aggregate, size_t most, struct result *result) {
    static const struct column columns[] = {
        {"module", COLUMN_TEXT, DATA_ONLY},
        {"name", COLUMN_TEXT, DATA_ONLY},
        {"depth", COLUMN_ID, INDENTS},
        {"label", COLUMN_TEXT, TEXT_ONLY | PLAIN, "module"},
        {"inclusive_kernel_ns", COLUMN_NS, 0, "kernel time"},
        {"share_pct", COLUMN_PERCENT},
        {"inclusive_launches", COLUMN_COUNT, 0, "launches"},
        {"self_kernel_ns", COLUMN_NS, OPTIONAL, "self"},
        {"backward_ns", COLUMN_NS, OPTIONAL | SPARSE},
        {"calls", COLUMN_COUNT, OPTIONAL | SPARSE},
        {"cpu_ns", COLUMN_NS, OPTIONAL | SPARSE, "CPU"},
        {"bar", COLUMN_TEXT, TEXT_ONLY | OPTIONAL | NEVER_CUT, ""},
    };
    module_total_list all = sorted_groups(aggregate, module_total);
    rank_groups(all, kernel); // on a tie a parent comes first, so any cut leaves a tree
    struct listing listing = {.first_child = NEW(uint32_t, 2 * all.count + 1),
                              .next_sibling = NEW(uint32_t, all.count),
                              .table = result_table(result, "modules", NULL, columns)};
    listing.table->text_limit = 0;
    FOR_EACH_GROUP(total, all) {
        add_to(&listing.total, total->self_kernel);
        if (!total->calls && !total->launches)
            continue;
        if (most && listing.totals.count == most)
            listing.table->omitted_rows++;
        else
            vec_push(&listing.totals, total);
    }
    for (size_t i = listing.totals.count; i-- > 0;) {
        const char *path = listing.totals.items[i]->path,
                   *outer = listing.totals.items[i]->parent_path;
        string_id parent = outer ? pool_intern(&listing.paths, outer, strlen(outer)) : NO_STRING;
        if (path)
            pool_intern(&listing.paths, path, strlen(path));
        listing.next_sibling[i] = listing.first_child[parent];
        listing.first_child[parent] = (uint32_t)i + 1;
    }
    if (listing.totals.count > 0)
        list_children(&listing, NO_STRING, 0);
    vec_free(&listing.totals);
    pool_free(&listing.paths);
    free(listing.first_child);
    free(listing.next_sibling);
}
