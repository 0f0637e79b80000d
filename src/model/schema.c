#include "model/schema.h"

#include "base/parallel.h"

#define DESCRIBE_INT(name) {#name, VALUE_INT, 0},
#define DESCRIBE_REAL(name) {#name, VALUE_REAL, 0},
#define DESCRIBE_TEXT(name) {#name, VALUE_TEXT, 0},
#define DESCRIBE_ENUM(name) {#name, VALUE_ENUM, 0},
#define DESCRIBE_LINK(name, target) {#name, VALUE_LINK, SET_##target},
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
        size_t size = value_size(profile_schema[id].columns[i].type);
        void *old = set->columns[i];
        set->columns[i] = grow_column(set->capacity ? old : NULL, capacity, size);
        if (!set->capacity && set->count)
            memcpy(set->columns[i], old, set->count * size);
    }
    set->capacity = (uint32_t)capacity;
}

row_id set_add_rows(struct profile *profile, enum set_id id, size_t count) {
    struct any_set *set = any_set(profile, id);
    row_id first = set->count;
    if (count == 0)
        return first;
    profile_reserve(profile, id, first + count);
    set->count += (uint32_t)count;
    for (size_t i = 0; i < profile_schema[id].column_count; i++) {
        enum value_type type = profile_schema[id].columns[i].type;
        void *added = (char *)set->columns[i] + first * value_size(type);
        if (type == VALUE_INT)
            for (size_t row = 0; row < count; row++)
                ((int64_t *)added)[row] = UNKNOWN;
        else if (type == VALUE_REAL)
            for (size_t row = 0; row < count; row++)
                ((double *)added)[row] = NAN;
        else
            memset(added, type == VALUE_LINK ? 0xFF : 0, count * value_size(type));
    }
    return first;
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

struct reordering {
    struct any_set *set;
    const struct set_schema *schema;
    const row_id *rows;
    size_t count, tasks;
};

static bool is_uniform(const char *values, size_t size, size_t count) {
    return count < 2 || memcmp(values, values + size, (count - 1) * size) == 0;
}

// Each task takes every n-th column through one spare buffer, since fresh pages cost more than
// the copy back.
static void reorder_columns(void *context, size_t task) {
    const struct reordering *job = context;
    const row_id *rows = job->rows;
    void *spare = allocate(job->count, sizeof(uint64_t));
    for (size_t column = task; column < job->schema->column_count; column += job->tasks) {
        size_t size = value_size(job->schema->columns[column].type);
        char *values = job->set->columns[column], *out = spare;
        if (is_uniform(values, size, job->set->count))
            continue;
        if (size == 8)
            for (size_t i = 0; i < job->count; i++)
                memcpy(out + i * 8, values + (size_t)rows[i] * 8, 8);
        else if (size == 4)
            for (size_t i = 0; i < job->count; i++)
                memcpy(out + i * 4, values + (size_t)rows[i] * 4, 4);
        else
            for (size_t i = 0; i < job->count; i++)
                out[i] = values[rows[i]];
        memcpy(values, spare, job->count * size);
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
            if (schema->type != VALUE_LINK || schema->target != moved || link_count == 0 ||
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
    size_t tasks = count > 50000 && threads > 1 ? 2 : 1; // more would only cost memory
    struct reordering job = {set, &profile_schema[id], rows, count, tasks};
    parallel_for(tasks, threads, reorder_columns, &job);
    set->count = (uint32_t)count;
    follow_moved_rows(profile, id, rows, count, old_count);
}
