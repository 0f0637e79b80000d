#include "read/row_blocks.h"

#include <fcntl.h>
#include <pthread.h>
#include <unistd.h>

#include "codec/btree.h"

enum { BLOCK_BYTES = 128 << 10, MOST_THREADS = 8, BLOCKS_PER_THREAD = 3 };

struct block {
    struct btree_rows rows;
    bool is_filled, is_damaged;
};

// The first is that of the thread which uses the rows.
struct filler {
    struct row_blocks *blocks;
    pthread_t thread;
    struct block block; // while it is being filled
    char apart[128];    // each is written by its own thread, so none may share a cache line
};

struct row_blocks {
    struct btree tree;
    struct btree_layout layout;
    size_t block_leaves, filler_count, threads_started;
    struct filler fillers[MOST_THREADS];

    pthread_mutex_t lock; // guards the ring, and the counts of blocks
    pthread_cond_t changed;
    struct block ring[MOST_THREADS * BLOCKS_PER_THREAD];
    size_t ring_size, claimed, taken, total;

    struct block current;
    size_t position; // of the next row in it
};

// Returns the table's root page, or 0.
static uint32_t find_layout(sqlite3 *database, const char *table, const char *const *columns,
                            struct btree_layout *layout) {
    static const char query[] =
        "SELECT c.name, m.rootpage, c.hidden OR c.dflt_value NOT NULL, c.type LIKE 'INTEGER' AND "
        "max(c.pk) OVER () = 1 AND c.pk FROM sqlite_master m, pragma_table_xinfo(m.name) c "
        "WHERE m.type = 'table' AND m.name = ? COLLATE NOCASE ORDER BY c.cid";
    enum { NAME, ROOT, IS_UNUSUAL, IS_KEY };
    sqlite3_stmt *statement = NULL;
    int status = sqlite3_prepare_v2(database, query, -1, &statement, NULL);
    sqlite3_bind_text(statement, 1, table, -1, SQLITE_STATIC);
    layout->fields = memset(NEW(int, layout->width), 0xFF, layout->width * sizeof(int));
    uint32_t root = 0;
    for (int field = 0; statement && (status = sqlite3_step(statement)) == SQLITE_ROW &&
                        !sqlite3_column_int(statement, IS_UNUSUAL);
         field++) {
        int place = (int)layout->width;
        while (--place >= 0 &&
               sqlite3_stricmp(columns[place], (const char *)sqlite3_column_text(statement, NAME)))
            continue;
        if (place >= 0)
            layout->field_count = (size_t)(layout->fields[place] = field) + 1;
        if (sqlite3_column_int(statement, IS_KEY) && place != layout->text_place)
            layout->key_place = place;
        root = (uint32_t)sqlite3_column_int64(statement, ROOT);
    }
    sqlite3_finalize(statement);
    return status == SQLITE_DONE ? root : 0;
}

// Blocks change hands by swapping, so that their memory is used again.
static void swap_blocks(struct block *one, struct block *other) {
    struct block kept = *one;
    *one = *other;
    *other = kept;
}

// With the lock held: fills the next block if the ring has room for it, and otherwise waits.
static void fill_or_wait(struct filler *filler) {
    struct row_blocks *blocks = filler->blocks;
    if (blocks->claimed >= min_size(blocks->total, blocks->taken + blocks->ring_size)) {
        pthread_cond_wait(&blocks->changed, &blocks->lock);
        return;
    }
    size_t number = blocks->claimed++;
    pthread_mutex_unlock(&blocks->lock);
    struct block *block = &filler->block;
    size_t first = number * blocks->block_leaves;
    size_t count = min_size(blocks->block_leaves, blocks->tree.leaves.count - first);
    block->is_damaged = !btree_read(&blocks->tree, first, count, &blocks->layout, &block->rows);
    block->is_filled = true;
    pthread_mutex_lock(&blocks->lock);
    swap_blocks(block, &blocks->ring[number % blocks->ring_size]);
    pthread_cond_broadcast(&blocks->changed);
}

