// The formulas of attention: 2 H (d_qk + d_v) for each query-key pair that the mask leaves visible.
#include "analysis/flops/formula.h"

enum {
    LENGTH_FIRST = 1 << 0, // (batch, length, heads, width), not (batch, heads, length, width)
    BACKWARD = 1 << 1,
    TOP_LEFT = 1 << 2,    // where a causal mask is aligned; else the last query sees the last key
    MASK_TYPE = 1 << 3,   // in place of a flag: 0 none, 1 top left, 2 bottom right
    LATE_WINDOW = 1 << 4, // the window comes a few arguments after the flag
    NOT_RECORDED = -1,
};

// A query sees `left` keys before its own, and `right` after it.
struct mask {
    double left, right;
    bool is_top_left, is_hidden;
};

static bool is_flag(const struct argument *argument) {
    return same_text(argument->value, "True") || same_text(argument->value, "False");
}

static bool is_integer(const struct argument *argument) {
    return argument->value && !argument->value[strspn(argument->value, "-0123456789")];
}

static double window_side(const struct argument *side) {
    return is_integer(side) && argument_integer(side) >= 0 ? (double)argument_integer(side)
                                                           : INFINITY;
}

// `detail` is the position of the causal flag. FlashAttention and its kin move that from release to
// release, but always follow it with the window. An engine's wrapper may record none of this.
static struct mask read_mask(const struct formula *formula, const struct arguments *arguments) {
    const struct argument *at = arguments->at, *flag = NULL;
    struct mask mask = {INFINITY, INFINITY, formula->flags & TOP_LEFT};
    bool has_own_place = formula->flags & (TOP_LEFT | MASK_TYPE | LATE_WINDOW);
    for (int i = 0; !has_own_place && !flag && i + 2 < MOST_ARGUMENTS; i++) {
        if (is_flag(&at[i]) && is_integer(&at[i + 1]) && is_integer(&at[i + 2])) {
            flag = &at[i];
            mask.left = window_side(flag + 1), mask.right = window_side(flag + 2);
        }
    }
    flag = flag || formula->detail == NOT_RECORDED ? flag : &at[formula->detail];
    int64_t causal = flag ? argument_integer(flag) : UNKNOWN;
    if (flag && formula->flags & LATE_WINDOW) {
        const struct argument *window = flag + (formula->flags & BACKWARD ? 4 : 3);
        mask.left = window_side(window), mask.right = window_side(window + 1);
    } else if (flag && formula->flags & MASK_TYPE) {
        mask.left = window_side(flag + 4) > 0 ? window_side(flag + 4) - 1 : INFINITY;
        mask.is_top_left = causal == 1;
    }
    mask.right = causal ? 0 : mask.right;
    mask.is_hidden = causal == UNKNOWN;
    return mask;
}

// Of one head, over all sequences.
struct extent {
    double queries, pairs, keys; // `keys` are those that any query sees
    bool is_at_most;
};

// The area under the diagonal up to `x`, where no row is longer than `keys`.
static double area_to(double x, double keys) {
    return x <= 0 ? 0 : x <= keys ? x * x / 2 : keys * (x - keys / 2);
}

// Areas, and not counts, so that a square causal mask leaves exactly half.
static struct extent equal_sequences(double count, double queries, double keys, struct mask mask) {
    double offset = mask.is_top_left ? 0 : keys - queries, beyond = queries + keys;
    double high = offset + fmin(mask.right, beyond), low = offset - fmin(mask.left, beyond) - 1;
    double pairs = area_to(high + queries, keys) - area_to(high, keys) -
                   area_to(low + queries, keys) + area_to(low, keys);
    return (struct extent){count * queries, count * pairs,
                           count * (fmin(high + queries, keys) - fmax(low + 1, 0))};
}

// A backend may take prefill and decode apart, and a graph's batch is padded.
static bool extent_from_batch(const struct step_batch *batch, double queries, struct mask mask,
                              struct extent *extent) {
    struct batch_sums prefill = batch->prefill, decode = batch->decode;
    double tokens = (double)batch->tokens;
    if (queries == (double)prefill.q && queries != (double)decode.q)
        decode = (struct batch_sums){0};
    else if (queries == (double)decode.q && queries != (double)prefill.q)
        prefill = (struct batch_sums){0};
    else if (queries < tokens || queries > 2 * tokens + 8)
        return false;
    if (prefill.q < 0 || prefill.k < 0 || prefill.qq < 0 || prefill.qk < 0 || decode.q < 0 ||
        decode.k < 0 || decode.qk < 0)
        return false;
    queries = (double)(prefill.q + decode.q);
    double pairs =
        (double)(prefill.qk + decode.qk) - (mask.right == 0 ? (double)prefill.qq / 2 : 0);
    double window = mask.left + mask.right + 1, keys = (double)(prefill.k + decode.k);
    *extent = (struct extent){queries, fmin(pairs, queries * window), fmin(keys, queries * window),
                              mask.is_hidden || isfinite(window)};
    return pairs > 0;
}

