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
// Words match in any letter case.
static const struct {
    enum family family;
    const char *const *words;
    bool in_whole_name; // a namespace or an argument's type may give it away
} rules[] = {
    {FAMILY_COMMUNICATION, WORDS("nccl", "rccl", "nvshmem"), true},
    {FAMILY_TRANSFER, WORDS("__amd_rocclr_copy", "__amd_rocclr_fill", "MEMORY_COPY_")},
    {FAMILY_ELEMENTWISE, WORDS("triton_poi_")},
    {FAMILY_REDUCTION, WORDS("triton_red_", "triton_per_", "small_reduce")},
    {FAMILY_INDEXING, WORDS("small_gather")}, // these two hold "all_", and are no collectives
    {FAMILY_COMMUNICATION,
     WORDS("all_reduce", "allreduce", "all_gather", "allgather", "reduce_scatter", "reducescatter",
           "all_to_all", "alltoall", "all2all", "cross_device_reduce", "quickreduce", "mscclpp",
           "userbuffers", "moeA2A", "mori::", "_ZN4mori", "deep_ep", "dpsk::ep"),
     true},
    {FAMILY_COPY, WORDS("_and_cache", "store_kvcache", "set_kv_buffer", "set_mla_kv",
                        "AppendPagedKV", "nchwToNhwc", "nhwcToNchw", "nhwcAddPadding")},
    {FAMILY_INDEXING, WORDS("kv_indices")},
    {FAMILY_ELEMENTWISE, WORDS("rotary_emb", "cast_transpose")},
    {FAMILY_ATTENTION,
     WORDS("flash", "fmha", "attention", "attn", "attend_", "sdpa", "mla_", "BatchMLA",
           "PrefillWith", "DecodeWith", "BatchPrefill", "BatchDecode", "MergeState", "merge_state",
           "reduce_segments", "kernel_mha", "mha_fwd", "mha_bwd", "pa_fwd", "pa_decode", "pa_bf16",
           "pa_fp16", "mqa_logits", "_fwd_grouped_kernel_stage", "_fwd_kernel_stage", "gated_delta",
           "fused_recurrent", "chunk_fwd_kernel", "chunk_scaled_dot", "recompute_w_u",
           "prepare_varlen")},
    {FAMILY_CONVOLUTION, WORDS("convol", "conv1d", "conv2d", "conv3d", "conv_", "3dconv", "Conv<",
                               "fprop", "dgrad", "wgrad", "winograd", "scudnn", "implicit_gemm",
                               "igemm_", "im2col", "Im2d2Col", "col2im", "miopenSp3")},
    {FAMILY_GEMM,
     WORDS("gemm", "gemv", "matmul", "mul_mat", "bmm_", "Cijk_", "nvjet", "splitKreduce",
           "wvSplitK", "triton_mm", "triton_bmm", "triton_tem_", "marlin", "machete", "scaled_mm",
           "fused_moe_kernel", "fmoe_", "moe_stage", "moe_wna16", "lora_shrink", "lora_expand")},
    {FAMILY_NORMALIZATION,
     WORDS("layer_norm", "layernorm", "batch_norm", "batchnorm", "rms_norm", "rmsnorm",
           "group_norm", "groupnorm", "instance_norm", "l2_norm", "l2norm", "qk_norm", "qknorm",
           "norm_f32", "ln_fwd", "ln_bwd", "bn_fw", "bn_bw", "RowwiseMoments", "GammaBeta",
           "ComputeInternalGradients", "ComputeFusedParams", "cuComputeGradInput")},
    {FAMILY_SOFTMAX, WORDS("softmax", "soft_max")},
    {FAMILY_LOSS, WORDS("nll_loss", "NLLCriterion", "cross_entropy", "crossentropy", "mse_")},
    {FAMILY_EMBEDDING, WORDS("embedding")},
    {FAMILY_POOLING, WORDS("max_pool", "avg_pool", "average_pool", "pooling")},
    {FAMILY_OPTIMIZER, WORDS("multi_tensor_apply", "adam", "adagrad", "sgd")},
    {FAMILY_RANDOM,
     WORDS("distribution_", "dropout", "philox", "curand", "randperm", "SamplingFrom")},
    {FAMILY_SORT, WORDS("sort", "scan", "topk", "top_k", "RenormProb", "cumsum", "DeviceSelect",
                        "RunLength", "PrefixSum", "moe_align")},
    {FAMILY_FFT, WORDS("fft")},
    {FAMILY_INDEXING, WORDS("index", "indices", "gather", "scatter", "get_rows", "set_rows",
                            "routing", "expandInputRows")},
    {FAMILY_COPY, WORDS("copy", "cpy_", "transpose", "permute", "memcpy", "fillBuffer", "flip",
                        "pad_", "concat_")},
    {FAMILY_REDUCTION, WORDS("reduc", "nrm2", "dot_kernel", "argmax", "cupy_sum", "cupy_max",
                             "moe_sum", "sum_rows", "sum_bitmatrix", "amax_kernel")},
    {FAMILY_ELEMENTWISE,
     WORDS("elementwise", "pointwise", "cupy_", "axpy", "silu", "gelu", "relu", "swiglu",
           "act_and_mul", "gated_act", "activation", "rotary", "rope", "fill", "quant", "cast_",
           "cvt_", "convert_", "unary_", "bin_bcast", "scale_")},
    {FAMILY_INDEXING, WORDS("moe::dev::finalize"), true},
    {FAMILY_CONVOLUTION, WORDS("cudnn"), true},
    {FAMILY_GEMM, WORDS("cublasGemv", "cutlass::gemm"), true},
};

enum family family_of(const char *name, const char *label) {
    for (size_t i = 0; i < COUNT_OF(rules); i++)
        if (holds_any(rules[i].in_whole_name ? name : label, rules[i].words))
            return rules[i].family;
    return FAMILY_OTHER;
}
