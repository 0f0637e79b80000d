// libgpuscope through its public header alone, with stand-ins for the vendors' libraries.
#include <dlfcn.h>
#include <math.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "gpuscope.h"
#include "unit/unit.h"

#if defined(OF_RELEASE) && defined(GPUSCOPE_MOST_XIDS)
#error "this is not the released header"
#endif

#define MS INT64_C(1000000)
#define START(scope, ...)                                                                          \
    gpuscope_start(scope, &(struct gpuscope_recording_options){                                    \
                              sizeof(struct gpuscope_recording_options), __VA_ARGS__})

static atomic_int *hanging, *sessions;
static atomic_bool *release;

static struct gpuscope *open_with(const char *fault, int64_t timeout_ns) {
    const struct gpuscope_options options = {sizeof options, "/nonexistent", NULL, timeout_ns};
    struct gpuscope *scope;
    while (*sessions) // the last handle may still be closing in the background
        usleep(1000);
    setenv("STANDIN_FAULT", fault, 1);
    *release = false;
    assert_int_equal(gpuscope_open(&options, &scope), GPUSCOPE_OK);
    return scope;
}

static struct gpuscope_summary await_samples(struct gpuscope *scope, int64_t count) {
    struct gpuscope_summary summary = {0};
    while (gpuscope_summarize(scope, 0, &summary, sizeof summary) == 0 && summary.samples < count)
        usleep(1000);
    return summary;
}

TEST(misuse_is_refused) {
    struct gpuscope *scope = open_with("", 0), *other;
    struct gpuscope_summary summary;
    assert_int_equal(gpuscope_open(NULL, NULL), GPUSCOPE_BAD_ARGUMENT);
    assert_int_equal(gpuscope_open(&(struct gpuscope_options){0}, &other), GPUSCOPE_BAD_ARGUMENT);
    assert_int_equal(gpuscope_read(NULL, NULL, 0, 0), GPUSCOPE_BAD_ARGUMENT);
    assert_int_equal(gpuscope_read(scope, NULL, 8, 1), GPUSCOPE_BAD_ARGUMENT);
    assert_int_equal(gpuscope_read_processes(scope, 2, NULL, 0, 0), GPUSCOPE_BAD_ARGUMENT);
    assert_int_equal(gpuscope_summarize(scope, 0, &summary, sizeof summary), GPUSCOPE_WRONG_STATE);
    assert_int_equal(gpuscope_stop(scope), GPUSCOPE_WRONG_STATE);
    assert_int_equal(gpuscope_pop(scope), GPUSCOPE_WRONG_STATE);
    assert_int_equal(gpuscope_push(scope, NULL), GPUSCOPE_BAD_ARGUMENT);
    assert_int_equal(START(scope, .interval_ns = 1), GPUSCOPE_BAD_ARGUMENT);
    assert_int_equal(START(scope, .capacity = SIZE_MAX), GPUSCOPE_NO_RESOURCES);
    assert_int_equal(gpuscope_start(scope, NULL), GPUSCOPE_OK);
    assert_int_equal(gpuscope_start(scope, NULL), GPUSCOPE_WRONG_STATE);
    assert_null(gpuscope_get_device(scope, 2));
    assert_null(gpuscope_get_backend(scope, 3));
    assert_null(gpuscope_verdict_name(-1));
    gpuscope_close(scope);
    gpuscope_close(NULL);
}

TEST(older_and_newer_callers_get_structs_of_their_own_size) {
    struct gpuscope *scope = open_with("", 0);
    struct {
        int64_t time_ns;
        int32_t device, state;
        double util_pct;
    } older[3] = {[2] = {.device = 77}};
    struct {
        struct gpuscope_sample sample;
        char between[1024];
        int64_t added;
    } newer = {.added = 1};
    assert_int_equal(gpuscope_read(scope, (struct gpuscope_sample *)older, sizeof *older, 3), 2);
    assert_true(older[0].util_pct == 93 && older[1].util_pct == 5 && older[2].device == 77);
    assert_int_equal(gpuscope_read(scope, &newer.sample, sizeof newer, 1), 1);
    assert_true(newer.sample.power_w == 312.5 && newer.added == 0);
    gpuscope_close(scope);
}

