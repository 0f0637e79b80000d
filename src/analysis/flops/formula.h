// What an operator must compute and move, given its arguments.
#pragma once

#include "analysis/flops/arguments.h"

enum op_kind {
    OP_ELEMENTWISE,
    OP_REDUCTION,
    OP_NORMALIZATION,
    OP_DECLARED, // the program stated the figures itself
    OP_MATMUL,
    OP_ATTENTION,
    OP_CONVOLUTION,
};

// Whether arithmetic, and not only traffic, is counted by a formula.
static inline bool is_product(enum op_kind kind) {
    return kind >= OP_MATMUL;
}

// NAN where unknown. Bytes are the least possible: each input read once, the output written once.
struct cost {
    double flops, bytes;
    enum precision precision;
    bool flops_at_most, bytes_at_most; // upper bounds: the trace does not tell what was left out
    bool is_from_batch;                // so calls with the same arguments differ in it
};

struct formula {
    const char *op; // a shell pattern, without "aten::"
    enum op_kind kind;
    // False if the arguments do not fit, or one that matters was not recorded.
    bool (*apply)(const struct formula *formula, const struct arguments *arguments,
                  struct cost *cost);
    int first;  // the position of the first operand
    int detail; // each `apply` says what it means
    unsigned flags;
    // Optional, for old traces that record no scalars: the same from the shapes of a neighbour.
    bool (*infer)(const struct arguments *arguments, const struct arguments *neighbour,
                  struct cost *cost);
    enum { NEXT_OPERATOR, OUTER_OPERATOR } neighbour;
};

// Each ends with a zeroed one.
extern const struct formula product_formulas[], attention_formulas[], convolution_formulas[],
    traffic_formulas[];
// For the operators of inference engines and their libraries, named without their namespace.
extern const struct formula engine_product_formulas[], engine_attention_formulas[],
    engine_traffic_formulas[];

// NULL if the operator has none. An in-place form, such as add_, has that of the plain one.
const struct formula *find_formula(const char *op);
const char *op_kind_name(enum op_kind kind);
