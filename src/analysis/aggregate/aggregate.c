#include "analysis/aggregate/aggregate.h"

#include "base/sort.h"

struct group_set {
    struct group_type type;
    struct string_pool keys;
    VEC(char *) groups; // by key id - 1
};

typedef VEC(char) any_list;

#define FOR_EACH_FIELD(at, type) for (const struct group_field *at = (type)->fields; at->kind; at++)
#define FOR_EACH_VALUE(type, value, group, field)                                                  \
    for (type *value = (type *)((group) + (field)->offset);                                        \
         (char *)value < (group) + (field)->offset + (field)->size; value++)

static struct group_set *set_of(struct aggregate *aggregate, const struct group_type *type) {
    VEC_EACH(set, &aggregate->sets)
        if (memcmp((*set)->type.name, type->name, sizeof type->name) == 0)
            return *set;
    vec_push(&aggregate->sets, NEW(struct group_set, 1));
    vec_last(&aggregate->sets)->type = *type;
    return vec_last(&aggregate->sets);
}

static const char *own_text(struct aggregate *aggregate, const char *text) {
    struct string_pool *texts = &aggregate->texts;
    return text ? pool_string(texts, pool_intern(texts, text, strlen(text))) : NULL;
}

void *aggregate_group(struct aggregate *aggregate, const struct group_type *type, void *wanted,
                      bool adds) {
    struct group_set *set = set_of(aggregate, type);
    size_t length = 0;
    for (const struct group_field *field = type->fields; field->kind && field->kind <= FIELD_KEY;
         field++) {
        if (field->offset != length)
            abort(); // padding would make equal keys differ
        length += field->size;
        if (field->kind == FIELD_TEXTS)
            FOR_EACH_VALUE(key_text, text, (char *)wanted, field)
                *text = own_text(aggregate, *text);
    }
    string_id id =
        adds ? pool_intern(&set->keys, wanted, length) : pool_find(&set->keys, wanted, length);
    if (id > set->groups.count)
        vec_push(&set->groups,
                 memcpy(arena_allocate(&aggregate->arena, type->size), wanted, type->size));
    return id ? set->groups.items[id - 1] : NULL;
}

static int compare_keys(const void *left, const void *right, void *type) {
    char *a = *(char *const *)left, *b = *(char *const *)right;
    int order = 0;
    FOR_EACH_FIELD(field, (const struct group_type *)type) {
        for (size_t at = field->offset; !order && at < field->offset + field->size; at += 8) {
            if (field->kind == FIELD_TEXTS) {
                key_text one = *(key_text *)(a + at), other = *(key_text *)(b + at);
                order = one && other ? strverscmp(one, other) : !one - !other;
            } else if (field->kind == FIELD_NUMBERS) {
                int64_t one = *(int64_t *)(a + at), other = *(int64_t *)(b + at);
                order = (one == UNKNOWN) - (other == UNKNOWN) ?: compare_i64(one, other);
            }
        }
    }
    return order;
}

size_t aggregate_count(struct aggregate *aggregate, const struct group_type *type) {
    return set_of(aggregate, type)->groups.count;
}

void *aggregate_list(struct aggregate *aggregate, const struct group_type *type, bool is_sorted) {
    struct group_set *set = set_of(aggregate, type);
    char **list = arena_allocate(&aggregate->arena, (set->groups.count + 1) * sizeof *list);
    for (size_t i = 0; i < set->groups.count; i++)
        list[i] = set->groups.items[i];
    if (is_sorted)
        qsort_r(list, set->groups.count, sizeof *list, compare_keys, &set->type);
    return list;
}

void rank_by_offset(void *groups, size_t count, size_t offset) {
    OWNED char **unranked = memcpy(allocate(count, sizeof(char *)), groups, count * sizeof(char *));
    OWNED int64_t *values = allocate(count, sizeof *values);
    for (size_t i = 0; i < count; i++)
        values[i] = *(int64_t *)(unranked[i] + offset);
    OWNED uint32_t *order = order_descending(count, values);
    for (size_t i = 0; i < count; i++)
        ((char **)groups)[i] = unranked[order[i]];
}

// The memory that a field holds apart from its group, or NULL.
static any_list *list_in(char *group, const struct group_field *field, size_t *item_size) {
    *item_size = field->kind == FIELD_LIST ? field->item_size : sizeof(int64_t);
    if (field->kind == FIELD_DURATIONS)
        return (any_list *)&((struct durations *)(group + field->offset))->values;
    return field->kind == FIELD_LIST ? (any_list *)(group + field->offset) : NULL;
}

