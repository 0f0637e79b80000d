// The formulas of convolutions. Weights are (outputs, inputs per group, kernel...), with the first
// two exchanged where the convolution is transposed.
#include "analysis/flops/formula.h"

enum { INPUT, WEIGHT, BIAS, STRIDE, PADDING, DILATION, TRANSPOSED, OUTPUT_PADDING, GROUPS };

static bool fit_together(const struct argument *activation, const struct argument *weight) {
    return weight->rank >= 3 && activation->rank == weight->rank && weight->elements > 0;
}

// Each of `positions` meets one slice of the weights: its outputs do, or a transposed one's inputs.
static double products(double positions, const struct argument *weight) {
    return 2 * positions * (weight->elements / weight->size[0]);
}

static void forward_cost(const struct argument *at, double outputs, bool transposed,
                         struct cost *cost) {
    cost->precision = precision_of(&at[INPUT]);
    cost->flops = products(transposed ? at[INPUT].elements : outputs, &at[WEIGHT]) +
                  (at[BIAS].elements > 0 ? outputs : 0);
    cost->bytes = stored_bytes(&at[INPUT]) + stored_bytes(&at[WEIGHT]) + stored_bytes(&at[BIAS]) +
                  bytes_like(&at[INPUT], outputs);
}

// A list of one stands for every axis. NAN if it was not recorded.
static double along(const struct argument *list, int axis) {
    int64_t values[MOST_AXES];
    int count = argument_integers(list, values);
    return count == 1 ? (double)values[0] : axis < count ? (double)values[axis] : NAN;
}

static bool forward(const struct formula *formula, const struct arguments *arguments,
                    struct cost *cost) {
    (void)formula;
    const struct argument *at = arguments->at, *input = &at[INPUT], *weight = &at[WEIGHT];
    int64_t transposed = argument_integer(&at[TRANSPOSED]);
    if (!fit_together(input, weight) || transposed == UNKNOWN)
        return false;
    double outputs =
        input->size[0] * (transposed ? weight->size[1] * along(&at[GROUPS], 0) : weight->size[0]);
    for (int axis = 0; axis < input->rank - 2; axis++) {
        double stride = along(&at[STRIDE], axis), padding = 2 * along(&at[PADDING], axis);
        double reach = along(&at[DILATION], axis) * (weight->size[axis + 2] - 1) + 1;
        double size = input->size[axis + 2];
        if (!(stride >= 1))
            return false;
        size = transposed ? (size - 1) * stride - padding + reach + along(&at[OUTPUT_PADDING], axis)
                          : floor((size + padding - reach) / stride) + 1;
        if (!(size >= 1))
            return false;
        outputs *= size;
    }
    forward_cost(at, outputs, transposed, cost);
    return outputs > 0;
}

// The next operator's first argument is taken as the output, if it can be that.
static bool forward_from_output(const struct arguments *arguments, const struct arguments *next,
                                struct cost *cost) {
    const struct argument *at = arguments->at, *output = &next->at[0];
    if (!fit_together(&at[INPUT], &at[WEIGHT]) || !fit_together(output, &at[WEIGHT]) ||
        output->size[0] != at[INPUT].size[0] || output->size[1] != at[WEIGHT].size[0])
        return false;
    for (int axis = 2; axis < output->rank; axis++)
        if (output->size[axis] > at[INPUT].size[axis])
            return false;
    forward_cost(at, output->elements, false, cost);
    return true;
}

// (gradient, input, weight, ...): the mask says which of the three gradients are wanted.
static bool backward(const struct formula *formula, const struct arguments *arguments,
                     struct cost *cost) {
    enum { IS_TRANSPOSED = 7, MASK = 10 };
    (void)formula;
    const struct argument *gradient = arguments->at, *input = gradient + 1, *weight = gradient + 2;
    int64_t wanted[MOST_AXES], transposed = argument_integer(&arguments->at[IS_TRANSPOSED]);
    if (!fit_together(gradient, weight) || transposed == UNKNOWN ||
        argument_integers(&arguments->at[MASK], wanted) != 3)
        return false;
    int passes = (wanted[0] != 0) + (wanted[1] != 0);
    cost->precision = precision_of(gradient);
    cost->flops = passes * products(transposed ? input->elements : gradient->elements, weight) +
                  (wanted[2] ? gradient->elements : 0);
    cost->bytes = stored_bytes(gradient) + passes * (stored_bytes(input) + stored_bytes(weight));
    return true;
}

// Before convolution_backward, the backend's operator took (input, gradient, weight, ...), and had
// a child for each gradient that was wanted.
static bool one_gradient(const struct arguments *arguments, const struct arguments *outer,
                         struct cost *cost) {
    (void)arguments;
    const struct argument *input = outer->at, *gradient = input + 1, *weight = input + 2;
    if (!fit_together(gradient, weight) || gradient->size[1] != weight->size[0])
        return false;
    cost->precision = precision_of(gradient);
    cost->flops = products(gradient->elements, weight);
    cost->bytes = stored_bytes(input) + stored_bytes(gradient) + stored_bytes(weight);
    return true;
}

const struct formula convolution_formulas[] = {
    {"convolution", OP_CONVOLUTION, forward, .infer = forward_from_output},
    {"cudnn_convolution_backward_*", OP_CONVOLUTION, .infer = one_gradient,
     .neighbour = OUTER_OPERATOR},
    {"convolution_backward", OP_CONVOLUTION, backward},
    {0},
};