// The first list of integers after `argument`, which gives each sequence's start or length.
static const struct argument *offsets_after(const struct arguments *arguments,
                                            const struct argument *argument) {
    while (++argument < arguments->at + MOST_ARGUMENTS)
        if (argument->rank == 1 && argument->type && equals(argument->type->name, "i32"))
            return argument;
    return NULL;
}

// The longest query and key sequences follow the offsets. They tell all only if all are as long.
static bool extent_from_longest(const struct arguments *arguments, const struct argument *offsets,
                                double queries, double stored_keys, struct mask mask,
                                struct extent *extent) {
    const struct argument *longest = offsets, *end = arguments->at + MOST_ARGUMENTS - 1;
    while (longest < end && !longest->value)
        longest++;
    if (longest == end || !is_integer(longest) || !is_integer(longest + 1))
        return false;
    double count = offsets->elements - 1, most_queries = (double)argument_integer(longest);
    double most_keys = (double)argument_integer(longest + 1);
    if (!(most_queries > 0 && most_keys > 0 && count * most_queries >= queries))
        return false;
    bool attends_itself = stored_keys == queries;
    bool are_equal = count * most_queries == queries && count * most_keys == stored_keys;
    double window = mask.left + mask.right + 1;
    if (are_equal || attends_itself)
        *extent = equal_sequences(queries / most_queries, most_queries, most_keys, mask);
    else
        *extent = (struct extent){queries, queries * fmin(most_keys, window),
                                  fmin(fmin(count * most_keys, stored_keys), queries * window)};
    extent->is_at_most = !are_equal;
    return true;
}

// The elements of one token: all of its heads.
static double token_width(const struct argument *tensor) {
    return tensor->size[tensor->rank - 1] * (tensor->rank > 2 ? tensor->size[tensor->rank - 2] : 1);
}

// `ratio` is d_v over d_qk, and `key_bytes` those of one token's keys and values. The backward pass
// has five products to the forward's two, since it computes the scores again.
static void attention_cost(const struct argument *query, double width, double ratio,
                           double key_bytes, struct extent extent, bool backward,
                           struct cost *cost) {
    cost->precision = precision_of(query);
    cost->flops = 2 * extent.pairs * width * (backward ? 3 + 2 * ratio : 1 + ratio);
    cost->bytes = bytes_like(query, extent.queries * width * (1 + ratio)) + extent.keys * key_bytes;
    cost->bytes *= backward ? 2 : 1; // each of the four has a gradient too
    cost->flops_at_most = cost->bytes_at_most = extent.is_at_most;
}

static bool attention(const struct formula *formula, const struct arguments *arguments,
                      struct cost *cost) {
    const struct argument *query = &arguments->at[formula->first], *key = query + 1;
    const struct argument *value = query + 2, *offsets = offsets_after(arguments, value);
    if (query->rank < 2 || query->rank > 4 || key->rank < 2 || value->rank != key->rank ||
        query->elements == 0 || key->elements == 0 ||
        (query->rank > 2 && query->size[query->rank - 1] != key->size[key->rank - 1]))
        return false;
    struct mask mask = read_mask(formula, arguments);
    struct extent extent;
    double ratio = value->size[value->rank - 1] / key->size[key->rank - 1];
    double width = token_width(query), stored_keys = key->elements / token_width(key);
    if (query->rank == 4 && !offsets) {
        int axis = formula->flags & LENGTH_FIRST ? 1 : 2;
        if (key->rank != 4 || mask.is_hidden)
            return false;
        extent = equal_sequences(query->size[0], query->size[axis], key->size[axis], mask);
        width = query->size[3 - axis] * query->size[3];
        stored_keys = query->size[0] * key->size[axis];
    } else {
        // Wider values are latent attention's, where a second query adds to the scores.
        double queries = query->elements / width;
        cost->is_from_batch =
            arguments->batch && extent_from_batch(arguments->batch, queries, mask, &extent);
        if (ratio > 1 || (query->rank == 4 && !(formula->flags & LENGTH_FIRST)) ||
            (!cost->is_from_batch &&
             (!offsets || arguments->is_replayed || mask.is_hidden ||
              !extent_from_longest(arguments, offsets, queries, stored_keys, mask, &extent))))
            return false;
    }
    attention_cost(query, width, ratio, (stored_bytes(key) + stored_bytes(value)) / stored_keys,
                   extent, formula->flags & BACKWARD, cost);
    return true;
}

