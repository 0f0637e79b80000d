// torch.profiler and Triton's Proton, started inside the user's interpreter by gpuscope_hook.py.
#include "base/file.h"
#include "record/collector.h"
#include "record/framework.h"
#include "record/injection.h"
#include "record/tool_log.h"

static bool suits(const struct recording *recording, struct text *obstacle) {
    (void)obstacle;
    return !recording->is_cuda_source && runs_on_pytorch(recording->program);
}

static bool add_hook(struct launch *launch, struct error *error) {
    OWNED char *hook = unpack_python_hook(error);
    return hook && launch_prepend(launch, "PYTHONPATH", hook, error);
}

static bool prepare_pytorch(const struct recording *recording, const char *folder,
                            struct launch *launch, struct error *error) {
    (void)recording;
    launch_set(launch, "GPUSCOPE_RECORD_PYTORCH=%s", folder);
    if (!getenv("TEARDOWN_CUPTI")) // starting CUPTI a second time can crash a program with graphs
        launch_set(launch, "TEARDOWN_CUPTI=0");
    if (!getenv("KINETO_LOG_LEVEL")) // at any lower level it logs into the program's stderr
        launch_set(launch, "KINETO_LOG_LEVEL=6");
    return add_hook(launch, error);
}

static bool prepare_proton(const struct recording *recording, const char *folder,
                           struct launch *launch, struct error *error) {
    (void)recording;
    launch_set(launch, "GPUSCOPE_RECORD_PROTON=%s", folder);
    return add_hook(launch, error);
}

// The hook leaves messages in files named PID.trouble and PID.remark.
static bool find_message(const char *folder, const char *ending, struct text *message) {
    SCOPED(arena_free) struct arena arena = {0};
    word_list paths = {0};
    struct error ignored;
    size_t count = 0;
    list_folder(folder, &arena, &paths, &ignored);
    VEC_EACH(path, &paths)
        if (ends_with(*path, ending) && count++ == 0)
            read_tool_log(*path, message);
    vec_free(&paths);
    if (count > 1)
        text_format(message, " (and %zu more like it)", count - 1);
    return count > 0;
}

static bool check(const struct recording *recording, const char *folder, struct text *message) {
    (void)recording;
    if (find_message(folder, ".trouble", message))
        return false;
    find_message(folder, ".remark", message);
    return true;
}

const struct collector pytorch_collector = {
    .name = "pytorch",
    .is_exclusive = true,
    .takes = TAKES_STACKS | TAKES_MEMORY | TAKES_STEPS | TAKES_SIGNAL | TAKES_SIZE | TAKES_COUNTERS,
    .suits = suits,
    .prepare = prepare_pytorch,
    .check = check,
    .needs = "it imports torch, uses the GPU if there is one, and heeds PYTHONPATH",
};

const struct collector proton_collector = {
    .name = "proton",
    .is_exclusive = true,
    .takes = TAKES_STACKS | TAKES_SIGNAL | TAKES_COUNTERS,
    .prepare = prepare_proton,
    .check = check,
    .needs = "it imports triton, and heeds PYTHONPATH",
};