static void *fill_ahead(void *context) {
    struct filler *filler = context;
    struct row_blocks *blocks = filler->blocks;
    pthread_mutex_lock(&blocks->lock);
    while (blocks->claimed < blocks->total)
        fill_or_wait(filler);
    pthread_mutex_unlock(&blocks->lock);
    return NULL;
}

struct row_blocks *row_blocks_open(sqlite3 *database, const char *table, const char *const *columns,
                                   size_t column_count, int text_column, unsigned threads) {
    const char *path = sqlite3_db_filename(database, "main");
    if (!sqlite3_uri_boolean(path, "immutable", false))
        return NULL;
    struct row_blocks *blocks = NEW(struct row_blocks, 1);
    *blocks =
        (struct row_blocks){.layout = {column_count, .text_place = text_column, .key_place = -1},
                            .lock = PTHREAD_MUTEX_INITIALIZER,
                            .changed = PTHREAD_COND_INITIALIZER};
    uint32_t root = find_layout(database, table, columns, &blocks->layout);
    if (!btree_open(&blocks->tree, open(path, O_RDONLY | O_CLOEXEC), root)) {
        row_blocks_close(blocks);
        return NULL;
    }
    blocks->block_leaves = BLOCK_BYTES / blocks->tree.page_size;
    blocks->total = (blocks->tree.leaves.count - 1) / blocks->block_leaves + 1;
    blocks->filler_count = min_size(min_size(threads, MOST_THREADS), blocks->total);
    blocks->ring_size = blocks->filler_count * BLOCKS_PER_THREAD;
    for (size_t i = 0; i < blocks->filler_count; i++)
        blocks->fillers[i].blocks = blocks;
    for (struct filler *filler = blocks->fillers + 1;
         filler < blocks->fillers + blocks->filler_count &&
         pthread_create(&filler->thread, NULL, fill_ahead, filler) == 0;
         filler++)
        blocks->threads_started++;
    return blocks;
}

static bool take_block(struct row_blocks *blocks) {
    pthread_mutex_lock(&blocks->lock);
    bool has_more = blocks->taken < blocks->total;
    struct block *next = &blocks->ring[blocks->taken % blocks->ring_size];
    if (has_more) {
        while (!next->is_filled)
            fill_or_wait(&blocks->fillers[0]);
        swap_blocks(next, &blocks->current);
        next->is_filled = false;
        blocks->taken++;
        blocks->position = 0;
        pthread_cond_broadcast(&blocks->changed);
    }
    pthread_mutex_unlock(&blocks->lock);
    return has_more;
}

const int64_t *row_blocks_next(struct row_blocks *blocks, bool *is_damaged) {
    const struct block *block = &blocks->current;
    while (blocks->position == block->rows.numbers.count)
        if (!take_block(blocks) || (*is_damaged = block->is_damaged))
            return NULL;
    blocks->position += blocks->layout.width;
    return block->rows.numbers.items + blocks->position - blocks->layout.width;
}

size_t row_blocks_likely_rows(const struct row_blocks *blocks) {
    return blocks ? blocks->tree.likely_rows : 0;
}

const char *row_blocks_text(const struct row_blocks *blocks, int64_t place) {
    return place == UNKNOWN ? NULL : blocks->current.rows.texts.bytes + place;
}

void row_blocks_close(struct row_blocks *blocks) {
    if (!blocks)
        return;
    pthread_mutex_lock(&blocks->lock);
    blocks->total = 0;
    pthread_cond_broadcast(&blocks->changed);
    pthread_mutex_unlock(&blocks->lock);
    for (size_t i = 0; i < blocks->threads_started; i++)
        pthread_join(blocks->fillers[i + 1].thread, NULL);
    for (size_t i = 0; i < blocks->filler_count; i++)
        btree_rows_free(&blocks->fillers[i].block.rows);
    for (size_t i = 0; i < blocks->ring_size; i++)
        btree_rows_free(&blocks->ring[i].rows);
    btree_rows_free(&blocks->current.rows);
    if (blocks->tree.descriptor >= 0)
        close(blocks->tree.descriptor);
    btree_free(&blocks->tree);
    free(blocks->layout.fields);
    free(blocks);
}
