// The formulas of matrix products: plain, grouped, and those of a mixture of experts.
#include "analysis/flops/formula.h"

enum {
    WIDE_OUTPUT = 1 << 0, // 8-bit operands give a wider result
    SUMS_BATCH = 1 << 1,  // the batch's products are added into one matrix
    PACKS_FP4 = 1 << 2,   // a byte of an operand holds two values, whatever its type is called
    NO_BIAS = -1,
};

// `products` are multiply-adds of elements. An element may hold two values, or a complex one.
static void product_cost(const struct formula *formula, const struct arguments *arguments,
                         const struct argument *b, double products, double outputs,
                         struct cost *cost) {
    const struct argument *a = &arguments->at[formula->first];
    bool is_narrow = bytes_like(a, 1) == 1;
    cost->precision = formula->flags & PACKS_FP4 && is_narrow ? PRECISION_FP4 : precision_of(a);
    cost->flops = 2 * products * (cost->precision == PRECISION_FP4 ? 2 : 1) *
                  (a->type && a->type->is_complex ? 4 : 1);
    cost->bytes = stored_bytes(a) + stored_bytes(b);
    if (is_narrow)
        cost->bytes += outputs * (formula->flags & WIDE_OUTPUT ? 4 : 2);
    else
        cost->bytes += bytes_like(a, outputs);
    if (formula->detail != NO_BIAS && arguments->at[formula->detail].elements > 0) {
        cost->flops += outputs;
        cost->bytes += stored_bytes(&arguments->at[formula->detail]);
    }
}

// In all of these, `detail` is the position of the bias. A vector is a matrix of one row or column.
static bool matmul(const struct formula *formula, const struct arguments *arguments,
                   struct cost *cost) {
    const struct argument *a = &arguments->at[formula->first], *b = a + 1;
    if (a->rank < 1 || a->rank > 3 || b->rank < 1 || (b->rank == 3) != (a->rank == 3))
        return false;
    double batch = a->rank == 3 ? a->size[0] : 1, k = a->size[a->rank - 1];
    double m = a->rank > 1 ? a->size[a->rank - 2] : 1, n = b->rank > 1 ? b->size[b->rank - 1] : 1;
    product_cost(formula, arguments, b, batch * m * n * k,
                 m * n * (formula->flags & SUMS_BATCH ? 1 : batch), cost);
    return b->size[b->rank == 3] == k;
}

// (..., K) by weights (N, K), which may come after the first one's scales.
static bool linear(const struct formula *formula, const struct arguments *arguments,
                   struct cost *cost) {
    const struct argument *a = &arguments->at[formula->first];
    for (const struct argument *b = a + 1; a->rank > 1 && a->elements > 0 && b <= a + 2; b++) {
        double k = a->size[a->rank - 1];
        if (b->rank == 2 && b->size[1] == k) {
            product_cost(formula, arguments, b, a->elements * b->size[0],
                         a->elements / k * b->size[0], cost);
            return true;
        }
    }
    return false;
}

// Marlin's weights are packed in tiles, but M, N and K are among its scalars.
static bool marlin(const struct formula *formula, const struct arguments *arguments,
                   struct cost *cost) {
    const struct argument *a = arguments->at, *b = a + 1, *end = a + MOST_ARGUMENTS - 2;
    b += !b->type || !equals(b->type->name, "i32"); // an optional output may come first
    for (const struct argument *m = b; a->rank == 2 && b->rank == 2 && m < end; m++) {
        double n = (double)argument_integer(m + 1);
        if ((double)argument_integer(m) == a->size[0] && n > 0 &&
            (double)argument_integer(m + 2) == a->size[1]) {
            product_cost(formula, arguments, b, a->elements * n, a->size[0] * n, cost);
            return true;
        }
    }
    return false;
}

// A group that gets no row is not read, and the trace does not tell which do.
static double groups_read(double groups, double rows, struct cost *cost) {
    enum { ROWS_THAT_REACH_ALL = 32 };
    cost->bytes_at_most = rows < ROWS_THAT_REACH_ALL * groups;
    return fmin(groups, rows);
}

