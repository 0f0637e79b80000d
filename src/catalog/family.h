// What kind of work a kernel does, as far as its name tells.
#pragma once

enum family {
    FAMILY_OTHER,
    FAMILY_COMMUNICATION,
    FAMILY_GEMM,
    FAMILY_ATTENTION,
    FAMILY_CONVOLUTION,
    FAMILY_ELEMENTWISE,
    FAMILY_REDUCTION,
    FAMILY_NORMALIZATION,
    FAMILY_SOFTMAX,
    FAMILY_POOLING,
    FAMILY_EMBEDDING,
    FAMILY_INDEXING,
    FAMILY_COPY,
    FAMILY_SORT,
    FAMILY_OPTIMIZER,
    FAMILY_RANDOM,
    FAMILY_LOSS,
    FAMILY_FFT,
    FAMILY_TRANSFER, // a copy or a fill that the runtime ran as a kernel
    FAMILY_COUNT,
};

const char *family_name(enum family family);
// `label` is the name without its arguments and incidental types; see kernel_label.
enum family family_of(const char *name, const char *label);
