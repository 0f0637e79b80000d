// The graph of a whole profile as bytes for the cache, which has checked them when they return.
#include "analysis/causes/builder.h"

static const char entry_name[] = "graph";

struct header {
    uint32_t rows[5]; // of the profile, which may have been loaded with other parts
    uint32_t node_count, edge_count;
    struct assumptions assumed;
};

static struct header header_of(const struct dag *dag) {
    const struct profile *profile = dag->profile;
    return (struct header){{profile->calls.count, profile->ranges.count, profile->steps.count,
                            profile->syncs.count, profile->overheads.count},
                           dag->node_count,
                           dag->edge_count,
                           dag->assumed};
}

// One walk over the arrays serves to measure, to write and to read.
struct walk {
    enum { MEASURE, WRITE, READ } action;
    char *bytes;
    size_t length;
};

// Returns where the array is from now on.
static void *visit(struct walk *walk, void *array, size_t size) {
    size_t place = walk->length;
    walk->length += (size + 7) & ~(size_t)7;
    if (walk->action == WRITE && size > 0)
        memcpy(walk->bytes + place, array, size);
    return walk->action == READ ? walk->bytes + place : array;
}

static void visit_arrays(struct walk *walk, struct dag *dag) {
#define VISIT(array, count) (array) = visit(walk, array, (size_t)(count) * sizeof *(array))
    const struct profile *profile = dag->profile;
    walk->length = sizeof(struct header);
    VISIT(dag->nodes, dag->node_count + 1);
    VISIT(dag->recorded.duration, dag->node_count);
    VISIT(dag->edges, dag->edge_count);
    VISIT(dag->recorded.lag, dag->edge_count);
    VISIT(dag->work_node, profile->work.count);
    VISIT(dag->call_node, profile->calls.count);
    VISIT(dag->step_nodes, profile->steps.count);
    VISIT(dag->sharer, profile->devices.count);
    VISIT(dag->lane_of_thread, profile->threads.count);
    VISIT(dag->lane_nodes, profile->threads.count);
    for (row_id lane = 0; lane < profile->threads.count; lane++)
        VISIT(dag->lane_nodes[lane].items, dag->lane_nodes[lane].count);
    dag->overheads.count = *(size_t *)visit(walk, &dag->overheads.count, sizeof(size_t));
    VISIT(dag->overheads.items, dag->overheads.count);
}

void keep_dag(struct dag *dag) {
    struct walk walk = {MEASURE};
    visit_arrays(&walk, dag);
    OWNED char *bytes = NEW(char, walk.length);
    *(struct header *)bytes = header_of(dag);
    visit_arrays(&(struct walk){WRITE, bytes}, dag);
    dag->selection->cache->keep(dag->profile, entry_name, &(struct text){bytes, walk.length});
}

bool fetch_dag(struct dag *dag, const struct selection *selection) {
    struct text bytes = {0};
    if (!selection->cache->fetch(selection->profile, entry_name, &bytes))
        return false;
    const struct header *kept = (struct header *)bytes.bytes;
    *dag = (struct dag){selection,
                        selection->profile,
                        .is_timeline = true,
                        .node_count = kept->node_count,
                        .edge_count = kept->edge_count,
                        .assumed = kept->assumed,
                        .is_borrowed = true,
                        .cached = bytes.bytes};
    if (memcmp(header_of(dag).rows, kept->rows, sizeof kept->rows) != 0) {
        text_free(&bytes);
        return false;
    }
    visit_arrays(&(struct walk){READ, bytes.bytes}, dag);
    return true;
}
