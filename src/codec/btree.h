// The rows of an SQLite table, straight from its pages: https://www.sqlite.org/fileformat2.html
// It serves a file that is whole and has no log, and is several times faster than a query.
#pragma once

#include "base/text.h"
#include "base/vec.h"

struct btree {
    int descriptor;
    uint32_t page_size, usable_size, page_count;
    VEC(uint32_t) leaves; // page numbers, in the order of their rows
    size_t likely_rows;   // going by the first leaf
};

// Finds the leaves under a root page. False if that is no ordinary table in UTF-8, or is damaged.
bool btree_open(struct btree *tree, int descriptor, uint32_t root);
void btree_free(struct btree *tree);

// Where a record's fields go in a row of numbers.
struct btree_layout {
    size_t width;       // of a row
    size_t field_count; // up to the last that is wanted
    int *fields;        // by place in a row: its field, or -1
    int text_place;     // the one that takes text, or -1
    int key_place;      // that of an INTEGER PRIMARY KEY, or -1
};

// A zeroed one is empty. Its memory is used again by each read.
struct btree_rows {
    int_list numbers; // UNKNOWN for what is no number; in the text's place, an offset in `texts`
    struct text texts;
    struct text pages, spilled;
};

// Replaces `rows` with those of some leaves. False if they are damaged, or cannot be read.
// Several threads may read one tree at once.
bool btree_read(const struct btree *tree, size_t first, size_t count,
                const struct btree_layout *layout, struct btree_rows *rows);
void btree_rows_free(struct btree_rows *rows);
