#include <math.h>

#include "catalog/peaks.h"
#include "unit.h"

static struct peaks peaks_named(const char *name, int64_t multiprocessors, int64_t bandwidth) {
    return peaks_of((struct gpu_facts){name, NULL, multiprocessors, UNKNOWN, bandwidth},
                    (struct stated_peaks){0});
}

TEST(a_recorded_bandwidth_beats_the_table) {
    assert_true(peaks_named("NVIDIA H100 80GB HBM3", 132, UNKNOWN).bandwidth == 3352e9);
    assert_true(peaks_named("NVIDIA H100", 132, 2446000000000).bandwidth == 2446e9);
}

TEST(a_laptop_has_no_desktop_peak) {
    assert_null(peaks_named("NVIDIA GeForce RTX 4090 Laptop GPU", 76, UNKNOWN).model);
}

TEST(fp4_is_known_only_where_it_exists) {
    assert_true(peaks_named("NVIDIA B200", 148, UNKNOWN).flops[PRECISION_FP4] == 9e15);
    assert_true(isnan(peaks_named("NVIDIA H200", 132, UNKNOWN).flops[PRECISION_FP4]));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_recorded_bandwidth_beats_the_table),
        cmocka_unit_test(a_laptop_has_no_desktop_peak),
        cmocka_unit_test(fp4_is_known_only_where_it_exists),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
