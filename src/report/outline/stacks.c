// Kernel time as a tree, for a flame graph. Backward kernels count in their forward module.
#include "analysis/aggregate/event_cells.h"
#include "base/map.h"
#include "base/sort.h"
#include "report/outline/outline.h"

enum { DEEPEST = 32, MOST_NODES = 8000 };

struct branch {
    uint32_t parent;
    string_id name;
    const char *kind;
    int64_t time, launches;
};

struct tree {
    const struct selection *selection;
    enum range_kind scope;    // modules, or else regions
    VEC(struct branch) nodes; // parents first; node 0 is the root
    struct map children;      // by parent and name
};

static uint32_t child_of(struct tree *tree, uint32_t parent, string_id name, const char *kind) {
    uint32_t *child = map_at(&tree->children, pair_key(parent, name));
    if (*child == MAP_ABSENT) {
        *child = (uint32_t)tree->nodes.count;
        vec_push(&tree->nodes, (struct branch){parent, name, kind});
    }
    return *child;
}

// The node of the innermost scope that is open at a place, or the root.
static uint32_t scope_at(struct tree *tree, struct place place) {
    const struct profile *profile = tree->selection->profile;
    string_id names[DEEPEST]; // a ring that ends up with the outermost ones
    size_t count = 0;
    FOR_EACH_OPEN_RANGE(range, profile, place)
        if (profile->ranges.kind[range] == tree->scope)
            names[count++ % DEEPEST] = profile->ranges.name[range];
    uint32_t node = 0;
    for (size_t i = 0; i < min_size(count, DEEPEST); i++)
        node = child_of(tree, node, names[(count - 1 - i) % DEEPEST],
                        tree->scope == RANGE_MODULE ? "module" : "region");
    return node;
}

static void add_kernel(struct tree *tree, row_id work) {
    const struct profile *profile = tree->selection->profile;
    struct place place = work_place(profile, work);
    uint32_t node = tree->scope == RANGE_MODULE ? scope_at(tree, forward_place(profile, place)) : 0;
    node = node ? node : scope_at(tree, place);
    row_id op = work_op(profile, work);
    if (op != NO_ROW)
        node = child_of(tree, node, profile->ranges.name[op], "operator");
    bool communicates = work_family(tree->selection, work) == FAMILY_COMMUNICATION;
    node = child_of(tree, node, work_label_id(profile, work),
                    communicates ? "communication" : "compute");
    struct branch *leaf = &tree->nodes.items[node];
    add_to(&leaf->time, work_duration(profile, work));
    add_to(&leaf->launches, work_repeats(profile, work));
}

// The widest first. A parent is at least as wide as its children, so any cut leaves a tree.
static void list_nodes(const struct tree *tree, struct result *result) {
    static const struct column columns[] = {{"parent", COLUMN_ID},
                                            {"name", COLUMN_TEXT},
                                            {"kind", COLUMN_TEXT},
                                            {"kernel_ns", COLUMN_NS},
                                            {"launches", COLUMN_COUNT}};
    enum { LONGEST_NAME = 120 };
    size_t count = tree->nodes.count;
    OWNED int64_t *times = allocate(count, sizeof *times);
    OWNED uint32_t *positions = NEW(uint32_t, count);
    for (size_t i = 0; i < count; i++)
        times[i] = tree->nodes.items[i].time;
    OWNED uint32_t *order = order_descending(count, times);
    struct table *table = result_table(result, "stacks", NULL, columns);
    table->omitted_rows = count - min_size(count, MOST_NODES);
    for (uint32_t i = 0; i < min_size(count, MOST_NODES); i++) {
        const struct branch *node = &tree->nodes.items[order[i]];
        const char *name = text_of(tree->selection->profile, node->name);
        positions[order[i]] = i;
        table_int(table, i == 0 ? UNKNOWN : positions[node->parent]);
        table_format(table, "%.*s", LONGEST_NAME,
                     name     ? name
                     : i == 0 ? "all kernels"
                              : "(unnamed)");
        table_borrowed_text(table, node->kind);
        table_int(table, node->time);
        table_int(table, node->launches);
    }
}

void outline_stacks(const struct selection *selection, struct result *result) {
    const struct profile *profile = selection->profile;
    bool has_modules = profile->ranges.count > 0 &&
                       memchr(profile->ranges.kind, RANGE_MODULE, profile->ranges.count);
    struct tree tree = {selection, has_modules ? RANGE_MODULE : RANGE_REGION};
    vec_push(&tree.nodes, (struct branch){.kind = "step"});
    FOR_EACH_SELECTED(row, selection)
        if (profile->work.kind[row] == WORK_KERNEL)
            add_kernel(&tree, row);
    for (size_t i = tree.nodes.count; i-- > 1;) {
        struct branch *node = &tree.nodes.items[i], *parent = &tree.nodes.items[node->parent];
        add_to(&parent->time, node->time);
        add_to(&parent->launches, node->launches);
    }
    if (tree.nodes.count > 1)
        list_nodes(&tree, result);
    if (!has_modules)
        result_note(result,
                    "This capture names no modules%s. Record them with torch.profiler and "
                    "with_stack=True.",
                    tree.nodes.count > 1 ? ", so the graph shows regions, operators and kernels"
                                         : "");
    vec_free(&tree.nodes);
    map_free(&tree.children);
}
