#include "read/cuda_events.h"

#include <strings.h>

#include "base/number.h"

enum direction cuda_copy_direction(int64_t copy_kind) {
    // Arrays and unified memory count as the device.
    static const enum direction directions[] = {
        COPY_OTHER, COPY_HTOD, COPY_DTOH, COPY_HTOD, COPY_DTOH, COPY_DTOD, COPY_DTOD,
        COPY_DTOD,  COPY_DTOD, COPY_HTOH, COPY_PTOP, COPY_HTOD, COPY_DTOH, COPY_DTOD};
    return (uint64_t)copy_kind < COUNT_OF(directions) ? directions[copy_kind] : COPY_OTHER;
}

enum sync_kind cuda_sync_kind(int64_t sync_type) {
    return sync_type >= SYNC_EVENT && sync_type <= SYNC_DEVICE ? sync_type : SYNC_OTHER;
}

string_id cuda_call_name(struct profile *profile, string_id recorded) {
    const char *text = text_of(profile, recorded), *suffix = text ? strrchr(text, '_') : NULL;
    int64_t version;
    if (suffix && suffix[1] == 'v' && parse_integer(suffix + 2, &version) && version >= 1000)
        return profile_bytes(profile, text, (size_t)(suffix - text));
    return recorded;
}

// A node's id has its graph's id in the upper half.
void cuda_set_node(struct profile *profile, unsigned parts, row_id work, int64_t node) {
    set_rare(profile, work, graph, work, node > 0 ? node >> 32 : UNKNOWN);
    if (node > 0 && parts & PART_GRAPH_NODES) {
        row_id row = add_row(profile, graph_nodes);
        profile->graph_nodes.work[row] = work;
        profile->graph_nodes.node[row] = node & UINT32_MAX;
    }
}

bool nvtx_is_library_domain(const char *name) {
    static const char *const libraries[] = {
        "CCCL",     "CUB",      "thrust",   "NCCL",  "NVSHMEM",    "MPI",
        "UCX",      "cuBLAS",   "cuBLASLt", "cuDNN", "cuFFT",      "cuSPARSE",
        "cuSOLVER", "cuTENSOR", "libcudf",  "raft",  "myelin-exec"};
    for (size_t i = 0; name && i < COUNT_OF(libraries); i++)
        if (strcasecmp(name, libraries[i]) == 0)
            return true;
    return false;
}

row_id nvtx_process_wide_thread(struct registry *registry, row_id thread) {
    struct threads *threads = &registry->profile->threads;
    row_id row = registry_thread(registry, threads->process[thread], -1);
    threads->tid[row] = UNKNOWN;
    threads->name[row] = profile_string(registry->profile, "start/end ranges");
    threads->is_process_wide[row] = true;
    return row;
}

static int64_t last_end(const struct profile *profile) {
    int64_t last = INT64_MIN;
    for (row_id row = 0; row < profile->work.count; row++)
        last = max_i64(last, profile->work.end[row]);
    for (row_id row = 0; row < profile->calls.count; row++)
        last = max_i64(last, profile->calls.end[row]);
    for (row_id row = 0; row < profile->ranges.count; row++)
        last = max_i64(last, profile->ranges.end[row]);
    return last;
}

void nvtx_close_open_ranges(struct profile *profile, const row_list *open) {
    int64_t last = open->count ? last_end(profile) : 0;
    VEC_EACH(row, open)
        profile->ranges.end[*row] = last;
    profile_loss(profile, LOSS_NOTE, PART_RANGES, "open_ranges", (int64_t)open->count,
                 "%zu NVTX %s still open when the recording stopped, and taken to end with it.",
                 open->count, plural((int64_t)open->count, "range was", "ranges were"));
}
