#include "analysis/flops/formula.h"

#include <fnmatch.h>

static const struct formula *look_up(const struct formula *const *tables, const char *op) {
    for (; *tables; tables++)
        for (const struct formula *formula = *tables; formula->op; formula++)
            if (fnmatch(formula->op, op, 0) == 0)
                return formula;
    return NULL;
}

// What follows the namespace, or NULL if that is no engine's.
static char *engine_operator(char *op) {
    static const char *const namespaces[] = {
        "_C::",    "_C_cache_ops::", "_moe_C::",          "_rocm_C::", "vllm::",      "sglang::",
        "aiter::", "sgl_kernel::",   "sglang_profiler::", "trtllm::",  "flashinfer::"};
    for (size_t i = 0; i < COUNT_OF(namespaces); i++)
        if (starts_with(op, namespaces[i]))
            return op + strlen(namespaces[i]);
    return NULL;
}

const struct formula *find_formula(const char *op) {
    static const struct formula *const general[] = {product_formulas, attention_formulas,
                                                    convolution_formulas, traffic_formulas, NULL};
    static const struct formula *const of_engines[] = {
        engine_product_formulas, engine_attention_formulas, engine_traffic_formulas, NULL};
    // The time of one that also communicates says nothing of its arithmetic.
    static const char *const collectives[] = {"allreduce", "all_reduce", "all_gather",
                                              "reduce_scatter", NULL};
    OWNED char *name = format_string("%s", op + (starts_with(op, "aten::") ? strlen("aten::") : 0));
    const struct formula *formula = look_up(general, name);
    size_t length = strlen(name);
    // SGLang numbers its wrappers.
    while (starts_with(name, "sglang_profiler::") && strchr("0123456789", name[length - 1]))
        name[--length] = '\0';
    if (length > 0 && name[length - 1] == '_')
        name[length - 1] = '\0';
    const char *own = holds_any(name, collectives) ? NULL : engine_operator(name);
    return formula ?: look_up(general, name) ?: own ? look_up(of_engines, own) : NULL;
}

const char *op_kind_name(enum op_kind kind) {
    static const char *const words[] = {"elementwise", "reduction", "normalization", "declared",
                                        "matmul",      "attention", "convolution"};
    return words[kind];
}