// An operand with two axes is cut into the groups, so each of its parts meets one matrix.
static bool grouped(const struct formula *formula, const struct arguments *arguments,
                    struct cost *cost) {
    const struct argument *a = arguments->at, *b = a + 1;
    if (a->rank < 2 || a->rank > 3 || b->rank < 2 || b->rank > 3 || b->elements == 0)
        return false;
    if (a->rank == 3 && b->rank == 3)
        return matmul(formula, arguments, cost);
    double m = a->size[a->rank - 2], k = a->size[a->rank - 1], n = b->size[b->rank - 1];
    double results = 1; // where K is what is cut, each group has its own
    for (const struct argument *offsets = b + 1; a->rank + b->rank == 4 && offsets < b + 4;
         offsets++)
        results = offsets->type && equals(offsets->type->name, "i32") ? offsets->elements : results;
    product_cost(formula, arguments, b, m * n * k, m * n * results, cost);
    if (b->rank == 3)
        cost->bytes -= stored_bytes(b) * (1 - groups_read(b->size[0], m, cost) / b->size[0]);
    return b->size[b->rank - 2] == k;
}

// How many of the `values` along an axis one element of the weights holds; 0 if that is no fit.
static double packing(const struct argument *weights, int axis, double values) {
    double ratio = weights->rank == 3 && weights->elements > 0 ? values / weights->size[axis] : 0;
    bool holds_fours = ratio == 2 * bytes_like(weights, 1) &&
                       precision_of(weights) != PRECISION_FP8 && bytes_like(weights, 1) != 2;
    return ratio == 1 || holds_fours ? ratio : 0;
}

// Both weights have the experts first.
static void experts_cost(const struct argument *input, const struct argument *up,
                         const struct argument *down, double packed, double choices,
                         struct cost *cost) {
    double experts = up->size[0], rows = input->size[0] * choices;
    cost->precision = packed == 1 && precision_of(up) ? precision_of(up) : precision_of(input);
    cost->flops = 2 * rows * packed * (up->elements + down->elements) / experts;
    cost->bytes = 2 * stored_bytes(input) + (stored_bytes(up) + stored_bytes(down)) *
                                                groups_read(experts, rows, cost) / experts;
}

// (input, up, down, weights of the chosen experts, ...). Those may be on other GPUs.
static bool fused_experts(const struct formula *formula, const struct arguments *arguments,
                          struct cost *cost) {
    (void)formula;
    const struct argument *input = arguments->at, *up = input + 1, *down = up + 1, *chosen = up + 2;
    double packed = input->rank == 2 ? packing(up, 2, input->size[1]) : 0;
    if (packed == 0 || down->rank != 3 || down->size[0] != up->size[0] || chosen->rank != 2 ||
        chosen->size[0] != input->size[0])
        return false;
    experts_cost(input, up, down, packed, chosen->size[1], cost);
    cost->flops_at_most = true;
    return true;
}

// (input, router's logits). The operators inside tell the rest: one chooses the experts, and two
// look at the weights, as (experts, K, N).
static bool routed_experts(const struct formula *formula, const struct arguments *arguments,
                           struct cost *cost) {
    enum { MOST_INSIDE = 4096 };
    (void)formula;
    const struct profile *profile = arguments->profile;
    const struct ranges *ranges = &profile->ranges;
    const struct argument *input = arguments->at, *logits = input + 1;
    SCOPED(arena_free) struct arena arena = {0};
    struct argument up = {0};
    double choices = 0, packed = 0;
    row_id outer = arguments->range, end = min_size(ranges->count, (size_t)outer + MOST_INSIDE);
    for (row_id row = outer + 1;
         input->rank == 2 && logits->rank == 2 && row < end &&
         ranges->thread[row] == ranges->thread[outer] && ranges->start[row] < ranges->end[outer];
         row++) {
        const char *op = range_name(profile, row) ?: "";
        bool chooses = equals(op, "TopK") || equals(op, "aten::topk");
        struct arguments inner;
        const struct argument *seen = inner.at;
        if ((!chooses && !equals(op, "aten::view")) || rare_at(ranges->inputs, row) == NO_ROW ||
            !parse_arguments(&inner, profile, rare_at(ranges->inputs, row), &arena))
            continue;
        if (chooses) {
            choices = (double)argument_integer(&inner.at[1]);
        } else if (packed == 0) {
            up = *seen;
            packed = up.size[0] > 1 && fmod(logits->size[1], up.size[0]) == 0
                         ? packing(&up, 1, input->size[1])
                         : 0;
        } else if (choices > 0 && seen->size[0] == up.size[0] && seen->size[2] == input->size[1] &&
                   (packing(seen, 1, up.size[2]) == packed ||
                    packing(seen, 1, up.size[2] / 2) == packed)) {
            experts_cost(input, &up, seen, packed, choices, cost);
            cost->flops_at_most = up.size[0] < logits->size[1];
            return true;
        }
    }
    return false;
}

