#include "model/schema.h"

#include "base/parallel.h"

#define PRESENT_ PRESENT_ALWAYS
#define DESCRIBE_INT(name, ...) {#name, VALUE_INT, 0, PRESENT_##__VA_ARGS__},
#define DESCRIBE_REAL(name) {#name, VALUE_REAL, 0},
#define DESCRIBE_TEXT(name, ...) {#name, VALUE_TEXT, 0, PRESENT_##__VA_ARGS__},
#define DESCRIBE_ENUM(name) {#name, VALUE_ENUM, 0},
#define DESCRIBE_LINK(name, target, ...) {#name, VALUE_LINK, SET_##target, PRESENT_##__VA_ARGS__},
#define DESCRIBE_COLUMNS(name, COLUMNS)                                                            \
    static const struct column_schema name##_columns[] = {                                         \
        COLUMNS(DESCRIBE_INT, DESCRIBE_REAL, DESCRIBE_TEXT, DESCRIBE_ENUM, DESCRIBE_LINK)};
PROFILE_SETS(DESCRIBE_COLUMNS)

#define DESCRIBE_SET(name, COLUMNS)                                                                \
    {#name, name##_columns, COUNT_OF(name##_columns), offsetof(struct profile, name)},
const struct set_schema profile_schema[SET_COUNT] = {PROFILE_SETS(DESCRIBE_SET)};

// The layout that every set shares.
struct __attribute__((may_alias)) any_set {
    uint32_t count, capacity;
    void *columns[];
};

static struct any_set *any_set(const struct profile *profile, enum set_id set) {
    return (struct any_set *)((char *)profile + profile_schema[set].offset);
}

size_t value_size(enum value_type type) {
    return type == VALUE_ENUM ? 1 : type == VALUE_INT || type == VALUE_REAL ? 8 : 4;
}

uint32_t set_rows(const struct profile *profile, enum set_id set) {
    return any_set(profile, set)->count;
}

void *set_column(const struct profile *profile, enum set_id set, size_t column) {
    return any_set(profile, set)->columns[column];
}

void profile_reserve(struct profile *profile, enum set_id id, size_t rows) {
    struct any_set *set = any_set(profile, id);
    if (rows <= set->capacity)
        return;
    if (rows >= NO_ROW - 2)
        out_of_memory(); // some hundred gigabytes in
    rows = max_size(rows, set->count);
    size_t capacity = min_size(max_size(rows, (size_t)set->capacity * 3 / 2 + 16), NO_ROW - 3);
    for (size_t i = 0; i < profile_schema[id].column_count; i++) {
        const struct column_schema *column = &profile_schema[id].columns[i];
        size_t size = value_size(column->type);
        void *old = set->columns[i];
        if (!old && (column->presence == PRESENT_RARE ||
                     (column->presence == PRESENT_LATE && profile->is_being_read)))
            continue;
        set->columns[i] = grow_column(set->capacity ? old : NULL, capacity, size);
        if (!set->capacity && old)
            memcpy(set->columns[i], old, set->count * size);
    }
    set->capacity = (uint32_t)capacity;
}

static void clear_values(void *values, enum value_type type, size_t first, size_t end) {
    if (type == VALUE_INT)
        for (size_t row = first; row < end; row++)
            ((int64_t *)values)[row] = UNKNOWN;
    else if (type == VALUE_REAL)
        for (size_t row = first; row < end; row++)
            ((double *)values)[row] = NAN;
    else
        memset((char *)values + first * value_size(type), type == VALUE_LINK ? 0xFF : 0,
               (end - first) * value_size(type));
}

row_id set_add_rows(struct profile *profile, enum set_id id, size_t count) {
    struct any_set *set = any_set(profile, id);
    row_id first = set->count;
    profile_reserve(profile, id, count ? first + count : 0);
    set->count += (uint32_t)count;
    for (size_t i = 0; count > 0 && i < profile_schema[id].column_count; i++)
        if (set->columns[i])
            clear_values(set->columns[i], profile_schema[id].columns[i].type, first, set->count);
    return first;
}

void *set_make_column(struct profile *profile, enum set_id id, size_t column) {
    struct any_set *set = any_set(profile, id);
    enum value_type type = profile_schema[id].columns[column].type;
    if (set->columns[column] || set->count + set->capacity == 0)
        return set->columns[column];
    profile_reserve(profile, id, set->count); // a set owns all of its columns, or none
    set->columns[column] = allocate(set->capacity, value_size(type));
    clear_values(set->columns[column], type, 0, set->count);
    return set->columns[column];
}

static void complete_set(void *profile, size_t id) {
    for (size_t i = 0; i < profile_schema[id].column_count; i++)
        if (profile_schema[id].columns[i].presence == PRESENT_LATE)
            set_make_column(profile, id, i);
}

void profile_complete(struct profile *profile, unsigned threads) {
    parallel_for(SET_COUNT, threads_for(profile->calls.count, threads), complete_set, profile);
    profile->is_being_read = false;
}

void set_borrow(struct profile *profile, enum set_id id, uint32_t rows, void *const *columns) {
    struct any_set *set = any_set(profile, id);
    set->count = rows;
    memcpy(set->columns, columns, profile_schema[id].column_count * sizeof *columns);
}

void set_clear(struct profile *profile, enum set_id id) {
    struct any_set *set = any_set(profile, id);
    for (size_t i = 0; i < profile_schema[id].column_count; i++) {
        if (set->capacity)
            free(set->columns[i]);
        set->columns[i] = NULL;
    }
    set->count = set->capacity = 0;
}

struct gathering {
    const row_id *rows;
    size_t size;
    const char *from;
    char *to;
};

static bool is_uniform(const char *values, size_t size, size_t count) {
    return count < 2 || memcmp(values, values + size, (count - 1) * size) == 0;
}

static void gather_span(void *context, size_t first, size_t end) {
    const struct gathering job = *(struct gathering *)context;
    if (job.size == 8)
        for (size_t i = first; i < end; i++)
            memcpy(job.to + i * 8, job.from + (size_t)job.rows[i] * 8, 8);
    else if (job.size == 4)
        for (size_t i = first; i < end; i++)
            memcpy(job.to + i * 4, job.from + (size_t)job.rows[i] * 4, 4);
    else
        for (size_t i = first; i < end; i++)
            job.to[i] = job.from[job.rows[i]];
}

// Each column moves into the memory of the one before it, since fresh pages are slow.
static void reorder_columns(struct any_set *set, const struct set_schema *schema, size_t size,
                            const row_id *rows, size_t count, unsigned threads) {
    void *spare = NULL;
    for (size_t i = 0; i < schema->column_count; i++) {
        if (value_size(schema->columns[i].type) != size || !set->columns[i] ||
            is_uniform(set->columns[i], size, set->count))
            continue;
        struct gathering job = {rows, size, set->columns[i],
                                spare ?: allocate(set->capacity, size)};
        parallel_spans(count, threads, gather_span, &job);
        spare = set->columns[i];
        set->columns[i] = job.to;
    }
    free(spare);
}

static void follow_moved_rows(struct profile *profile, enum set_id moved, const row_id *rows,
                              size_t count, size_t old_count) {
    row_id *new_row = NULL;
    for (enum set_id id = 0; id < SET_COUNT; id++) {
        for (size_t column = 0; column < profile_schema[id].column_count; column++) {
            const struct column_schema *schema = &profile_schema[id].columns[column];
            row_id *links = set_column(profile, id, column), link_count = set_rows(profile, id);
            if (schema->type != VALUE_LINK || schema->target != moved || !links ||
                link_count == 0 ||
                (links[0] == NO_ROW && is_uniform((char *)links, sizeof *links, link_count)))
                continue;
            if (!new_row) {
                new_row = memset(allocate(old_count, sizeof *new_row), 0xFF, old_count * 4);
                for (size_t i = 0; i < count; i++)
                    new_row[rows[i]] = (row_id)i;
            }
            for (row_id row = 0; row < link_count; row++)
                if (links[row] != NO_ROW)
                    links[row] = new_row[links[row]];
        }
    }
    free(new_row);
}

void set_keep(struct profile *profile, enum set_id id, const row_id *rows, size_t count,
              unsigned threads) {
    struct any_set *set = any_set(profile, id);
    size_t old_count = set->count, unmoved = 0;
    while (unmoved < count && rows[unmoved] == unmoved)
        unmoved++;
    if (unmoved == old_count)
        return;
    profile_reserve(profile, id, old_count);
    for (size_t size = 1; size <= sizeof(int64_t); size *= 2)
        reorder_columns(set, &profile_schema[id], size, rows, count, threads);
    set->count = (uint32_t)count;
    follow_moved_rows(profile, id, rows, count, old_count);
}