// (output, ...) with the cache of keys at `detail`: (blocks, heads, ...) with five axes; with four,
// heads and a block's tokens come in either order.
static bool paged_decode(const struct formula *formula, const struct arguments *arguments,
                         struct cost *cost) {
    const struct argument *output = arguments->at, *cache = &arguments->at[formula->detail];
    struct extent extent;
    if (output->rank != 3 || !arguments->batch ||
        !extent_from_batch(arguments->batch, output->size[0],
                           (struct mask){INFINITY, 0, false, true}, &extent))
        return false;
    double heads = cache->rank == 5 || cache->rank == 3 ? cache->size[1]
                   : cache->rank == 4 && fmin(cache->size[1], cache->size[2]) == 1
                       ? cache->size[1] * cache->size[2]
                       : NAN;
    attention_cost(output, token_width(output), 1, bytes_like(cache, 2 * heads * output->size[2]),
                   extent, false, cost);
    return cost->is_from_batch = true;
}

// clang-format off
#define FORWARD(op, causal, flags) {op, OP_ATTENTION, attention, 0, causal, flags}
#define GRADIENTS(op, causal, flags) {op, OP_ATTENTION, attention, 1, causal, BACKWARD | (flags)}

const struct formula attention_formulas[] = {
    FORWARD("_scaled_dot_product_flash_attention", 4, 0),
    FORWARD("_scaled_dot_product_efficient_attention", 6, TOP_LEFT),
    FORWARD("_scaled_dot_product_cudnn_attention", 6, TOP_LEFT),
    FORWARD("_scaled_dot_product_fused_attention_overrideable", 5, TOP_LEFT),
    FORWARD("_flash_attention_forward", 8, LENGTH_FIRST | LATE_WINDOW),
    FORWARD("_efficient_attention_forward", 9, LENGTH_FIRST | MASK_TYPE),
    FORWARD("flash_attn::_flash_attn_forward", 5, LENGTH_FIRST),
    FORWARD("flash_attn::_flash_attn_varlen_forward", 9, LENGTH_FIRST),
    FORWARD("flash_attn_3::*f*w*d", NOT_RECORDED, LENGTH_FIRST),
    FORWARD("_vllm_fa[23]_C::*fwd", NOT_RECORDED, LENGTH_FIRST),
    FORWARD("sgl_kernel::fwd", NOT_RECORDED, LENGTH_FIRST),
    GRADIENTS("_scaled_dot_product_flash_attention_backward", 11, 0),
    GRADIENTS("_scaled_dot_product_efficient_attention_backward", 11, TOP_LEFT),
    GRADIENTS("_scaled_dot_product_cudnn_attention_backward", 14, TOP_LEFT),
    GRADIENTS("_flash_attention_backward", 11, LENGTH_FIRST | LATE_WINDOW),
    GRADIENTS("_efficient_attention_backward", 14, LENGTH_FIRST | MASK_TYPE),
    GRADIENTS("flash_attn::_flash_attn_backward", 11, LENGTH_FIRST),
    GRADIENTS("flash_attn::_flash_attn_varlen_backward", 15, LENGTH_FIRST),
    GRADIENTS("flash_attn_3::*b*w*d", NOT_RECORDED, LENGTH_FIRST),
    {"_C::paged_attention_v1", OP_ATTENTION, paged_decode, 0, 2},
    {"_C::paged_attention_v2", OP_ATTENTION, paged_decode, 0, 5},
    {"_rocm_C::paged_attention", OP_ATTENTION, paged_decode, 0, 5},
    {0},
};

const struct formula engine_attention_formulas[] = {
    FORWARD("*mha*_fwd", NOT_RECORDED, LENGTH_FIRST),
    FORWARD("*mha_batch_prefill", NOT_RECORDED, LENGTH_FIRST),
    FORWARD("*unified_attention*", NOT_RECORDED, LENGTH_FIRST),
    GRADIENTS("*mha*_bwd", NOT_RECORDED, LENGTH_FIRST),
    {"*paged_attention_rocm", OP_ATTENTION, paged_decode, 0, 5},
    {"*paged_attention*", OP_ATTENTION, paged_decode, 0, 3},
    {0},
};
// clang-format on
