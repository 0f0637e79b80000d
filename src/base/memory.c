#include "base/memory.h"

#include <malloc.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/temporary.h"

void out_of_memory(void) {
    static const char message[] = "gpuscope: out of memory: raise the memory limit, lower "
                                  "--threads, or record a shorter capture\n";
    static atomic_flag reported = ATOMIC_FLAG_INIT;
    while (atomic_flag_test_and_set(&reported))
        pause(); // another thread is already ending the process
    temporary_remove_all();
    ssize_t written = write(STDERR_FILENO, message, sizeof message - 1);
    (void)written;
    _exit(1);
}

static void *checked(void *block) {
    if (!block)
        out_of_memory();
    return block;
}

// Filling a large array otherwise costs more in page faults than in work.
static void *with_huge_pages(char *block, size_t bytes) {
    const size_t huge_page = 2 << 20;
    size_t skipped = -(uintptr_t)block % huge_page;
    if (bytes >= skipped + huge_page)
        madvise(block + skipped, (bytes - skipped) / huge_page * huge_page, MADV_HUGEPAGE);
    return block;
}

void *allocate(size_t count, size_t size) {
    return with_huge_pages(reallocate(NULL, count, size), count * size);
}

void *allocate_zeroed(size_t count, size_t size) {
    return with_huge_pages(checked(calloc(max_size(count, 1), max_size(size, 1))), count * size);
}

void *reallocate(void *block, size_t count, size_t size) {
    return checked(reallocarray(block, max_size(count, 1), max_size(size, 1)));
}

// The advice covers all of the block's pages, since a mapping that it split could not be moved.
void *grow_column(void *block, size_t count, size_t size) {
    char *grown = reallocate(block, count, size);
    size_t before = (uintptr_t)grown % (size_t)getpagesize();
    if (count * size >= 4 << 20)
        madvise(grown - before, before + malloc_usable_size(grown), MADV_HUGEPAGE);
    return grown;
}

char *copy_string(const char *string) {
    return checked(strdup(string));
}

char *format_string(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *string;
    int length = vasprintf(&string, format, arguments);
    va_end(arguments);
    return checked(length < 0 ? NULL : string);
}
