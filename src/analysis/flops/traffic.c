// The formulas of operators whose cost is the memory that they move.
#include "analysis/flops/formula.h"

enum { GIVES_BOOL = 1 << 0, QUANTIZES = 1 << 1, ALL = MOST_ARGUMENTS };

static double read_bytes(const struct arguments *arguments, int count) {
    double bytes = 0;
    for (int i = 0; i < count; i++)
        bytes += stored_bytes(&arguments->at[i]);
    return bytes;
}

// The first `detail` arguments are broadcast together; a tensor after them is the output.
static bool elementwise(const struct formula *formula, const struct arguments *arguments,
                        struct cost *cost) {
    const struct argument *end = arguments->at + formula->detail, *widest = arguments->at;
    double sizes[MOST_AXES] = {0}, outputs = 1;
    for (const struct argument *operand = arguments->at; operand < end; operand++) {
        for (int axis = 0; axis < operand->rank; axis++)
            sizes[axis] = fmax(sizes[axis], operand->size[operand->rank - 1 - axis]);
        if (operand->rank > 0 &&
            (widest->rank == 0 || bytes_like(operand, 1) > bytes_like(widest, 1)))
            widest = operand;
    }
    for (int axis = 0; axis < MOST_AXES; axis++)
        outputs *= fmax(sizes[axis], 1);
    cost->bytes = read_bytes(arguments, formula->detail) +
                  (formula->flags & GIVES_BOOL ? outputs : bytes_like(widest, outputs));
    return cost->bytes > 0;
}

// Each of the first `detail` arguments is either read or written.
static bool touches(const struct formula *formula, const struct arguments *arguments,
                    struct cost *cost) {
    cost->bytes = read_bytes(arguments, formula->detail);
    return cost->bytes > 0;
}

// Reads the first `detail` arguments, and writes one tensor like the first.
static bool transforms(const struct formula *formula, const struct arguments *arguments,
                       struct cost *cost) {
    const struct argument *input = arguments->at;
    cost->bytes = read_bytes(arguments, formula->detail) + bytes_like(input, input->elements);
    return cost->bytes > 0;
}

// `detail` is the position of the axes. Without them the output is left out, as it is small.
static bool reduces(const struct formula *formula, const struct arguments *arguments,
                    struct cost *cost) {
    const struct argument *input = arguments->at, *list = &arguments->at[formula->detail];
    int64_t axes[MOST_AXES];
    int count = list->value && *list->value == '[' ? argument_integers(list, axes) : 0;
    double outputs = count ? input->elements : 0;
    for (int i = 0; i < count && outputs > 0; i++)
        if (axes[i] >= -input->rank && axes[i] < input->rank)
            outputs /= input->size[(axes[i] + input->rank) % input->rank];
    cost->bytes = stored_bytes(input) + bytes_like(input, outputs);
    return cost->bytes > 0;
}

// It reads and writes `detail` tensors of the largest size in all. Those that are not among its
// arguments are returned, or written in place.
static bool passes_over(const struct formula *formula, const struct arguments *arguments,
                        struct cost *cost) {
    const struct argument *largest = arguments->at, *end = largest + MOST_ARGUMENTS;
    for (const struct argument *tensor = largest; tensor < end; tensor++)
        largest = tensor->elements > largest->elements ? tensor : largest;
    int missing = formula->detail;
    for (const struct argument *tensor = arguments->at; tensor < end; tensor++)
        missing -= tensor->elements >= largest->elements / 2 && tensor->rank >= largest->rank;
    double elements = missing > 0 ? missing * largest->elements : 0;
    cost->bytes = read_bytes(arguments, ALL) +
                  (formula->flags & QUANTIZES ? elements : bytes_like(largest, elements));
    return cost->bytes > 0;
}

// The result has half the input's width, and may be given first.
static bool gates(const struct formula *formula, const struct arguments *arguments,
                  struct cost *cost) {
    (void)formula;
    cost->bytes = read_bytes(arguments, 2) * (arguments->at[1].rank > 1 ? 1 : 1.5);
    return cost->bytes > 0;
}

// Queries and keys are read and written. The table of angles is only looked into.
static bool rotates(const struct formula *formula, const struct arguments *arguments,
                    struct cost *cost) {
    const struct argument *query = &arguments->at[formula->first], *key = query + 1;
    cost->bytes =
        2 * (stored_bytes(query) + (key->size[0] == query->size[0] ? stored_bytes(key) : 0));
    return query->rank > 1 && cost->bytes > 0;
}

// (keys, values, cache, ...): only the new tokens' part of the cache is written.
static bool caches(const struct formula *formula, const struct arguments *arguments,
                   struct cost *cost) {
    (void)formula;
    const struct argument *at = arguments->at;
    cost->bytes = read_bytes(arguments, 2) + bytes_like(&at[2], at[0].elements + at[1].elements);
    return at[0].size[0] == at[1].size[0] && cost->bytes > 0;
}

// clang-format off
#define UNARY(op) {op, OP_ELEMENTWISE, elementwise, 0, 1}
#define BINARY(op) {op, OP_ELEMENTWISE, elementwise, 0, 2}
#define TERNARY(op) {op, OP_ELEMENTWISE, elementwise, 0, 3}
#define COMPARISON(op) {op, OP_ELEMENTWISE, elementwise, 0, 2, GIVES_BOOL}
#define REDUCTION(op) {op, OP_REDUCTION, reduces, 0, 1}
#define NORMALIZATION(op, operands) {op, OP_NORMALIZATION, transforms, 0, operands}

