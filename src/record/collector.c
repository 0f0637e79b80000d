#include "record/collector.h"

#include <unistd.h>

#include "base/file.h"
#include "record/injection.h"
#include "record/window.h"

static const struct collector *const collectors[COLLECTOR_COUNT] = {
    &pytorch_collector, &nsys_collector,   &rocprofv3_collector,
    &cupti_collector,   &proton_collector, &opencl_collector};

bool has_collector(const struct collector_list *list, const struct collector *collector) {
    for (size_t i = 0; i < list->count; i++)
        if (list->items[i] == collector)
            return true;
    return false;
}

static bool mark_named(const char *name, size_t length, bool *is_named, struct error *error) {
    SCOPED(text_free) struct text known = {0};
    for (size_t i = 0; i < COLLECTOR_COUNT; i++) {
        if (strlen(collectors[i]->name) == length && !memcmp(collectors[i]->name, name, length))
            return is_named[i] = true;
        text_format(&known, "%s%s", i ? ", " : "", collectors[i]->name);
    }
    return error_usage(error, "--with knows no collector '%.*s'; it has %s%s", (int)length, name,
                       text_string(&known),
                       starts_with(name, "ncu") ? " (for ncu, use --counters)" : "");
}

bool name_collectors(const char *names, struct collector_list *list, struct error *error) {
    bool is_named[COLLECTOR_COUNT] = {0};
    do {
        size_t length = strcspn(names, ",");
        if (!mark_named(names, length, is_named, error))
            return false;
        names += length;
    } while (*names++ == ',');
    *list = (struct collector_list){0};
    for (size_t i = 0; i < COLLECTOR_COUNT; i++) {
        if (is_named[i] && list->count > 0 && collectors[i]->is_exclusive)
            return error_usage(error, "%s and %s cannot trace one run together; choose one",
                               list->items[0]->name, collectors[i]->name);
        if (is_named[i])
            list->items[list->count++] = collectors[i];
    }
    return true;
}

static unsigned options_given(const struct recording *recording) {
    return (recording->wants_stacks ? TAKES_STACKS : 0) |
           (recording->wants_memory ? TAKES_MEMORY : 0) | (recording->last_step ? TAKES_STEPS : 0) |
           (recording->signal ? TAKES_SIGNAL : 0) | (recording->limit_bytes ? TAKES_SIZE : 0) |
           (recording->wants_counters ? TAKES_COUNTERS : 0);
}

bool check_options(const struct collector_list *list, const struct recording *recording,
                   struct error *error) {
    static const char *const options[] = {"--stacks", "--memory", "--steps", "--signal",
                                          "--max-size"};
    unsigned refused = options_given(recording) & ~list->items[0]->takes;
    if (refused & TAKES_COUNTERS)
        return error_usage(error, "--counters measures CUDA kernels, which %s does not record",
                           list->items[0]->name);
    if (!refused)
        return true;
    int option = __builtin_ctz(refused);
    SCOPED(text_free) struct text able = {0};
    for (size_t i = 0; i < COLLECTOR_COUNT; i++)
        if (collectors[i]->takes >> option & 1)
            text_format(&able, "%s`--with %s`", able.length ? " or " : "", collectors[i]->name);
    return error_usage(error, "%s needs %s", options[option], text_string(&able));
}

// The PyTorch hook and the OpenCL layer do nothing until the program uses their library, so they
// can stand by for a program that we know nothing about.
void choose_collectors(const struct recording *recording, struct collector_list *list,
                       struct text *passed_over) {
    *list = (struct collector_list){{&pytorch_collector}, 1};
    for (size_t i = 0; i < COLLECTOR_COUNT; i++) {
        const struct collector *collector = collectors[i];
        if (collector->suits && !(options_given(recording) & ~collector->takes) &&
            collector->suits(recording, passed_over)) {
            list->items[0] = collector;
            break;
        }
    }
    if (has_opencl_layer())
        list->items[list->count++] = &opencl_collector;
}

// For the code that we put into the program.
static void pass_options(const struct recording *recording, struct launch *launch) {
    OWNED char *window = window_path(recording);
    if (recording->delay_ns > 0)
        launch_set(launch, "GPUSCOPE_RECORD_DELAY_NS=%lld", (long long)recording->delay_ns);
    if (recording->duration_ns != UNKNOWN)
        launch_set(launch, "GPUSCOPE_RECORD_DURATION_NS=%lld", (long long)recording->duration_ns);
    if (recording->signal)
        launch_set(launch, "GPUSCOPE_RECORD_WINDOW=%s", window);
    if (recording->last_step)
        launch_set(launch, "GPUSCOPE_RECORD_STEPS=%lld-%lld", (long long)recording->first_step,
                   (long long)recording->last_step);
    if (recording->limit_bytes)
        launch_set(launch, "GPUSCOPE_RECORD_LIMIT_BYTES=%lld", (long long)recording->limit_bytes);
    if (recording->wants_stacks)
        launch_set(launch, "GPUSCOPE_RECORD_STACKS=1");
    if (recording->wants_memory)
        launch_set(launch, "GPUSCOPE_RECORD_MEMORY=1");
}

bool prepare_collectors(const struct collector_list *list, const struct recording *recording,
                        struct launch *launch, struct error *error) {
    for (size_t i = 0; i < list->count; i++) {
        const struct collector *collector = list->items[i];
        char *folder = arena_format(&launch->arena, "%s/%s", recording->folder, collector->name);
        if (!collector->prepare(recording, folder, launch, error))
            return false;
    }
    if (launch->environment.count > 0)
        pass_options(recording, launch);
    launch_add_all(launch, recording->program);
    return true;
}

bool check_own_logs(const char *folder, struct text *message) {
    SCOPED(arena_free) struct arena arena = {0};
    word_list paths = {0};
    struct error ignored;
    int64_t empty = 0;
    list_folder(folder, &arena, &paths, &ignored);
    VEC_EACH(path, &paths)
        empty += written_bytes(*path) == 0 && unlink(*path) == 0;
    vec_free(&paths);
    if (empty)
        text_format(message, "%lld %s no room for a log, and ran unrecorded", (long long)empty,
                    plural(empty, "process had", "processes had"));
    return true;
}

bool has_gpu_of(const struct gpuscope *gpus, const char *vendor) {
    const struct gpuscope_device *device;
    for (size_t i = 0; (device = gpuscope_get_device(gpus, i)); i++)
        if (equals(device->vendor, vendor))
            return true;
    return false;
}

const char *escape_percent(struct arena *arena, const char *path) {
    SCOPED(text_free) struct text escaped = {0};
    for (; *path; path++)
        text_append(&escaped, *path == '%' ? "%%" : path, *path == '%' ? 2 : 1);
    return arena_string(arena, text_string(&escaped));
}
