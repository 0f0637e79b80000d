// Our own recorder, which the CUDA driver and NVTX load into each process.
#include "base/file.h"
#include "record/collector.h"
#include "record/injection.h"
#include "record/libcupti.h"

static bool suits(const struct recording *recording, struct text *obstacle) {
    (void)obstacle;
    return recording->is_cuda_source || has_gpu_of(recording->gpus, "nvidia");
}

// As when gpuscope itself runs under nsys or ncu.
static const char *other_tool(void) {
    const char *path = getenv("CUDA_INJECTION64_PATH");
    return path && *path && !equals(path_name(path), CUPTI_RECORDER_NAME) ? path : NULL;
}

static bool prepare(const struct recording *recording, const char *folder, struct launch *launch,
                    struct error *error) {
    (void)recording;
    if (other_tool())
        return true;
    OWNED char *recorder = unpack_cupti_recorder(error);
    if (!recorder)
        return false;
    word_list libraries = {0};
    SCOPED(text_free) struct text list = {0};
    find_libcupti(&launch->arena, &libraries);
    VEC_EACH(library, &libraries)
        text_format(&list, "%s%s", list.length ? ":" : "", *library);
    vec_free(&libraries);
    launch_set(launch, "GPUSCOPE_RECORD_CUPTI=%s", folder);
    launch_set(launch, "GPUSCOPE_RECORD_LIBCUPTI=%s",
               getenv("GPUSCOPE_RECORD_LIBCUPTI") ?: text_string(&list));
    launch_set(launch, "CUDA_INJECTION64_PATH=%s", recorder);
    launch_set(launch, "NVTX_INJECTION64_PATH=%s", recorder);
    return true;
}

static bool check(const struct recording *recording, const char *folder, struct text *message) {
    (void)recording;
    if (other_tool())
        text_format(message,
                    "it stood down, since CUDA_INJECTION64_PATH names another profiler, %s",
                    other_tool());
    return check_own_logs(folder, message);
}

const struct collector cupti_collector = {
    .name = "cupti",
    .is_exclusive = true,
    .takes = TAKES_SIGNAL | TAKES_SIZE | TAKES_MEMORY | TAKES_COUNTERS,
    .suits = suits,
    .prepare = prepare,
    .check = check,
    .needs = "it uses CUDA or NVTX",
};