const struct formula product_formulas[] = {
    {"mm", OP_MATMUL, matmul, 0, NO_BIAS},
    {"bmm", OP_MATMUL, matmul, 0, NO_BIAS},
    {"mv", OP_MATMUL, matmul, 0, NO_BIAS},
    {"dot", OP_MATMUL, matmul, 0, NO_BIAS},
    {"addmm", OP_MATMUL, matmul, 1, 0},
    {"_addmm_activation", OP_MATMUL, matmul, 1, 0},
    {"addmv", OP_MATMUL, matmul, 1, 0},
    {"baddbmm", OP_MATMUL, matmul, 1, 0},
    {"addbmm", OP_MATMUL, matmul, 1, 0, SUMS_BATCH},
    {"_scaled_mm", OP_MATMUL, matmul, 0, 4},
    {"_scaled_mm_v2", OP_MATMUL, matmul, 0, NO_BIAS},
    {"_int_mm", OP_MATMUL, matmul, 0, NO_BIAS, WIDE_OUTPUT},
    {"_grouped_mm", OP_MATMUL, grouped, 0, NO_BIAS},
    {"_scaled_grouped_mm", OP_MATMUL, grouped, 0, NO_BIAS},
    {0},
};

const struct formula engine_product_formulas[] = {
    {"cutlass_scaled_mm", OP_MATMUL, matmul, 1, 5},
    {"cutlass_scaled_fp4_mm", OP_MATMUL, linear, 1, NO_BIAS, PACKS_FP4},
    {"fp8*_scaled_mm", OP_MATMUL, matmul, 0, NO_BIAS},
    {"int8_scaled_mm", OP_MATMUL, matmul, 0, NO_BIAS},
    {"*marlin_gemm", OP_MATMUL, marlin, 0, NO_BIAS},
    {"rocm_unquantized_gemm*", OP_MATMUL, linear, 0, 2},
    {"wvSplitK*", OP_MATMUL, linear, 0, NO_BIAS},
    {"LLMM1", OP_MATMUL, linear, 0, NO_BIAS},
    {"*gemm_a4w4*", OP_MATMUL, linear, 0, NO_BIAS, PACKS_FP4},
    {"*gemm_afp4wfp4*", OP_MATMUL, linear, 0, NO_BIAS, PACKS_FP4},
    {"*gemm_a8w8*", OP_MATMUL, linear, 0, NO_BIAS},
    {"*gemm_a16w16*", OP_MATMUL, linear, 0, NO_BIAS},
    {"*w8a8*block*", OP_MATMUL, linear, 0, NO_BIAS},
    {"*fp8_gemm_nt*", OP_MATMUL, linear, 0, NO_BIAS},
    {"deep_gemm_fp8_fp8_bf16_nt", OP_MATMUL, linear, 0, NO_BIAS},
    {"*fused_experts", OP_MATMUL, fused_experts},
    {"*fused_moe", OP_MATMUL, fused_experts},
    {"moe_forward", OP_MATMUL, routed_experts},
    {0},
};
