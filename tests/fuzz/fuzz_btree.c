// SQLite's pages, without SQLite: each of the first pages is taken for a table's root.
#include <sys/mman.h>
#include <unistd.h>

#include "base/file.h"
#include "codec/btree.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    int descriptor = memfd_create("database", 0), fields[] = {2, 4, 0, 3, 7, -1};
    const struct btree_layout layout = {COUNT_OF(fields), 8, fields, .text_place = 1,
                                        .key_place = 2};
    SCOPED(btree_rows_free) struct btree_rows rows = {0};
    if (!write_all(descriptor, data, size))
        abort();
    for (uint32_t root = 1; root < 8; root++) {
        SCOPED(btree_free) struct btree tree;
        if (btree_open(&tree, descriptor, root))
            btree_read(&tree, 0, tree.leaves.count, &layout, &rows);
    }
    close(descriptor);
    return 0;
}