TEST(a_hanging_call_costs_only_its_own_reading_until_it_returns) {
    struct gpuscope *scope = open_with("nvmlDeviceGetPowerUsage 0 hang", 300 * MS);
    struct gpuscope_sample samples[2];
    for (int round = 0; round < 5; round++) {
        assert_int_equal(gpuscope_read(scope, samples, sizeof *samples, 2), 2);
        assert_true(isnan(samples[0].power_w) && samples[0].state == GPUSCOPE_STATE_STALLED);
        assert_true(samples[0].util_pct == 93 && samples[0].clock_mhz == 1980);
        assert_true(samples[1].power_w == 312.5 && samples[1].state == GPUSCOPE_STATE_OK);
    }
    assert_int_equal(*hanging, 1);
    *release = true;
    for (int round = 0; round < 1000 && samples[0].state != GPUSCOPE_STATE_OK; round++) {
        usleep(10000);
        gpuscope_read(scope, samples, sizeof *samples, 2);
    }
    assert_true(samples[0].power_w == 312.5 && samples[0].state == GPUSCOPE_STATE_OK);
    gpuscope_close(scope);
}

TEST(a_driver_that_hangs_on_opening_is_given_up_on) {
    struct gpuscope *scope = open_with("nvmlInit_v2 0 hang", 10 * MS);
    assert_int_equal(gpuscope_device_count(scope), 0);
    assert_string_equal(gpuscope_get_backend(scope, 0)->problem,
                        "the driver did not answer in time");
    gpuscope_close(scope);
    while (!*hanging)
        usleep(1000);
    *release = true;
}

TEST(the_oldest_samples_give_way_and_the_summary_keeps_all) {
    struct gpuscope *scope = open_with("", 0);
    struct gpuscope_sample samples[8];
    assert_int_equal(START(scope, .interval_ns = 2 * MS, .capacity = 6), GPUSCOPE_OK);
    await_samples(scope, 10);
    gpuscope_stop(scope);
    struct gpuscope_summary summary = await_samples(scope, 10);
    assert_int_equal(summary.dropped_samples, summary.samples - 3);
    assert_true(summary.mean_util_pct == 93 && summary.verdict == GPUSCOPE_VERDICT_BUSY);
    assert_int_equal(gpuscope_fetch_samples(scope, samples, sizeof *samples, 2), 2);
    assert_int_equal(gpuscope_fetch_samples(scope, samples + 2, sizeof *samples, 6), 4);
    for (int i = 0; i < 6; i++)
        assert_true(samples[i].device == i % 2 &&
                    (i < 2 || samples[i].time_ns > samples[i - 2].time_ns));
    assert_int_equal(gpuscope_fetch_samples(scope, samples, sizeof *samples, 8), 0);
    gpuscope_close(scope);
}

static void dawdle(void *scope, const struct gpuscope_sample *const *samples, size_t count) {
    if (count != 2 || samples[1]->device != 1 || gpuscope_stop(scope) != GPUSCOPE_WRONG_STATE)
        abort();
    usleep(25000);
}

TEST(ticks_that_a_slow_callback_costs_are_counted) {
    struct gpuscope *scope = open_with("", 0);
    START(scope, .interval_ns = 10 * MS, .on_samples = dawdle, .context = scope);
    struct gpuscope_summary summary = await_samples(scope, 6);
    assert_true(summary.missed_samples >= 6);
    assert_true(summary.samples + summary.missed_samples <= summary.duration_ns / (10 * MS) + 1);
    gpuscope_close(scope);
}

TEST(ranges_nest_and_long_names_are_cut_at_a_character) {
    struct gpuscope *scope = open_with("", 0);
    struct gpuscope_range ranges[100];
    char name[201] = "";
    for (size_t i = 0; i < 100; i++)
        memcpy(name + 2 * i, "é", sizeof "é");
    gpuscope_push(scope, "unrecorded");
    gpuscope_pop(scope);
    gpuscope_start(scope, NULL);
    gpuscope_push(scope, name);
    for (int depth = 1; depth < 80; depth++)
        gpuscope_push(scope, "inner");
    for (int depth = 0; depth < 80; depth++)
        assert_int_equal(gpuscope_pop(scope), GPUSCOPE_OK);
    assert_int_equal(gpuscope_fetch_ranges(scope, ranges, sizeof *ranges, 100), 64);
    assert_true(ranges[0].depth == 63 && ranges[63].depth == 0 && ranges[0].thread == getpid());
    assert_true(ranges[63].start_ns <= ranges[0].start_ns && ranges[0].end_ns <= ranges[63].end_ns);
    assert_string_equal(ranges[0].name, "inner");
    assert_int_equal(strlen(ranges[63].name), 102);
    gpuscope_close(scope);
}

