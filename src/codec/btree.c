#include "codec/btree.h"

#include <math.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    FILE_HEADER = 100,
    INTERIOR_TABLE = 5,
    LEAF_TABLE = 13,
    DEEPEST = 20,
    USUAL_SHORTEST_CELL = 32,
    SLACK = 32, // after a buffer, so that a varint or a number is loaded without a check
    FIRST_BLOB = 12,
    REAL = 7,
};

static uint32_t two_bytes(const uint8_t *at) {
    return (uint32_t)at[0] << 8 | at[1];
}

static uint32_t four_bytes(const uint8_t *at) {
    return two_bytes(at) << 16 | two_bytes(at + 2);
}

static inline uint64_t take_varint(const uint8_t **cursor) {
    const uint8_t *at = *cursor;
    uint64_t value = 0;
    for (int i = 0; i < 8; i++) {
        value = value << 7 | (at[i] & 0x7F);
        if (at[i] < 0x80) {
            *cursor = at + i + 1;
            return value;
        }
    }
    *cursor = at + 9;
    return value << 8 | at[8];
}

static uint8_t *make_room(struct text *buffer, size_t bytes) {
    if (buffer->capacity < bytes + SLACK) {
        buffer->capacity = bytes + SLACK;
        buffer->bytes = reallocate(buffer->bytes, buffer->capacity, 1);
    }
    memset(buffer->bytes + bytes, 0, SLACK);
    return (uint8_t *)buffer->bytes;
}

static bool read_pages(const struct btree *tree, uint32_t first, size_t count, size_t skipped,
                       size_t bytes, uint8_t *into) {
    return first > 0 && first - 1 + count <= tree->page_count &&
           pread(tree->descriptor, into, bytes,
                 (off_t)((uint64_t)(first - 1) * tree->page_size + skipped)) == (ssize_t)bytes;
}

// Replaces the pages of one level with their children. No page has two parents.
static bool descend(struct btree *tree, uint8_t *page, bool *is_seen) {
    __typeof__(tree->leaves) parents = tree->leaves;
    tree->leaves = (__typeof__(parents)){0};
    bool sound = true;
    for (size_t i = 0; sound && i < parents.count; i++) {
        sound = read_pages(tree, parents.items[i], 1, 0, tree->page_size, page) &&
                page[0] == INTERIOR_TABLE && 12 + 2 * two_bytes(page + 3) <= tree->usable_size;
        for (uint32_t cell = 0, count = two_bytes(page + 3); sound && cell <= count; cell++) {
            uint32_t at = cell == count ? 8 : two_bytes(page + 12 + 2 * cell);
            uint32_t child = at + 4 <= tree->usable_size ? four_bytes(page + at) : 0;
            if ((sound = child > 1 && child <= tree->page_count && !is_seen[child])) {
                is_seen[child] = true;
                vec_push(&tree->leaves, child);
            }
        }
    }
    vec_free(&parents);
    return sound && tree->leaves.count > 0;
}

bool btree_open(struct btree *tree, int descriptor, uint32_t root) {
    enum { UTF8 = 1, LEAST_USABLE = 480 };
    uint8_t header[FILE_HEADER];
    struct stat file;
    *tree = (struct btree){descriptor};
    if (pread(descriptor, header, sizeof header, 0) != sizeof header ||
        fstat(descriptor, &file) != 0 || four_bytes(header + 56) != UTF8 || root < 2)
        return false;
    tree->page_size = two_bytes(header + 16) == 1 ? 65536 : two_bytes(header + 16);
    if (tree->page_size < (uint32_t)LEAST_USABLE + header[20])
        return false;
    tree->usable_size = tree->page_size - header[20];
    tree->page_count = (uint32_t)min_i64(file.st_size / tree->page_size, UINT32_MAX - 1);
    OWNED uint8_t *page = NEW(uint8_t, tree->page_size);
    OWNED bool *is_seen = NEW(bool, (size_t)tree->page_count + 1);
    vec_push(&tree->leaves, root);
    // All leaves are equally deep, so the first page of a level speaks for it.
    for (int depth = 0; depth < DEEPEST && read_pages(tree, tree->leaves.items[0], 1, 0, 8, page);
         depth++) {
        tree->likely_rows = tree->leaves.count *
                            min_size(two_bytes(page + 3), tree->usable_size / USUAL_SHORTEST_CELL);
        if (page[0] == LEAF_TABLE)
            return true;
        if (!descend(tree, page, is_seen))
            break;
    }
    return false;
}

void btree_free(struct btree *tree) {
    vec_free(&tree->leaves);
}

// A record that is too long for its page goes on in a chain of others. NULL if that is damaged.
static const uint8_t *join_spilled(const struct btree *tree, const uint8_t *local,
                                   const uint8_t *page_end, uint64_t length, struct text *buffer) {
    uint64_t each = tree->usable_size - 4, least = (tree->usable_size - 12) * 32 / 255 - 23;
    uint64_t done = least + (length - least) % each;
    done = done <= tree->usable_size - 35 ? done : least;
    if (length > min_size(INT32_MAX, each * tree->page_count) ||
        (ptrdiff_t)done + 4 > page_end - local)
        return NULL;
    uint8_t *whole = memcpy(make_room(buffer, length), local, done), link[4];
    for (uint32_t next = four_bytes(local + done); done < length; done += each) {
        if (!read_pages(tree, next, 1, 0, sizeof link, link) ||
            !read_pages(tree, next, 1, sizeof link, min_size(each, length - done), whole + done))
            return NULL;
        next = four_bytes(link);
    }
    return whole;
}

static inline uint64_t eight_bytes(const uint8_t *at) {
    uint64_t word;
    memcpy(&word, at, sizeof word);
    return __builtin_bswap64(word);
}

