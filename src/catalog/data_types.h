// The types of tensor elements, however PyTorch, C++ or a counter's name spells them.
#pragma once

#include "base/common.h"

// The kinds of arithmetic for which data sheets give a peak.
enum precision {
    PRECISION_UNKNOWN,
    PRECISION_FP64,
    PRECISION_FP32,
    PRECISION_TF32,
    PRECISION_FP16,
    PRECISION_BF16,
    PRECISION_FP8,
    PRECISION_INT8,
    PRECISION_FP4,
    PRECISION_INT4,
    PRECISION_COUNT,
};

struct data_type {
    const char *name; // bf16
    int bytes;
    enum precision precision;
    const char *spellings[4]; // in C++, without a namespace; ends with NULL
    const char *scalar_type;  // c10::ScalarType's name for it, where that is none of those
    bool is_complex;
};

// NULL for anything that is no tensor's type, such as "Scalar".
const struct data_type *find_data_type(const char *recorded, size_t length);
// Only for collectives: among an operator's inputs, "Int" and "Double" are plain numbers.
const struct data_type *find_scalar_type(const char *name);
// "bf16"; NULL if unknown.
const char *precision_name(enum precision precision);

// "BF16 tensor", from the name of an Nsight Compute counter; "tensor" if that tells no precision.
const char *tensor_pipe_name(const char *counter);
