#include "read/kineto/header.h"

#include "read/format.h"
#include "read/spellings.h"

#include "codec/json_mend.h"
#include "codec/json_tree.h"

struct header {
    const struct text *text;
    const struct json *tree; // NULL if the text is invalid
    struct arena arena;
};

const char *find_member(const char *start, const char *end, const char *key) {
    size_t length = strlen(key);
    for (const char *at = start; (at = memmem(at, (size_t)(end - at), key, length)); at += length) {
        if (at == start || at[-1] != '"' || at[length] != '"')
            continue;
        const char *colon = json_skip_space(at + length + 1);
        if (*colon == ':')
            return json_skip_space(colon + 1);
    }
    return NULL;
}

static const struct json *header_member(struct header *header, const char *key) {
    if (header->tree)
        return json_member(header->tree, key);
    struct json_damaged damaged = {header->text->bytes + header->text->length, true};
    const char *value = find_member(header->text->bytes, damaged.end, key);
    SCOPED(text_free) struct text mended = {0};
    enum json_fault fault;
    struct error ignored;
    if (!value || !json_mend(value, &damaged, &mended, &fault))
        return NULL;
    return json_parse(mended.bytes, mended.length, &header->arena, &ignored);
}

static int64_t positive(const struct json *properties, const char *key, const char *other_key) {
    int64_t value = json_integer(json_member(properties, key));
    if (value <= 0 && other_key)
        value = json_integer(json_member(properties, other_key));
    return value > 0 ? value : UNKNOWN;
}

static void describe_device(struct profile *profile, row_id row, const struct json *properties,
                            bool is_rocm) {
    struct devices *devices = &profile->devices;
    const char *name = json_string(json_member(properties, "name"));
    int64_t warp_size = positive(properties, "warpSize", NULL);
    bool is_amd = is_rocm || warp_size == 64 || (name && strstr(name, "AMD"));
    devices->name[row] = profile_string(profile, name && *name ? name : NULL);
    devices->architecture[row] = architecture_of_version(
        profile, json_integer(json_member(properties, "computeMajor")),
        json_integer(json_member(properties, "computeMinor")), is_amd, name);
    devices->warp_size[row] = warp_size;
    devices->multiprocessors[row] = positive(properties, "numSms", "maxComputeUnits");
    devices->max_threads[row] = positive(properties, "maxThreadsPerMultiprocessor", NULL);
    devices->registers[row] = positive(properties, "regsPerMultiprocessor", NULL);
    devices->shared_bytes[row] =
        positive(properties, "sharedMemPerMultiprocessor", "maxSharedMemoryPerMultiProcessor");
    devices->max_block_shared_bytes[row] =
        positive(properties, "sharedMemPerBlockOptin", is_amd ? "sharedMemPerBlock" : NULL);
    devices->memory_bytes[row] = positive(properties, "totalGlobalMem", NULL);
}

static bool are_one_model(const struct json *first) {
    const char *name = json_string(json_member(first, "name"));
    for (const struct json *item = first; name && item; item = item->next) {
        const char *other = json_string(json_member(item, "name"));
        if (!other || !equals(other, name) ||
            positive(item, "numSms", NULL) != positive(first, "numSms", NULL))
            return false;
    }
    return name != NULL;
}

static void read_devices(struct header *header, struct profile *profile) {
    const struct json *list = header_member(header, "deviceProperties");
    bool is_rocm = header_member(header, "hip_runtime_version") != NULL;
    // ROCm's events may number a GPU among all agents, CPUs included, and then match no id here.
    bool all_alike = is_rocm && list && are_one_model(list->first);
    for (row_id row = 0; all_alike && row < profile->devices.count; row++)
        describe_device(profile, row, list->first, is_rocm);
    int64_t position = 0;
    for (const struct json *item = list ? list->first : NULL; item; item = item->next, position++) {
        int64_t id = json_integer(json_member(item, "id"));
        for (row_id row = 0; row < profile->devices.count; row++)
            if (profile->devices.number[row] == (id == UNKNOWN ? position : id))
                describe_device(profile, row, item, is_rocm);
    }
}

static void read_rank(struct header *header, struct profile *profile) {
    const struct json *job = header_member(header, "distributedInfo");
    int64_t rank = json_integer(json_member(job, "rank"));
    profile->sources.world_size[0] = positive(job, "world_size", NULL);
    if (rank < 0 || profile->sources.ids_are_per_process[0]) // a merged trace has its first rank's
        return;
    if (profile->processes.count == 0) {
        row_id process = add_row(profile, processes);
        profile->processes.source[process] = 0;
    }
    for (row_id process = 0; process < profile->processes.count; process++)
        profile->processes.stated_rank[process] = rank;
}

bool read_header(const struct text *text, struct profile *profile) {
    struct header header = {text};
    struct error ignored;
    header.tree = json_parse(text->bytes, text->length, &header.arena, &ignored);
    read_devices(&header, profile);
    read_rank(&header, profile);
    source_set_host(profile, json_string(header_member(&header, "host_name")));
    int64_t base = json_integer(header_member(&header, "baseTimeNanoseconds"));
    profile->sources.base_time[0] = base > 0 && base < LATEST_TIME ? base : 0;
    arena_free(&header.arena);
    return header.tree != NULL;
}