static double real_at(const uint8_t *at) {
    uint64_t word = eight_bytes(at);
    double real;
    memcpy(&real, &word, sizeof real);
    return real;
}

// Types 1 to 6 are integers of growing size, 8 and 9 are the constants 0 and 1, and 0 is NULL. They
// alternate too often for branches.
static inline int64_t number_at(const uint8_t *at, uint64_t type) {
    static const uint8_t shifts[] = {0, 56, 48, 40, 32, 16, 0, 0, 0, 0};
    static const int64_t masks[] = {0, -1, -1, -1, -1, -1, -1, 0, 0, 0};
    static const int64_t constants[] = {[0] = UNKNOWN, [9] = 1};
    if (LIKELY(type < COUNT_OF(shifts) && type != REAL))
        return ((int64_t)eight_bytes(at) >> shifts[type] & masks[type]) | constants[type];
    double real = type == REAL ? real_at(at) : NAN;
    return !(real > -0x1p63) ? UNKNOWN : real < 0x1p63 ? (int64_t)real : INT64_MAX;
}

static int64_t keep_text(const uint8_t *at, uint64_t type, struct text *texts) {
    size_t place = texts->length;
    if (type >= FIRST_BLOB)
        text_append(texts, (const char *)at, (type - FIRST_BLOB) / 2);
    else if (number_at(at, type) == UNKNOWN)
        return UNKNOWN;
    else if (type == REAL)
        text_format(texts, "%.15g", real_at(at));
    else
        text_format(texts, "%lld", (long long)number_at(at, type));
    texts->length++; // keeps its NUL
    return (int64_t)place;
}

struct field {
    uint32_t type, at;
};

// A record may lack its last fields, which were added to the table after it. `fields[-1]` is NULL.
static bool read_record(const uint8_t *record, uint64_t length, const struct btree_layout *layout,
                        struct field *restrict fields, int64_t *restrict row, struct text *texts) {
    static const uint8_t sizes[FIRST_BLOB] = {0, 1, 2, 3, 4, 6, 8, 8};
    const uint8_t *types = record;
    uint64_t at = take_varint(&types);
    if (at > length)
        return false;
    const uint8_t *types_end = record + at;
    size_t count = 0, wanted = layout->field_count, width = layout->width;
    for (; count < wanted && types < types_end; count++) {
        uint64_t type = *types++;
        if (LIKELY(type < FIRST_BLOB)) {
            fields[count] = (struct field){type, at};
            at += sizes[type];
            continue;
        }
        types--;
        if ((type = take_varint(&types)) > UINT32_MAX)
            return false;
        fields[count] = (struct field){type, at};
        at += type < FIRST_BLOB ? sizes[type] : (type - FIRST_BLOB) / 2;
    }
    if (at > length || types > types_end)
        return false;
    for (; count < wanted; count++)
        fields[count] = (struct field){0};
    const int *field_of = layout->fields;
    for (size_t place = 0; place < width; place++)
        row[place] = number_at(record + fields[field_of[place]].at, fields[field_of[place]].type);
    if (layout->text_place >= 0) {
        struct field text = fields[field_of[layout->text_place]];
        row[layout->text_place] = keep_text(record + text.at, text.type, texts);
    }
    return true;
}

static bool read_leaf(const struct btree *tree, const uint8_t *page,
                      const struct btree_layout *layout, struct field *fields,
                      struct btree_rows *rows) {
    uint32_t count = two_bytes(page + 3), first_cell = 8 + 2 * count;
    if (page[0] != LEAF_TABLE || first_cell > tree->usable_size)
        return false;
    const uint8_t *page_end = page + tree->usable_size;
    size_t added = count * layout->width;
    vec_reserve(&rows->numbers, rows->numbers.count + added + 1);
    int64_t *row = rows->numbers.items + rows->numbers.count;
    rows->numbers.count += added;
    for (uint32_t cell = 0; cell < count; cell++, row += layout->width) {
        uint32_t offset = two_bytes(page + 8 + 2 * cell);
        if (offset < first_cell || offset + 3 > tree->usable_size)
            return false;
        const uint8_t *record = page + offset;
        uint64_t length = take_varint(&record), key = take_varint(&record);
        if (length > tree->usable_size - 35)
            record = join_spilled(tree, record, page_end, length, &rows->spilled);
        else if ((ptrdiff_t)length > page_end - record)
            return false;
        if (!record || length == 0 ||
            !read_record(record, length, layout, fields, row, &rows->texts))
            return false;
        if (layout->key_place >= 0 && row[layout->key_place] == UNKNOWN)
            row[layout->key_place] = (int64_t)key;
    }
    return true;
}

bool btree_read(const struct btree *tree, size_t first, size_t count,
                const struct btree_layout *layout, struct btree_rows *rows) {
    enum { READ_BYTES = 128 << 10 };
    const uint32_t *leaf = tree->leaves.items + first, *end = leaf + count;
    size_t size = tree->page_size;
    OWNED struct field *fields = NEW(struct field, layout->field_count + 1);
    rows->numbers.count = 0;
    text_truncate(&rows->texts, 0);
    for (size_t run; leaf < end; leaf += run) {
        for (run = 1; leaf + run < end && leaf[run] == *leaf + run && run * size < READ_BYTES;)
            run++;
        uint8_t *pages = make_room(&rows->pages, run * size);
        if (!read_pages(tree, *leaf, run, 0, run * size, pages))
            return false;
        for (size_t i = 0; i < run; i++)
            if (!read_leaf(tree, pages + i * size, layout, fields + 1, rows))
                return false;
    }
    return true;
}

void btree_rows_free(struct btree_rows *rows) {
    vec_free(&rows->numbers);
    text_free(&rows->texts);
    text_free(&rows->pages);
    text_free(&rows->spilled);
}
