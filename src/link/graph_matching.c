// Which launch each kernel of a replay was.
#include "base/sort.h"
#include "link/alignment.h"
#include "link/graph_sources.h"

static struct strand strand_of(const struct launch_record *records, size_t index, size_t count) {
    return (struct strand){&records->kernel, sizeof *records, (ptrdiff_t)index, (ptrdiff_t)count};
}

size_t match_around(const struct graph_sources *sources, const struct stretch *stretch,
                    const launch_records *nodes, size_t node, size_t launch, row_id *matches) {
    size_t matched = align_around(strand_of(nodes->items, node, nodes->count),
                                  strand_of(sources->order.kernels.items + stretch->first,
                                            launch - stretch->first, stretch->end - stretch->first),
                                  matches);
    for (size_t i = 0; i < nodes->count; i++)
        matches[i] += matches[i] == NO_ROW ? 0 : stretch->first;
    return matched;
}

row_id *order_by_kernel(const struct launch_record *records, size_t count) {
    OWNED int64_t *kernels = allocate(count, sizeof *kernels);
    for (size_t i = 0; i < count; i++)
        kernels[i] = records[i].kernel;
    return order_descending(count, kernels);
}

// Branches of a graph run in any order, but each kernel's launches keep theirs.
static bool match_by_turn(const struct launch_record *launches, uint32_t first,
                          const launch_records *nodes, row_id *matches) {
    OWNED row_id *node_order = order_by_kernel(nodes->items, nodes->count);
    OWNED row_id *launch_order = order_by_kernel(launches + first, nodes->count);
    for (size_t i = 0; i < nodes->count; i++) {
        matches[node_order[i]] = first + launch_order[i];
        if (nodes->items[node_order[i]].kernel != launches[first + launch_order[i]].kernel)
            return false;
    }
    return true;
}

// Without a kernel's name on the call, only its operator can speak against a match.
static bool could_launch(const char *op, const struct profile *profile, row_id work) {
    static const char *const products[] = {"mm",        "mv",  "dot",  "linear", "matmul", "conv",
                                           "attention", "rnn", "lstm", "gru",    "cdist",  NULL};
    row_id kernel = profile->work.kernel[work];
    enum family family = profile->kernels.family[kernel];
    if (op && starts_with(op, "triton_"))
        return starts_with(text_of(profile, profile->kernels.name[kernel]), op);
    if (!op || !starts_with(op, "aten::"))
        return true;
    if (family == FAMILY_GEMM || family == FAMILY_ATTENTION || family == FAMILY_CONVOLUTION)
        return holds_any(op, products);
    return family != FAMILY_COMMUNICATION &&
           !(holds_any(op, products) &&
             (family == FAMILY_NORMALIZATION || family == FAMILY_SOFTMAX));
}

// By node: whether it ran beside a kernel of another stream, and so perhaps out of order.
static bool *find_branches(const struct work *work, const launch_records *nodes) {
    bool *is_branch = NEW(bool, nodes->count);
    for (size_t i = 1, latest = 0; i < nodes->count; i++) {
        row_id row = nodes->items[i].row, other = nodes->items[latest].row;
        if (work->start[row] < work->end[other] && work->stream[row] != work->stream[other])
            is_branch[i] = is_branch[latest] = true;
        latest = work->end[row] > work->end[other] ? i : latest;
    }
    return is_branch;
}

// CUDA's calls name no kernel, so the Nth launch is the Nth kernel. Between two waits for a stream
// that holds only if nothing ran side by side there.
static size_t match_by_position(const struct graph_sources *sources, const struct stretch *stretch,
                                const struct profile *profile, const launch_records *nodes,
                                row_id *matches) {
    const struct profile *source = sources->profile;
    const struct launch_record *launches = sources->order.kernels.items + stretch->first;
    OWNED bool *is_branch = find_branches(&profile->work, nodes);
    size_t matched = 0;
    for (size_t first = 0, end = 0; first < nodes->count; first = end) {
        size_t doubts = 0, branches = 0;
        for (; end < nodes->count && launches[end].waits == launches[first].waits; end++) {
            bool fits = could_launch(range_name(source, source->calls.op[launches[end].row]),
                                     profile, nodes->items[end].row);
            matches[end] = fits ? stretch->first + (row_id)end : NO_ROW;
            doubts += !fits;
            branches += is_branch[end] && launches[end].waits > 0;
        }
        if (branches > 0 || doubts * 20 > end - first)
            memset(matches + first, 0xFF, (end - first) * sizeof *matches);
        else
            matched += end - first - doubts;
    }
    return matched;
}

size_t match_capture(const struct graph_sources *sources, const struct stretch *stretch,
                     const struct profile *profile, const launch_records *nodes, row_id *matches) {
    size_t length = stretch->end - stretch->first;
    if (!stretch->is_named)
        return length == nodes->count ? match_by_position(sources, stretch, profile, nodes, matches)
                                      : 0;
    if (length == nodes->count &&
        match_by_turn(sources->order.kernels.items, stretch->first, nodes, matches))
        return length;
    bool is_alike = length * 4 >= nodes->count * 3 && nodes->count * 4 >= length * 3;
    return is_alike ? match_around(sources, stretch, nodes, 0, stretch->first, matches) : 0;
}
