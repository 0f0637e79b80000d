// What an API call does, from its name. Linking never depends on this: it goes by correlation id.
#include "link/link.h"

// The first word that a name holds, in any letter case, decides.
static const struct {
    const char *word;
    enum call_kind kind;
} rules[] = {
    {"BeginCapture", CALL_BEGIN_CAPTURE},
    {"EndCapture", CALL_END_CAPTURE},
    {"GraphLaunch", CALL_GRAPH_LAUNCH},
    {"Graph", CALL_OTHER},
    {"HostFunc", CALL_OTHER},
    {"Occupancy", CALL_OTHER},
    {"LaunchKernel", CALL_LAUNCH},
    {"LaunchCooperativeKernel", CALL_LAUNCH},
    {"LaunchByPtr", CALL_LAUNCH},
    {"KernelLaunch", CALL_LAUNCH},
    {"NDRangeKernel", CALL_LAUNCH},
    {"DeviceSynchronize", CALL_SYNC_DEVICE},
    {"CtxSynchronize", CALL_SYNC_DEVICE},
    {"ThreadSynchronize", CALL_SYNC_DEVICE},
    {"StreamSynchronize", CALL_SYNC_STREAM},
    {"QueueSynchronize", CALL_SYNC_STREAM},
    {"QueueFinish", CALL_SYNC_STREAM},
    {"clFinish", CALL_SYNC_STREAM},
    {"EventSynchronize", CALL_SYNC_EVENT},
    {"HostSynchronize", CALL_SYNC_EVENT},
    {"clWaitForEvents", CALL_SYNC_EVENT},
    {"EventRecord", CALL_EVENT_RECORD},
    {"EventQuery", CALL_POLL},
    {"StreamQuery", CALL_POLL},
    {"StreamWaitEvent", CALL_STREAM_WAIT},
    {"Memset", CALL_MEMSET},
    {"MemoryFill", CALL_MEMSET},
    {"USMFill", CALL_MEMSET},
    {"EnqueueFill", CALL_MEMSET},
    {"USMMemcpy", CALL_COPY_ASYNC},
    {"MemoryCopy", CALL_COPY_ASYNC},
    {"EnqueueCopy", CALL_COPY_ASYNC},
    {"EnqueueRead", CALL_COPY_ASYNC},
    {"EnqueueWrite", CALL_COPY_ASYNC},
    {"Memcpy", CALL_COPY_BLOCKING},
    {"Free", CALL_FREE},
    {"Alloc", CALL_ALLOCATE},
};

static enum call_kind kind_of_name(const char *name) {
    for (size_t i = 0; name && i < COUNT_OF(rules); i++) {
        if (!strcasestr(name, rules[i].word))
            continue;
        bool is_async = rules[i].kind == CALL_COPY_BLOCKING && strstr(name, "Async");
        return is_async ? CALL_COPY_ASYNC : rules[i].kind;
    }
    return CALL_OTHER;
}

// A kind that the reader set stands.
void classify_calls(struct profile *profile) {
    struct calls *calls = &profile->calls;
    OWNED uint8_t *kind_plus_one = NEW(uint8_t, pool_id_limit(&profile->strings));
    int capturing = 0;
    for (row_id row = 0; row < calls->count; row++) {
        string_id name = calls->name[row];
        if (!kind_plus_one[name])
            kind_plus_one[name] = kind_of_name(text_of(profile, name)) + 1;
        enum call_kind kind = calls->kind[row] ? calls->kind[row] : kind_plus_one[name] - 1;
        if (row > 0 && calls->thread[row] != calls->thread[row - 1])
            capturing = 0;
        capturing += (kind == CALL_BEGIN_CAPTURE) - (kind == CALL_END_CAPTURE && capturing > 0);
        bool launches = kind == CALL_LAUNCH || kind == CALL_GRAPH_LAUNCH;
        calls->kind[row] = capturing && launches ? CALL_CAPTURED : kind;
    }
}
