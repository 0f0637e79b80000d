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
enum { HUGE_PAGE = 2 << 20 };

// Left alone, glibc moves blocks of up to 32 MB into heaps, whose holes then add to the peak.
void memory_start(void) {
    mallopt(M_MMAP_THRESHOLD, HUGE_PAGE);
    mallopt(M_TRIM_THRESHOLD, 4 * HUGE_PAGE);
}

static bool is_huge(size_t count, size_t size) {
    size_t bytes;
    return !__builtin_mul_overflow(count, size, &bytes) && bytes >= HUGE_PAGE;
}

// The advice covers all of the block's pages, since a mapping that it split could not be moved.
static void *with_huge_pages(char *block) {
    size_t before = (uintptr_t)block % (size_t)getpagesize();
    madvise(block - before, before + malloc_usable_size(block), MADV_HUGEPAGE);
    return block;
}

void *allocate(size_t count, size_t size) {
    return is_huge(count, size) ? with_huge_pages(checked(memalign(HUGE_PAGE, count * size)))
                                : reallocate(NULL, count, size);
}

void *allocate_zeroed(size_t count, size_t size) {
    void *block = checked(calloc(max_size(count, 1), max_size(size, 1)));
    return is_huge(count, size) ? with_huge_pages(block) : block;
}

void *reallocate(void *block, size_t count, size_t size) {
    return checked(reallocarray(block, max_size(count, 1), max_size(size, 1)));
}

void *grow_column(void *block, size_t count, size_t size) {
    if (!block)
        return allocate(count, size);
    block = reallocate(block, count, size);
    return is_huge(count, size) ? with_huge_pages(block) : block;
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
