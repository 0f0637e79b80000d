// Questions about 32 bytes at once, each answered with a bit per byte.
// Every function takes the instruction set as a constant, so that a caller which is compiled once
// per set (see json_scan.h) keeps only its own branch.
#pragma once

#include "base/common.h"

#if defined(__x86_64__)
#include <immintrin.h>
#define TARGET_AVX2 __attribute__((target("avx2,bmi,bmi2")))
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

enum { VECTOR_BYTES = 32 };

// ISA_BASELINE is SSE2 or NEON, which every x86-64 or arm64 processor has.
enum isa { ISA_SCALAR, ISA_BASELINE, ISA_AVX2 };

// The best that this processor has, unless GPUSCOPE_SIMD is "scalar" or "baseline".
enum isa best_isa(void);

#if defined(__x86_64__)
TARGET_AVX2 static inline uint32_t avx2_equal(const char *a, const char *b) {
    return _mm256_movemask_epi8(_mm256_cmpeq_epi8(_mm256_loadu_si256((const void *)a),
                                                  _mm256_loadu_si256((const void *)b)));
}

TARGET_AVX2 static inline uint32_t avx2_is(const char *bytes, char value) {
    return _mm256_movemask_epi8(
        _mm256_cmpeq_epi8(_mm256_loadu_si256((const void *)bytes), _mm256_set1_epi8(value)));
}

TARGET_AVX2 static inline uint32_t avx2_below(const char *bytes, char limit) {
    return _mm256_movemask_epi8(
        _mm256_cmpgt_epi8(_mm256_set1_epi8(limit), _mm256_loadu_si256((const void *)bytes)));
}

#define LOAD_HALF(bytes) _mm_loadu_si128((const void *)(bytes))
#define REPEAT_BYTE _mm_set1_epi8
#define HALF_EQUAL _mm_cmpeq_epi8
#define HALF_BELOW _mm_cmplt_epi8

ALWAYS_INLINE uint32_t join_halves(__m128i low, __m128i high) {
    return (uint32_t)_mm_movemask_epi8(low) | (uint32_t)_mm_movemask_epi8(high) << 16;
}
#define WITH_AVX2(isa, answer)                                                                     \
    if ((isa) == ISA_AVX2)                                                                         \
    return answer
#elif defined(__aarch64__)
#define LOAD_HALF(bytes) vld1q_s8((const int8_t *)(bytes))
#define REPEAT_BYTE vdupq_n_s8
#define HALF_EQUAL vceqq_s8
#define HALF_BELOW vcltq_s8

// NEON has no move-mask: each lane keeps its own bit, and pairwise sums gather them.
ALWAYS_INLINE uint32_t join_halves(uint8x16_t low, uint8x16_t high) {
    const uint8x16_t bits = vreinterpretq_u8_u64(vdupq_n_u64(0x8040201008040201U));
    uint8x16_t sums = vpaddq_u8(vandq_u8(low, bits), vandq_u8(high, bits));
    sums = vpaddq_u8(sums, sums);
    return vgetq_lane_u32(vreinterpretq_u32_u8(vpaddq_u8(sums, sums)), 0);
}
#endif

#ifndef WITH_AVX2
#define WITH_AVX2(isa, answer) (void)(isa)
#endif
#ifdef LOAD_HALF
#define WITH_BASELINE(isa, compare, bytes, low, high)                                              \
    if ((isa) == ISA_BASELINE)                                                                     \
    return join_halves(compare(LOAD_HALF(bytes), low), compare(LOAD_HALF((bytes) + 16), high))
#else
#define WITH_BASELINE(isa, compare, bytes, low, high) (void)(isa)
#endif

ALWAYS_INLINE uint32_t bytes_equal(enum isa isa, const char *a, const char *b) {
    WITH_AVX2(isa, avx2_equal(a, b));
    WITH_BASELINE(isa, HALF_EQUAL, a, LOAD_HALF(b), LOAD_HALF(b + 16));
    uint32_t mask = 0;
    for (int i = 0; i < VECTOR_BYTES; i++)
        mask |= (uint32_t)(a[i] == b[i]) << i;
    return mask;
}

ALWAYS_INLINE uint32_t bytes_are(enum isa isa, const char *bytes, char value) {
    WITH_AVX2(isa, avx2_is(bytes, value));
    WITH_BASELINE(isa, HALF_EQUAL, bytes, REPEAT_BYTE(value), REPEAT_BYTE(value));
    uint32_t mask = 0;
    for (int i = 0; i < VECTOR_BYTES; i++)
        mask |= (uint32_t)(bytes[i] == value) << i;
    return mask;
}

// Bytes count as signed, so those past ASCII are below any limit.
ALWAYS_INLINE uint32_t bytes_below(enum isa isa, const char *bytes, char limit) {
    WITH_AVX2(isa, avx2_below(bytes, limit));
    WITH_BASELINE(isa, HALF_BELOW, bytes, REPEAT_BYTE(limit), REPEAT_BYTE(limit));
    uint32_t mask = 0;
    for (int i = 0; i < VECTOR_BYTES; i++)
        mask |= (uint32_t)((int8_t)bytes[i] < (int8_t)limit) << i;
    return mask;
}
