#include "catalog/family.h"

#include "base/text.h"

#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

const char *family_name(enum family family) {
    static const char *const names[FAMILY_COUNT] = {
        "other",       "communication", "GEMM",          "attention",     "convolution",
        "elementwise", "reduction",     "normalization", "softmax",       "pooling",
        "embedding",   "indexing",      "copy",          "sort and scan", "optimizer",
        "random",      "loss",          "FFT",           "transfer"};
    return names[family < FAMILY_COUNT ? family : FAMILY_OTHER];
}

// The first rule that matches decides, so the specific stand before the general: an implicit GEMM
// is a convolution, and a generated Triton kernel is named after every operator fused into it.
static const struct {
    enum family family;
    const char *const *words;
} rules[] = {
    {FAMILY_TRANSFER, WORDS("__amd_rocclr_copy", "__amd_rocclr_fill", "MEMORY_COPY_")},
    {FAMILY_ELEMENTWISE, WORDS("triton_poi_")},
    {FAMILY_REDUCTION, WORDS("triton_red_", "triton_per_")},
    {FAMILY_COPY, WORDS("reshape_and_cache", "nchwToNhwc", "nhwcToNchw", "nhwcAddPadding")},
    {FAMILY_ATTENTION, WORDS("flash", "fmha", "attention", "attn", "sdpa", "mla_")},
    {FAMILY_CONVOLUTION, WORDS("convol", "conv1d", "conv2d", "conv3d", "conv_", "3dconv", "Conv<",
                               "fprop", "dgrad", "wgrad", "winograd", "scudnn", "implicit_gemm",
                               "igemm_", "im2col", "col2im", "miopenSp3")},
    {FAMILY_GEMM,
     WORDS("gemm", "gemv", "matmul", "mul_mat", "Cijk_", "nvjet", "splitKreduce", "wvSplitK",
           "triton_mm", "triton_bmm", "triton_tem_", "marlin", "fused_moe_kernel")},
    {FAMILY_NORMALIZATION,
     WORDS("layer_norm", "layernorm", "batch_norm", "batchnorm", "rms_norm", "rmsnorm",
           "group_norm", "groupnorm", "instance_norm", "bn_fw", "bn_bw", "RowwiseMoments",
           "GammaBeta", "ComputeInternalGradients", "ComputeFusedParams", "cuComputeGradInput")},
    {FAMILY_SOFTMAX, WORDS("softmax")},
    {FAMILY_LOSS, WORDS("nll_loss", "NLLCriterion", "cross_entropy", "crossentropy", "mse_")},
    {FAMILY_EMBEDDING, WORDS("embedding")},
    {FAMILY_POOLING, WORDS("max_pool", "avg_pool", "average_pool", "pooling")},
    {FAMILY_OPTIMIZER, WORDS("multi_tensor_apply", "adam", "adagrad", "sgd")},
    {FAMILY_RANDOM, WORDS("distribution_", "dropout", "philox", "curand", "randperm")},
    {FAMILY_SORT, WORDS("sort", "scan", "topk", "cumsum", "DeviceSelect", "RunLength")},
    {FAMILY_FFT, WORDS("fft")},
    {FAMILY_INDEXING, WORDS("index", "indices", "gather", "scatter")},
    {FAMILY_COPY, WORDS("copy", "transpose", "permute", "memcpy", "fillBuffer", "flip", "pad_")},
    {FAMILY_REDUCTION, WORDS("reduc", "nrm2", "dot_kernel", "argmax", "cupy_sum", "cupy_max")},
    {FAMILY_ELEMENTWISE, WORDS("elementwise", "pointwise", "cupy_", "axpy", "silu", "gelu", "relu",
                               "act_and_mul", "rotary", "rope", "fill")},
};

enum family family_of(const char *name, const char *label) {
    if (holds_any(name, WORDS("nccl", "rccl", "cross_device_reduce", "nvshmem", "deep_ep")))
        return FAMILY_COMMUNICATION;
    for (size_t i = 0; i < COUNT_OF(rules); i++)
        if (holds_any(label, rules[i].words))
            return rules[i].family;
    // Some libraries only give themselves away in a namespace or an argument's type.
    if (holds_any(name, WORDS("cudnn")))
        return FAMILY_CONVOLUTION;
    return holds_any(name, WORDS("cublasGemv", "cutlass::gemm")) ? FAMILY_GEMM : FAMILY_OTHER;
}