static void *use_everything(void *scope) {
    struct gpuscope_sample samples[2];
    struct gpuscope_range range;
    struct gpuscope_summary summary;
    bool is_right = true;
    for (int i = 0; i < 40; i++) {
        gpuscope_push(scope, "work");
        START(scope, .interval_ns = MS, .capacity = 16);
        is_right &= gpuscope_read(scope, samples, sizeof *samples, 2) == 2;
        is_right &= samples[0].util_pct == 93 || samples[0].state == GPUSCOPE_STATE_STALLED;
        is_right &= gpuscope_read_processes(scope, 0, NULL, 0, 0) == 71;
        is_right &= gpuscope_pop(scope) == GPUSCOPE_OK;
        gpuscope_fetch_samples(scope, samples, sizeof *samples, 2);
        gpuscope_fetch_ranges(scope, &range, sizeof range, 1);
        gpuscope_summarize(scope, 1, &summary, sizeof summary);
        gpuscope_stop(scope);
    }
    return is_right ? scope : NULL;
}

TEST(threads_may_share_a_handle) {
    struct gpuscope *scope = open_with("", 0);
    pthread_t threads[4];
    for (int i = 0; i < 4; i++)
        pthread_create(&threads[i], NULL, use_everything, scope);
    for (int i = 0; i < 4; i++) {
        void *result;
        pthread_join(threads[i], &result);
        assert_non_null(result);
    }
    gpuscope_close(scope);
}

TEST(a_forked_child_is_refused_and_does_not_hang) {
    struct gpuscope *scope = open_with("", 0);
    struct gpuscope_sample sample;
    START(scope, .interval_ns = MS);
    pid_t child = fork();
    if (child == 0) {
        bool is_refused = gpuscope_read(scope, &sample, sizeof sample, 1) == GPUSCOPE_FORKED &&
                          gpuscope_stop(scope) == GPUSCOPE_FORKED;
        gpuscope_close(scope);
        _exit(!is_refused);
    }
    int status;
    waitpid(child, &status, 0);
    assert_int_equal(status, 0);
    gpuscope_close(scope);
}

// Last, since they stay loaded. They are loaded as Python would: late, and out of the global scope.
TEST(profilers_in_the_process_get_the_ranges_and_the_capture) {
    struct gpuscope *scope = open_with("", 0);
    gpuscope_push(scope, "before");
    void *cuda = dlopen(STANDINS "/cuda/libcuda.so.1", RTLD_NOW);
    void *roctx = dlopen(STANDINS "/roctx/librocprofiler-sdk-roctx.so.1", RTLD_NOW);
    gpuscope_start(scope, NULL);
    gpuscope_push(NULL, "step");
    gpuscope_pop(NULL);
    gpuscope_pop(scope);
    gpuscope_stop(scope);
    START(scope, .leave_profiler = 1);
    gpuscope_close(scope);
    assert_string_equal(dlsym(cuda, "standin_calls"), "start stop ");
    assert_string_equal(dlsym(roctx, "standin_calls"), "resume step pop pause ");
}

int main(void) {
    void *nvml = dlopen(STANDINS "/nvml/libnvidia-ml.so.1", RTLD_NOW);
    hanging = dlsym(nvml, "standin_hanging");
    sessions = dlsym(nvml, "standin_sessions");
    release = dlsym(nvml, "standin_release");
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(misuse_is_refused),
        cmocka_unit_test(older_and_newer_callers_get_structs_of_their_own_size),
        cmocka_unit_test(a_hanging_call_costs_only_its_own_reading_until_it_returns),
        cmocka_unit_test(a_driver_that_hangs_on_opening_is_given_up_on),
        cmocka_unit_test(the_oldest_samples_give_way_and_the_summary_keeps_all),
        cmocka_unit_test(ticks_that_a_slow_callback_costs_are_counted),
        cmocka_unit_test(ranges_nest_and_long_names_are_cut_at_a_character),
        cmocka_unit_test(threads_may_share_a_handle),
        cmocka_unit_test(a_forked_child_is_refused_and_does_not_hang),
        cmocka_unit_test(profilers_in_the_process_get_the_ranges_and_the_capture),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
