// A batched product, a softmax and another product, with all the scores in memory between them.
#include "analysis/advice/rule.h"
#include "analysis/flops/arguments.h"
#include "base/sort.h"

enum { MOST_BETWEEN = 6 }; // scaling, masks, casts and dropout, on either side of the softmax
#define REACHED 0.35       // of the peak, by a fused kernel
#define BANDWIDTH_REACHED 0.7

struct attention {
    const row_id *rows; // from the first product to the second
    size_t count;
    int64_t time, products, fused;
    double queries, keys; // 0 without shapes
};

static bool is_batched_product(const struct profile *profile, row_id work) {
    const char *op = range_name(profile, work_op(profile, work));
    row_id config = profile->work.config[work];
    if (op && starts_with(op, "aten::"))
        return strstr(op, "bmm");
    return config != NO_ROW && profile->configs.grid_z[config] > 1;
}

// The product next to a softmax, in a direction along its stream; else SIZE_MAX.
static size_t adjacent_product(const struct advisor *advisor, const row_id *rows, size_t softmax,
                               int direction) {
    const struct work *work = &advisor->profile->work;
    size_t at = softmax + direction;
    for (int seen = 0; seen <= MOST_BETWEEN && at < work->count &&
                       work->stream[rows[at]] == work->stream[rows[softmax]];
         seen++, at += direction) {
        enum family family = work_family(advisor->selection, rows[at]);
        if (advisor->dag->work_node[rows[at]] == NO_NODE)
            break;
        if (family == FAMILY_GEMM)
            return is_batched_product(advisor->profile, rows[at]) ? at : SIZE_MAX;
        if (family != FAMILY_ELEMENTWISE && family != FAMILY_COPY && family != FAMILY_RANDOM &&
            work->kind[rows[at]] == WORK_KERNEL)
            break;
    }
    return SIZE_MAX;
}

// The operands of bmm, or the last two of baddbmm.
static const struct argument *operands_of(struct advisor *advisor, row_id work,
                                          struct arguments *arguments, struct arena *arena) {
    row_id op = work_op(advisor->profile, work),
           inputs = op == NO_ROW ? NO_ROW : rare_at(advisor->profile->ranges.inputs, op);
    if (inputs == NO_ROW || !parse_arguments(arguments, advisor->profile, inputs, arena))
        return NULL;
    const struct argument *first =
        &arguments->at[strstr(range_name(advisor->profile, op), "baddbmm") != NULL];
    return first[0].rank == 3 && first[1].rank == 3 ? first : NULL;
}

// A fused kernel does the same arithmetic, but moves only queries, keys, values and the output.
// Without shapes or peaks, it is taken to last as long as the two products. False if the shapes
// show that the second product does not take the first one's result.
static bool predict_fused(struct advisor *advisor, struct attention *attention) {
    SCOPED(arena_free) struct arena arena = {0};
    struct arguments first, second;
    const struct argument *qk = operands_of(advisor, attention->rows[0], &first, &arena);
    const struct argument *pv =
        operands_of(advisor, attention->rows[attention->count - 1], &second, &arena);
    attention->fused = attention->products;
    if (!qk || !pv)
        return true;
    double batch = qk[0].size[0], queries = attention->queries = qk[0].size[1],
           keys = attention->keys = qk[1].size[2];
    if (pv[0].size[0] != batch || pv[0].size[1] != queries || pv[0].size[2] != keys)
        return false;
    if (!qk[0].type)
        return true;
    struct peaks peaks =
        device_peaks(advisor->profile, work_device(advisor->profile, attention->rows[0]),
                     (struct stated_peaks){0});
    double widths = qk[0].size[2] + pv[1].size[2];
    double compute =
        2 * batch * queries * keys * widths / peaks.flops[qk[0].type->precision] / REACHED;
    double memory =
        batch * (queries + keys) * widths * qk[0].type->bytes / peaks.bandwidth / BANDWIDTH_REACHED;
    // Small ones are bound by latency, and take about as long as one of their products.
    double least = (double)attention->products / 2 * (queries * keys * batch < 1e7);
    if (compute > 0 && memory > 0)
        attention->fused =
            (int64_t)fmin(fmax(fmax(compute, memory) * 1e9, least), (double)attention->products);
    return true;
}

