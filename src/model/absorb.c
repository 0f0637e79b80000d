// Merging one profile into another, and rows into each other.
#include "model/schema.h"

struct translation {
    string_id *strings;
    row_id *configs;
    row_id first_row[SET_COUNT];
};

static void translate_column(const struct translation *translation,
                             const struct column_schema *schema, uint32_t *values, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (schema->type == VALUE_TEXT)
            values[i] = translation->strings[values[i]];
        else if (values[i] != NO_ROW && schema->target == SET_configs)
            values[i] = translation->configs[values[i]];
        else if (values[i] != NO_ROW)
            values[i] += translation->first_row[schema->target];
    }
}

static void absorb_set(struct profile *profile, struct profile *other, enum set_id set,
                       const struct translation *translation) {
    size_t count = set_rows(other, set), first = set_add_rows(profile, set, count);
    for (size_t column = 0; count > 0 && column < profile_schema[set].column_count; column++) {
        const struct column_schema *schema = &profile_schema[set].columns[column];
        size_t size = value_size(schema->type);
        if (!set_column(other, set, column))
            continue;
        void *added = (char *)set_make_column(profile, set, column) + first * size;
        memcpy(added, set_column(other, set, column), count * size);
        if (schema->type == VALUE_TEXT || schema->type == VALUE_LINK)
            translate_column(translation, schema, added, count);
    }
    set_clear(other, set);
}

void profile_absorb(struct profile *profile, struct profile *other) {
    if (profile->sources.count == 0) {
        profile_free(profile);
        *profile = *other;
        *other = (struct profile){0};
        return;
    }
    struct translation translation = {.strings = NEW(string_id, pool_id_limit(&other->strings)),
                                      .configs = NEW(row_id, other->configs.count)};
    for (string_id id = 1; id < pool_id_limit(&other->strings); id++)
        translation.strings[id] =
            pool_intern(&profile->strings, text_of(other, id), pool_length(&other->strings, id));
    for (row_id row = 0; row < other->configs.count; row++) {
        struct config config = config_at(other, row);
        translation.configs[row] = profile_config(profile, &config);
    }
    for (enum set_id set = 0; set < SET_COUNT; set++)
        translation.first_row[set] = set_rows(profile, set);
    for (enum set_id set = 0; set < SET_COUNT; set++)
        if (set != SET_configs)
            absorb_set(profile, other, set, &translation);
    free(translation.strings);
    free(translation.configs);
    profile_free(other);
}

void set_redirect(struct profile *profile, enum set_id id, const row_id *replacements) {
    for (enum set_id set = 0; set < SET_COUNT; set++) {
        for (size_t i = 0; i < profile_schema[set].column_count; i++) {
            const struct column_schema *column = &profile_schema[set].columns[i];
            row_id *links = set_column(profile, set, i), count = links ? set_rows(profile, set) : 0;
            for (row_id row = 0; column->type == VALUE_LINK && column->target == id && row < count;
                 row++)
                links[row] = links[row] == NO_ROW ? NO_ROW : replacements[links[row]];
        }
    }
}

void clear_links(row_id *links, size_t count) {
    for (size_t row = 0; links && row < count; row++)
        links[row] = NO_ROW;
}