const struct formula traffic_formulas[] = {
    UNARY("abs"), UNARY("neg"), UNARY("exp"), UNARY("log"), UNARY("log1p"), UNARY("sqrt"),
    UNARY("rsqrt"), UNARY("reciprocal"), UNARY("sin"), UNARY("cos"), UNARY("erf"), UNARY("tanh"),
    UNARY("sigmoid"), UNARY("relu"), UNARY("gelu"), UNARY("silu"), UNARY("mish"), UNARY("elu"),
    UNARY("leaky_relu"), UNARY("hardtanh"), UNARY("hardswish"), UNARY("softplus"), UNARY("sign"),
    UNARY("sgn"), UNARY("floor"), UNARY("ceil"), UNARY("round"), UNARY("clamp"), UNARY("clamp_min"),
    UNARY("clamp_max"), UNARY("threshold"), UNARY("nan_to_num"), UNARY("bitwise_not"),
    UNARY("native_dropout"),
    BINARY("add"), BINARY("sub"), BINARY("rsub"), BINARY("mul"), BINARY("div"), BINARY("pow"),
    BINARY("maximum"), BINARY("minimum"), BINARY("remainder"), BINARY("masked_fill"),
    BINARY("bitwise_and"), BINARY("bitwise_or"), BINARY("threshold_backward"),
    BINARY("gelu_backward"), BINARY("silu_backward"), BINARY("sigmoid_backward"),
    BINARY("tanh_backward"), BINARY("leaky_relu_backward"), BINARY("hardtanh_backward"),
    BINARY("hardswish_backward"), BINARY("native_dropout_backward"),
    TERNARY("where"), TERNARY("addcmul"), TERNARY("addcdiv"), TERNARY("lerp"),
    COMPARISON("eq"), COMPARISON("ne"), COMPARISON("lt"), COMPARISON("le"), COMPARISON("gt"),
    COMPARISON("ge"), COMPARISON("logical_and"), COMPARISON("logical_or"),
    {"copy_", OP_ELEMENTWISE, touches, 0, 2},
    {"fill_", OP_ELEMENTWISE, touches, 0, 1},
    // torch.compile's kernels take their outputs as arguments.
    {"triton_poi_*", OP_ELEMENTWISE, touches, 0, ALL},
    {"triton_red_*", OP_REDUCTION, touches, 0, ALL},
    {"triton_per_*", OP_REDUCTION, touches, 0, ALL},

    REDUCTION("sum"), REDUCTION("mean"), REDUCTION("prod"), REDUCTION("amax"), REDUCTION("amin"),
    REDUCTION("max"), REDUCTION("min"), REDUCTION("argmax"), REDUCTION("argmin"), REDUCTION("all"),
    REDUCTION("any"), REDUCTION("var"), REDUCTION("std"), REDUCTION("var_mean"),
    {"linalg_vector_norm", OP_REDUCTION, reduces, 0, 2},
    {"norm", OP_REDUCTION, reduces, 0, 2},
    {"cumsum", OP_REDUCTION, transforms, 0, 1},

    NORMALIZATION("_softmax", 1), NORMALIZATION("_softmax_backward_data", 2),
    NORMALIZATION("_log_softmax", 1), NORMALIZATION("_log_softmax_backward_data", 2),
    NORMALIZATION("native_layer_norm", ALL), NORMALIZATION("native_layer_norm_backward", ALL),
    NORMALIZATION("native_group_norm", ALL), NORMALIZATION("native_group_norm_backward", ALL),
    NORMALIZATION("native_batch_norm", ALL), NORMALIZATION("native_batch_norm_backward", ALL),
    NORMALIZATION("cudnn_batch_norm", ALL), NORMALIZATION("cudnn_batch_norm_backward", ALL),
    NORMALIZATION("miopen_batch_norm", ALL), NORMALIZATION("miopen_batch_norm_backward", ALL),
    NORMALIZATION("_fused_rms_norm", ALL), NORMALIZATION("_fused_rms_norm_backward", ALL),
    {0},
};

// The first that fits is taken. One that is fused with a look into a table or a cache has none.
const struct formula engine_traffic_formulas[] = {
    {"rotary_embedding", OP_ELEMENTWISE, rotates, 1},
    {"apply_rope_pos_ids_cos_sin_cache", OP_ELEMENTWISE, rotates, 0},
    {"reshape_and_cache*", OP_ELEMENTWISE, caches},
    {"concat_and_cache_mla", OP_ELEMENTWISE, caches},
    {"store_cache", OP_ELEMENTWISE, caches},
    {"*set_kv_buffer*", OP_ELEMENTWISE, caches},
    {"*rope*"}, {"*cache*"}, {"*gemm*"}, {"*moe*quant*"}, {"*dequant*"},
    {"*add*rms*norm*", OP_NORMALIZATION, passes_over, 0, 4},
    {"*rms*norm*add*", OP_NORMALIZATION, passes_over, 0, 4},
    {"*rms*norm*quant*", OP_NORMALIZATION, passes_over, 0, 2, QUANTIZES},
    {"*rms*norm*", OP_NORMALIZATION, passes_over, 0, 2},
    {"*_and_mul*", OP_ELEMENTWISE, gates},
    {"*_quant", OP_ELEMENTWISE, passes_over, 0, 2, QUANTIZES},
    {"*_quant_fp8", OP_ELEMENTWISE, passes_over, 0, 2, QUANTIZES},
    {"*_quant_8bit*", OP_ELEMENTWISE, passes_over, 0, 2, QUANTIZES},
    {"moe_sum*", OP_REDUCTION, touches, 0, 2},
    {"topk_softmax", OP_REDUCTION, touches, 0, ALL},
    {0},
};
// clang-format on
