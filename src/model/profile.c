#include "model/profile.h"

#include <sys/mman.h>

#include "base/number.h"
#include "base/utf8.h"
#include "model/schema.h"

void profile_free(struct profile *profile) {
    for (enum set_id set = 0; set < SET_COUNT; set++)
        set_clear(profile, set);
    pool_free(&profile->strings);
    pool_free(&profile->config_keys);
    if (profile->mapping)
        munmap(profile->mapping, profile->mapping_bytes);
    *profile = (struct profile){0};
}

string_id profile_bytes(struct profile *profile, const char *bytes, size_t length) {
    string_id known = pool_find(&profile->strings, bytes, length);
    if (known != NO_STRING)
        return known;
    if (utf8_is_valid(bytes, length))
        return pool_intern(&profile->strings, bytes, length);
    SCOPED(text_free) struct text mended = {0};
    utf8_add_mended(&mended, bytes, length);
    return pool_intern(&profile->strings, mended.bytes, mended.length);
}

string_id profile_string(struct profile *profile, const char *string) {
    return string ? profile_bytes(profile, string, strlen(string)) : NO_STRING;
}

struct config config_at(const struct profile *profile, row_id row) {
#define READ_FIELD(name) .name = row == NO_ROW ? UNKNOWN : profile->configs.name[row],
    return (struct config){CONFIG_COLUMNS(READ_FIELD, , , , )};
}

row_id profile_config(struct profile *profile, const struct config *config) {
    struct config nothing = config_at(profile, NO_ROW);
    if (config->grid_x == UNKNOWN && memcmp(config, &nothing, sizeof nothing) == 0)
        return NO_ROW;
    // A profile that was loaded whole has its rows, but not yet their keys.
    for (row_id row = profile->config_keys.entries.count; row < profile->configs.count; row++) {
        struct config known = config_at(profile, row);
        pool_intern(&profile->config_keys, &known, sizeof known);
    }
    row_id row = pool_intern(&profile->config_keys, config, sizeof *config) - 1;
    if (row == profile->configs.count) {
        add_row(profile, configs);
#define WRITE_FIELD(name) profile->configs.name[row] = config->name;
        CONFIG_COLUMNS(WRITE_FIELD, , , , )
    }
    return row;
}

static int64_t volume(int64_t x, int64_t y, int64_t z) {
    int64_t product;
    if (x < 0 || y < 0 || z < 0 || __builtin_mul_overflow(x, y, &product) ||
        __builtin_mul_overflow(product, z, &product))
        return UNKNOWN;
    return product;
}

int64_t config_blocks(const struct config *config) {
    return volume(config->grid_x, config->grid_y, config->grid_z);
}

int64_t config_threads_per_block(const struct config *config) {
    return volume(config->block_x, config->block_y, config->block_z);
}

void profile_loss(struct profile *profile, enum loss_level level, unsigned parts, const char *code,
                  int64_t amount, const char *format, ...) {
    if (amount == 0)
        return;
    SCOPED(arena_free) struct arena arena = {0};
    va_list arguments;
    va_start(arguments, format);
    const char *message = arena_vformat(&arena, format, arguments);
    va_end(arguments);
    row_id row = add_row(profile, losses);
    struct losses *losses = &profile->losses;
    losses->source[row] = profile->sources.count - 1;
    losses->code[row] = profile_string(profile, code);
    losses->level[row] = level;
    losses->parts[row] = parts;
    losses->amount[row] = amount;
    losses->message[row] = profile_string(profile, message);
}

void profile_untimed(struct profile *profile, unsigned part, int64_t count) {
    const char *kind = part == PART_CALLS    ? "API"
                       : part == PART_RANGES ? "host"
                       : part == PART_SYNCS  ? "synchronization"
                       : part == PART_MEMORY ? "memory"
                       : part                ? "sampled"
                                             : "GPU";
    profile_loss(profile, LOSS_DAMAGE, part, "untimed", count,
                 "%s %s %s no usable time, and %s left out", show_count(count).text, kind,
                 plural(count, "event has", "events have"), plural(count, "is", "are"));
}

bool profile_has_loss(const struct profile *profile, const char *code) {
    for (row_id row = 0; row < profile->losses.count; row++)
        if (equals(text_of(profile, profile->losses.code[row]), code))
            return true;
    return false;
}

enum timing profile_timing(const struct profile *profile) {
    enum timing best = TIMING_NONE;
    for (row_id row = 0; row < profile->sources.count; row++)
        if (profile->sources.timing[row] > best)
            best = profile->sources.timing[row];
    return best;
}

const char *transfer_kind_name(const struct profile *profile, row_id work) {
    static const char *const names[] = {"other", "HtoD", "DtoH", "DtoD", "HtoH", "PtoP"};
    uint8_t direction = profile->work.direction[work];
    if (profile->work.kind[work] == WORK_MEMSET)
        return "memset";
    return names[direction < COUNT_OF(names) ? direction : COPY_OTHER];
}
