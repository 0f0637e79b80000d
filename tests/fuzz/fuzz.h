// What every libFuzzer target shares.
#pragma once

#include "base/hash.h"
#include "engine/load.h"
#include "link/link.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

// Chooses what is done with the input at hand.
static uint64_t input_hash;

// Reads the bytes as `format`, whether or not it would recognise them, then links and indexes.
// What was read goes to `analyze`, unless that is NULL.
static inline int fuzz_analyses(const struct format *format, const uint8_t *data, size_t size,
                                void (*analyze)(const struct profile *profile)) {
    SCOPED(input_close) struct input input = {0};
    SCOPED(profile_free) struct profile profile = {.is_being_read = true};
    struct read_options options = {.parts = PARTS_ALL, .threads = 1};
    struct error error;
    input_hash = hash_bytes(data, size);
    input_from_memory(&input, "fuzz", data, size);
    format->recognize(&input);
    describe_foreign(&input);
    if (!read_input(format, &input, &options, &profile, &error))
        return 0;
    profile_link(&profile, options.parts, options.threads);
    if (!check_limits(&profile, &error))
        return 0;
    profile_index(&profile);
    if (analyze)
        analyze(&profile);
    return 0;
}

static inline int fuzz_format(const struct format *format, const uint8_t *data, size_t size) {
    return fuzz_analyses(format, data, size, NULL);
}
