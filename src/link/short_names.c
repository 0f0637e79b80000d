// Cuts labels to a readable length, then tells equal ones apart by where their names differ.
#include <ctype.h>

#include "base/intern.h"
#include "link/kernel_name.h"

enum { LONGEST_LABEL = 64, LONGEST_TOKEN = 20, TOKEN_ROUNDS = 3 };

struct entry {
    const char *name;
    struct text *label;
    const char *rest;  // of the name, after the tokens compared so far
    struct text marks; // what sets it apart
};

static bool is_token_character(char character) {
    return isalnum((unsigned char)character) || (character & 0x80);
}

// Tensile's names list every tuning parameter; the layout, the types and the tile say enough.
static void cut_tensile_label(struct text *label) {
    const char *tile = strstr(text_string(label), "_MT");
    if (!starts_with(text_string(label), "Cijk_") || !tile)
        return;
    size_t kept = 0;
    for (int fields = 0; label->bytes + kept < tile; kept++)
        if (label->bytes[kept] == '_' && ++fields == 4)
            break;
    size_t tile_length = 1 + strcspn(tile + 1, "_");
    memmove(label->bytes + kept, tile, tile_length);
    text_truncate(label, kept + tile_length);
}

static void cut_label(struct text *label) {
    cut_tensile_label(label);
    if (label->length <= LONGEST_LABEL)
        return;
    size_t length = LONGEST_LABEL;
    while (length > LONGEST_LABEL / 2 && is_token_character(label->bytes[length]))
        length--;
    while (length > 0 && (label->bytes[length] & 0xC0) == 0x80)
        length--;
    text_truncate(label, length);
}

static size_t skip_to_token(const char **cursor) {
    while (**cursor && !is_token_character(**cursor))
        ++*cursor;
    size_t length = 0;
    while (is_token_character((*cursor)[length]))
        length++;
    return length;
}

// Marks each of a group with its token at the first position where they do not all agree.
static void mark_first_difference(struct entry *group, size_t count) {
    for (bool agree = true, any_left = true; agree && any_left;) {
        size_t first_length = skip_to_token(&group[0].rest);
        any_left = first_length > 0;
        for (size_t i = 1; i < count; i++)
            agree &= skip_to_token(&group[i].rest) == first_length &&
                     memcmp(group[i].rest, group[0].rest, first_length) == 0;
        for (size_t i = 0; i < count; i++) {
            size_t length = skip_to_token(&group[i].rest);
            if (!agree && length > 0 && length <= LONGEST_TOKEN)
                text_format(&group[i].marks, "%s%.*s", group[i].marks.length ? "," : "",
                            (int)length, group[i].rest);
            group[i].rest += length;
        }
    }
}

static int compare_looks(const struct entry *a, const struct entry *b) {
    int order = strcmp(text_string(a->label), text_string(b->label));
    return order ? order : strcmp(text_string(&a->marks), text_string(&b->marks));
}

static int compare_entries(const void *a, const void *b) {
    int order = compare_looks(a, b);
    return order ? order : strcmp(((const struct entry *)a)->name, ((const struct entry *)b)->name);
}

void make_short_names(const char *const *whole_names, struct text *labels, size_t count) {
    OWNED struct entry *entries = NEW(struct entry, count);
    for (size_t i = 0; i < count; i++) {
        cut_label(&labels[i]);
        entries[i] = (struct entry){whole_names[i], &labels[i], whole_names[i], {0}};
    }
    for (int round = 0; round < TOKEN_ROUNDS; round++) {
        qsort(entries, count, sizeof *entries, compare_entries);
        for (size_t start = 0, end = 0; start < count; start = end) {
            while (end < count && compare_looks(&entries[start], &entries[end]) == 0)
                end++;
            if (end - start > 1)
                mark_first_difference(entries + start, end - start);
        }
    }
    qsort(entries, count, sizeof *entries, compare_entries);
    SCOPED(pool_free) struct string_pool taken = {0};
    for (size_t i = 0, serial = 1; i < count; i++) {
        struct text *label = entries[i].label;
        if (entries[i].marks.length)
            text_format(label, "[%s]", text_string(&entries[i].marks));
        text_free(&entries[i].marks);
        size_t plain_length = label->length;
        if (!pool_find(&taken, text_string(label), label->length))
            serial = 1;
        while (pool_find(&taken, text_string(label), label->length)) {
            text_truncate(label, plain_length);
            text_format(label, "#%zu", ++serial);
        }
        pool_intern(&taken, text_string(label), label->length);
    }
}