static void join_lists(any_list *into, any_list *from, size_t item_size) {
    if (from->count > 0) {
        into->items = reallocate(into->items, into->count + from->count, item_size);
        memcpy(into->items + into->count * item_size, from->items, from->count * item_size);
        into->capacity = into->count += from->count;
    }
    vec_free(from);
}

static void merge_group(struct aggregate *aggregate, const struct group_type *type, char *from,
                        char *blank) {
    memcpy(blank, from, type->size);
    FOR_EACH_FIELD(field, type)
        if (field->kind > FIELD_KEY && field->kind != FIELD_KEPT)
            memset(blank + field->offset, 0, field->size);
    char *into = aggregate_group(aggregate, type, blank, true);
    FOR_EACH_FIELD(field, type) {
        void *to = into + field->offset, *more = from + field->offset;
        if (field->kind == FIELD_DURATIONS)
            durations_merge(to, more);
        if (field->kind == FIELD_LIST)
            join_lists(to, more, field->item_size);
        for (size_t i = 0; field->kind == FIELD_SUMS && i < field->size / sizeof(int64_t); i++) {
            int64_t *sum = (int64_t *)to + i, amount = ((int64_t *)more)[i];
            *sum = *sum == UNKNOWN || amount == UNKNOWN ? UNKNOWN : add_capped(*sum, amount);
        }
    }
}

void aggregate_merge(struct aggregate *into, struct aggregate *from) {
    VEC_EACH(set, &from->sets) {
        OWNED char *blank = allocate(1, (*set)->type.size);
        VEC_EACH(group, &(*set)->groups)
            merge_group(into, &(*set)->type, *group, blank);
    }
    aggregate_free(from);
}

void aggregate_free(struct aggregate *aggregate) {
    VEC_EACH(set, &aggregate->sets) {
        size_t item_size;
        FOR_EACH_FIELD(field, &(*set)->type)
            for (size_t i = 0; i < (*set)->groups.count; i++) {
                any_list *list = list_in((*set)->groups.items[i], field, &item_size);
                free(list ? list->items : NULL);
            }
        vec_free(&(*set)->groups);
        pool_free(&(*set)->keys);
        free(*set);
    }
    vec_free(&aggregate->sets);
    pool_free(&aggregate->texts);
    arena_free(&aggregate->arena);
}

// A set goes as its type and its count; a group as its struct, then its texts and lists.
void aggregate_pack(const struct aggregate *aggregate, struct text *bytes) {
    VEC_EACH(set, &aggregate->sets) {
        const struct group_type *type = &(*set)->type;
        text_append(bytes, (const char *)type, sizeof *type);
        text_append(bytes, (const char *)&(*set)->groups.count, sizeof(size_t));
        VEC_EACH(group, &(*set)->groups) {
            text_append(bytes, *group, type->size);
            FOR_EACH_FIELD(field, type) {
                size_t item_size;
                const any_list *list = list_in(*group, field, &item_size);
                if (list && list->count > 0)
                    text_append(bytes, list->items, list->count * item_size);
                if (field->kind == FIELD_TEXTS)
                    FOR_EACH_VALUE(key_text, text, *group, field)
                        text_append(bytes, *text ?: "", strlen(*text ?: "") + 1);
            }
        }
    }
}

static void *take(const char **at, void *out, size_t size) {
    memcpy(out, *at, size);
    *at += size;
    return out;
}

void aggregate_unpack(struct aggregate *into, const char *bytes, size_t length) {
    for (const char *at = bytes; (size_t)(at - bytes) < length;) {
        struct group_type type;
        size_t count, item_size;
        take(&at, &type, sizeof type);
        take(&at, &count, sizeof count);
        OWNED char *group = allocate(1, type.size), *blank = allocate(1, type.size);
        while (count-- > 0) {
            take(&at, group, type.size);
            FOR_EACH_FIELD(field, &type) {
                any_list *list = list_in(group, field, &item_size);
                if (list) {
                    list->capacity = list->count;
                    list->items =
                        take(&at, allocate(list->count, item_size), list->count * item_size);
                }
                if (field->kind == FIELD_TEXTS)
                    FOR_EACH_VALUE(key_text, text, group, field) {
                        *text = *text ? at : NULL;
                        at += strlen(at) + 1;
                    }
            }
            merge_group(into, &type, group, blank);
        }
    }
}
