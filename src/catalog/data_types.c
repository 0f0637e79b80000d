#include "catalog/data_types.h"
#include "base/text.h"

#include <string.h>

static const struct data_type types[] = {
    {"f32", 4, PRECISION_FP32, {"float"}, "Float"},
    {"bf16", 2, PRECISION_BF16, {"BFloat16", "__nv_bfloat16"}},
    {"f16", 2, PRECISION_FP16, {"Half", "__half"}},
    {"f64", 8, PRECISION_FP64, {"double"}, "Double"},
    {"e4m3", 1, PRECISION_FP8, {"Float8_e4m3fn", "Float8_e4m3fnuz"}},
    {"e5m2", 1, PRECISION_FP8, {"Float8_e5m2", "Float8_e5m2fnuz"}},
    {"e8m0", 1, 0, {"Float8_e8m0fnu"}},
    {"e2m1x2", 1, PRECISION_FP4, {"Float4_e2m1fn_x2"}},
    {"i64", 8, 0, {"long int", "long", "__int64"}, "Long"},
    {"i32", 4, 0, {"int"}, "Int"},
    {"i16", 2, 0, {"short int", "short"}, "Short"},
    {"i8", 1, PRECISION_INT8, {"signed char"}, "Char"},
    {"u64", 8, 0, {"UInt64"}},
    {"u32", 4, 0, {"UInt32"}},
    {"u16", 2, 0, {"UInt16"}},
    {"u8", 1, 0, {"unsigned char"}, "Byte"},
    {"bool", 1, 0, {"bool"}, "Bool"},
    {"c32", 4, PRECISION_FP16, {"ComplexHalf", "complex<c10::Half>"}, NULL, true},
    {"c64", 8, PRECISION_FP32, {"complex<float>"}, "ComplexFloat", true},
    {"c128", 16, PRECISION_FP64, {"complex<double>"}, "ComplexDouble", true},
};

const struct data_type *find_data_type(const char *recorded, size_t length) {
    size_t scope = length > 5 && memcmp(recorded, "c10::", 5) == 0 ? 5 : 0;
    for (size_t i = 0; i < COUNT_OF(types); i++)
        for (const char *const *spelling = types[i].spellings; *spelling; spelling++)
            if (equals_bytes(*spelling, recorded + scope, length - scope))
                return &types[i];
    return NULL;
}

const struct data_type *find_scalar_type(const char *name) {
    for (size_t i = 0; name && i < COUNT_OF(types); i++)
        if (same_text(types[i].scalar_type, name))
            return &types[i];
    return name ? find_data_type(name, strlen(name)) : NULL;
}

static const struct {
    const char *name, *in_counter, *pipe;
} precisions[PRECISION_COUNT] = {
    [PRECISION_FP64] = {"fp64", "src_fp64", "FP64 tensor"},
    [PRECISION_FP32] = {"fp32"},
    [PRECISION_TF32] = {"tf32", "src_tf32", "TF32 tensor"},
    [PRECISION_FP16] = {"fp16", "src_fp16", "FP16 tensor"},
    [PRECISION_BF16] = {"bf16", "src_bf16", "BF16 tensor"},
    [PRECISION_FP8] = {"fp8", "fp8", "FP8 tensor"},
    [PRECISION_INT8] = {"int8", "src_int8", "INT8 tensor"},
    [PRECISION_FP4] = {"fp4", "src_fp4", "FP4 tensor"},
    [PRECISION_INT4] = {"int4", "src_int4", "INT4 tensor"},
};

const char *precision_name(enum precision precision) {
    return precisions[precision].name;
}

const char *tensor_pipe_name(const char *counter) {
    for (size_t i = 0; i < PRECISION_COUNT; i++)
        if (precisions[i].in_counter && strstr(counter, precisions[i].in_counter))
            return precisions[i].pipe;
    return "tensor";
}
