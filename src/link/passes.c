#include "link/passes.h"

#include "base/hash.h"
#include "base/map.h"
#include "base/number.h"
#include "base/sort.h"
#include "model/schema.h"

// By launch: what tells it from all others of its run. The caller frees it.
static uint64_t *launch_keys(const struct profile *profile) {
    const struct measured *measured = &profile->measured;
    uint64_t *keys = NEW(uint64_t, measured->count);
    SCOPED(map_free) struct map seen = {0};
    for (row_id row = 0; row < measured->count; row++) {
        struct config config = config_at(profile, measured->config[row]);
        row_id device = measured->device[row];
        const int64_t facts[] = {config_blocks(&config), config_threads_per_block(&config),
                                 device == NO_ROW ? UNKNOWN : profile->devices.number[device]};
        string_id name = measured->name[row];
        uint64_t kind =
            hash_mix(hash_bytes(text_of(profile, name), pool_length(&profile->strings, name)),
                     hash_bytes(facts, sizeof facts));
        keys[row] = hash_mix(kind, ++*map_at(&seen, kind));
    }
    return keys;
}

// By counter of `pass`: its launch in `profile`, or NO_ROW. The caller frees it.
static row_id *match_launches(const struct profile *profile, struct profile *pass) {
    OWNED uint64_t *own_keys = launch_keys(profile);
    OWNED uint64_t *keys = launch_keys(pass);
    SCOPED(map_free) struct map with_key = {0};
    for (row_id row = 0; row < profile->measured.count; row++)
        *map_at(&with_key, own_keys[row]) = row;
    int64_t strays = 0;
    for (row_id row = 0; row < pass->measured.count; row++)
        strays += map_get(&with_key, keys[row]) == NO_ROW;
    profile_loss(pass, LOSS_WARNING, 0, "unmatched_pass", strays,
                 "%s of this pass's launches %s not in the first pass, and %s left out",
                 show_count(strays).text, plural(strays, "is", "are"), plural(strays, "is", "are"));
    row_id *launches = NEW(row_id, pass->counters.count);
    for (row_id row = 0; row < pass->counters.count; row++)
        launches[row] = map_get(&with_key, keys[pass->counters.measured[row]]);
    return launches;
}

// Orders a set by its owners, and drops the rows that have none.
static void keep_by_owner(struct profile *profile, enum set_id set, const row_id *owner,
                          size_t owner_count) {
    size_t count = set_rows(profile, set);
    OWNED row_id *order = order_by_group(count, owner, owner_count, NULL, NULL);
    set_keep(profile, set, order, PARTITION_POINT(i, 0, count, owner[order[i]] != NO_ROW), 1);
}

void join_counter_pass(struct profile *profile, struct profile *pass) {
    OWNED row_id *launches = match_launches(profile, pass);
    for (enum set_id set = 0; set < SET_COUNT; set++)
        if (set != SET_sources && set != SET_losses && set != SET_counters &&
            set != SET_counter_instances)
            set_clear(pass, set);
    pass->sources.timing[0] = TIMING_NONE;
    struct counters *counters = &profile->counters;
    row_id first = counters->count;
    profile_absorb(profile, pass);
    SCOPED(map_free) struct map known = {0};
    for (row_id row = 0; row < counters->count; row++) {
        row_id launch = row < first ? counters->measured[row] : launches[row - first];
        row_id *earlier = map_at(&known, pair_key(launch, counters->metric[row]));
        counters->measured[row] = row < first || *earlier >= first ? launch : NO_ROW;
        *earlier = *earlier == NO_ROW ? row : *earlier;
    }
    keep_by_owner(profile, SET_counters, counters->measured, profile->measured.count);
    keep_by_owner(profile, SET_counter_instances, profile->counter_instances.counter,
                  counters->count);
}