static bool find_around(struct advisor *advisor, const row_id *rows, size_t softmax,
                        struct attention *attention) {
    const struct dag *dag = advisor->dag;
    size_t first = adjacent_product(advisor, rows, softmax, -1),
           last = adjacent_product(advisor, rows, softmax, 1);
    if (first == SIZE_MAX || last == SIZE_MAX ||
        strcasestr(work_label(advisor->profile, rows[softmax]), "backward"))
        return false;
    *attention = (struct attention){rows + first, last - first + 1};
    for (size_t i = first; i <= last; i++) {
        int64_t duration = dag->recorded.duration[dag->work_node[rows[i]]];
        add_to(&attention->time, duration);
        add_to(&attention->products, i == first || i == last ? duration : 0);
    }
    return predict_fused(advisor, attention);
}

bool find_unfused_attention(struct advisor *advisor, struct finding *finding) {
    const struct profile *profile = advisor->profile;
    if (!profile->kernels.count ||
        !memchr(advisor->selection->families, FAMILY_SOFTMAX, profile->kernels.count))
        return false;
    OWNED row_id *rows = order_by_group(profile->work.count, profile->work.stream,
                                        profile->streams.count, NULL, NULL);
    struct attention sum = {0}, longest = {0}, attention;
    for (size_t i = 0; i < profile->work.count; i++) {
        node_id node = advisor->dag->work_node[rows[i]];
        if (work_family(advisor->selection, rows[i]) != FAMILY_SOFTMAX || node == NO_NODE ||
            !advisor->dag->is_selected[node] || !is_in_time(advisor, rows[i]) ||
            !find_around(advisor, rows, i, &attention))
            continue;
        fuse_work(change(advisor), attention.rows, attention.count, attention.fused);
        // The newest kernels reach half as much again, and a causal mask halves the work.
        fuse_work(bold_change(advisor), attention.rows, attention.count, attention.fused / 3);
        sum.count++;
        add_to(&sum.time, attention.time);
        add_to(&sum.products, attention.products);
        add_to(&sum.fused, attention.fused);
        longest = attention.time > longest.time ? attention : longest;
    }
    if (!longest.rows || sum.fused >= sum.time)
        return false;
    // Cautiously, the fused kernel is no faster than the two products were.
    advisor->sureness = sum.fused < sum.products
                            ? (double)(sum.time - sum.products) / (double)(sum.time - sum.fused)
                            : 0.75;
    point_at_window(advisor, finding, longest.rows[0],
                    (struct window){profile->work.start[longest.rows[0]],
                                    profile->work.end[longest.rows[longest.count - 1]]});
    finding->headline = "attention runs as separate kernels, and writes all its scores to memory";
    finding->evidence =
        say(advisor,
            "A product, a softmax and a product%s occur %s, and take %s. Fused, they would take "
            "%s. Only the forward pass is counted.",
            longest.queries > 0 ? say(advisor, ", over up to %.0f × %.0f scores a head,",
                                      longest.queries, longest.keys)
                                : "",
            sum.count == 1 ? "once" : say(advisor, "%s times", show_count((int64_t)sum.count).text),
            show_duration(sum.time).text, show_duration(sum.fused).text);
    finding->place = describe_place(advisor, work_place(profile, longest.rows[0]));
    finding->fix = "Use a fused kernel: F.scaled_dot_product_attention, FlashAttention, or in "
                   "Transformers attn_implementation=\"sdpa\".";
    finding->verb = "launches";
    finding->options = window_options(advisor, finding);
    return true;
}
