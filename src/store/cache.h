// The cache of parsed captures: a large file's columns, kept under $XDG_CACHE_HOME and mapped by
// the next command. Nothing here can fail: whatever goes wrong, the capture is simply read again.
// Several threads and processes may use it at once.
#pragma once

#include "model/profile.h"

struct cached_capture {
    const char *path;
    const char *head; // its first bytes, as they were read
    size_t head_length;
    bool is_compressed;
    bool is_saved;          // so its sources have paths of their own
    const char *companions; // how the paths of the files that are read with it start, or NULL
};

// A capture's place in the cache. A zeroed one holds nothing and keeps nothing.
struct cache_slot {
    struct cached_capture capture;
    char *entry_path;
    uint64_t identity; // of the capture and of this program
    bool holds_other_parts;
};

// Zeroed for a capture that is too small to be worth it, or is no regular file.
struct cache_slot cache_slot_of(const struct cached_capture *capture);
// Fills an empty profile with a linked one that has `parts`, or leaves it empty.
bool cache_fetch(struct cache_slot *slot, unsigned parts, unsigned threads,
                 struct profile *profile);
// Keeps a linked profile of one source, unless the capture has changed since cache_slot_of.
void cache_keep(const struct cache_slot *slot, unsigned parts, const struct profile *profile);
// For `profile.cache_key`. It covers the path as it was typed, which can give the rank.
uint64_t cache_key_of(const struct cache_slot *slot);
void cache_slot_free(struct cache_slot *slot);

// The same for what is derived from a profile that has a key. `bytes` starts empty.
bool cache_fetch_derived(const struct profile *profile, const char *name, struct text *bytes);
void cache_keep_derived(const struct profile *profile, const char *name, const struct text *bytes);
