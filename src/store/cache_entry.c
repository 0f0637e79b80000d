#include "store/cache_entry.h"

#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/hash.h"
#include "base/parallel.h"
#include "store/columns.h"

// A pointer in the profile for each column, and so more than there are columns.
enum { MOST_COLUMNS = sizeof(struct profile) / sizeof(void *) };

struct header {
    uint64_t checksum; // of the rest of the header
    uint64_t identity, parts, file_bytes;
    uint64_t string_bytes, string_checksum; // each string is followed by a NUL
    uint64_t rows[SET_COUNT];
    struct stored_column {
        uint64_t bytes, checksum; // a rare column may have no bytes
    } columns[MOST_COLUMNS];
};

static uint64_t checksum_header(const struct header *header) {
    return hash_bytes(&header->identity, sizeof *header - offsetof(struct header, identity));
}

static size_t column_bytes(const struct profile *profile, enum set_id set, size_t column) {
    size_t rows = set_column(profile, set, column) ? set_rows(profile, set) : 0;
    return rows * value_size(profile_schema[set].columns[column].type);
}

static size_t padded(size_t bytes) {
    return (bytes + 7) & ~(size_t)7;
}

uint64_t cache_entry_bytes(const struct profile *profile) {
    uint64_t bytes = sizeof(struct header);
    for (enum set_id set = 0; set < SET_COUNT; set++)
        for (size_t column = 0; column < profile_schema[set].column_count; column++)
            bytes += padded(column_bytes(profile, set, column));
    VEC_EACH(string, &profile->strings.entries)
        bytes += string->length + 1;
    return bytes;
}

static bool write_column(int descriptor, const void *values, size_t bytes,
                         struct stored_column *stored) {
    static const char padding[8];
    *stored = (struct stored_column){bytes, hash_bytes(values, bytes)};
    return write_all(descriptor, values, bytes) &&
           write_all(descriptor, padding, padded(bytes) - bytes);
}

bool cache_entry_write(int descriptor, uint64_t identity, unsigned parts,
                       const struct profile *profile) {
    struct header header = {
        .identity = identity, .parts = parts, .file_bytes = cache_entry_bytes(profile)};
    struct stored_column *stored = header.columns;
    bool done = lseek(descriptor, sizeof header, SEEK_SET) > 0;
    for (enum set_id set = 0; set < SET_COUNT; set++) {
        header.rows[set] = set_rows(profile, set);
        for (size_t column = 0; done && column < profile_schema[set].column_count; column++)
            done = write_column(descriptor, set_column(profile, set, column),
                                column_bytes(profile, set, column), stored++);
    }
    SCOPED(text_free) struct text strings = {0};
    VEC_EACH(string, &profile->strings.entries)
        text_append(&strings, string->bytes, string->length + 1);
    header.string_bytes = strings.length;
    header.string_checksum = hash_bytes(strings.bytes, strings.length);
    header.checksum = checksum_header(&header);
    return done && write_all(descriptor, strings.bytes, strings.length) &&
           pwrite(descriptor, &header, sizeof header, 0) == (ssize_t)sizeof header;
}

struct verification {
    struct {
        const void *start;
        size_t bytes;
        uint64_t checksum;
    } pieces[MOST_COLUMNS + 1];
    size_t count;
    atomic_bool failed;
};

static void expect(struct verification *job, const void *start, size_t bytes, uint64_t checksum) {
    job->pieces[job->count].start = start;
    job->pieces[job->count].bytes = bytes;
    job->pieces[job->count++].checksum = checksum;
}

static void verify_piece(void *context, size_t index) {
    struct verification *job = context;
    if (hash_bytes(job->pieces[index].start, job->pieces[index].bytes) !=
        job->pieces[index].checksum)
        job->failed = true;
}

// Sets that were read for another verb are left out, so that they cost nothing.
static bool is_surplus(enum set_id set, unsigned surplus_parts) {
    return part_of_set(set) & surplus_parts;
}

static void borrow_columns(const struct header *header, unsigned surplus, struct profile *profile,
                           struct verification *job) {
    char *next = (char *)profile->mapping + sizeof *header;
    const struct stored_column *stored = header->columns;
    for (enum set_id set = 0; set < SET_COUNT; set++) {
        void *columns[MOST_COLUMNS];
        bool is_used = header->rows[set] > 0 && !is_surplus(set, surplus);
        for (size_t column = 0; column < profile_schema[set].column_count; column++, stored++) {
            columns[column] = stored->bytes ? next : NULL;
            if (is_used)
                expect(job, next, stored->bytes, stored->checksum);
            next += padded(stored->bytes);
        }
        if (is_used)
            set_borrow(profile, set, (uint32_t)header->rows[set], columns);
    }
    expect(job, next, header->string_bytes, header->string_checksum);
}

static void cut_links_to_surplus(struct profile *profile, unsigned surplus) {
    for (enum set_id set = 0; set < SET_COUNT; set++) {
        for (size_t i = 0; i < profile_schema[set].column_count; i++) {
            const struct column_schema *column = &profile_schema[set].columns[i];
            if (column->type == VALUE_LINK && is_surplus(column->target, surplus))
                clear_links(set_column(profile, set, i), set_rows(profile, set));
        }
    }
}

static void intern_strings(const struct header *header, struct profile *profile) {
    const char *end = (const char *)profile->mapping + header->file_bytes;
    for (const char *string = end - header->string_bytes; string < end;) {
        size_t length = strlen(string);
        pool_intern(&profile->strings, string, length);
        string += length + 1;
    }
}

enum entry_state cache_entry_map(int descriptor, uint64_t identity, unsigned parts,
                                 unsigned threads, struct profile *profile) {
    enum { WORTH_THREADS = 16 << 20 };
    struct header header;
    struct stat status;
    if (pread(descriptor, &header, sizeof header, 0) != (ssize_t)sizeof header ||
        header.checksum != checksum_header(&header) || header.identity != identity ||
        fstat(descriptor, &status) != 0 || (uint64_t)status.st_size != header.file_bytes)
        return ENTRY_USELESS;
    if ((header.parts & parts) != parts)
        return ENTRY_LACKS_PARTS;
    // Private, since indexing writes to a few columns.
    void *mapping =
        mmap(NULL, header.file_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE, descriptor, 0);
    if (mapping == MAP_FAILED)
        return ENTRY_USELESS;
    profile->mapping = mapping;
    profile->mapping_bytes = header.file_bytes;
    unsigned surplus = (unsigned)header.parts & ~parts;
    struct verification job = {0};
    borrow_columns(&header, surplus, profile, &job);
    parallel_for(job.count, header.file_bytes < WORTH_THREADS ? 1 : threads, verify_piece, &job);
    if (job.failed) {
        profile_free(profile);
        return ENTRY_USELESS;
    }
    cut_links_to_surplus(profile, surplus);
    intern_strings(&header, profile);
    return ENTRY_MAPPED;
}
