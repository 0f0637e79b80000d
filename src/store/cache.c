#include "store/cache.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <time.h>
#include <unistd.h>

#include "base/file.h"
#include "base/hash.h"
#include "base/number.h"
#include "base/temporary.h"
#include "store/cache_entry.h"

#define DEFAULT_LIMIT_BYTES (INT64_C(10) << 30)
#define DEFAULT_FROM_BYTES (INT64_C(16) << 20)
enum { USUAL_COMPRESSION = 16, BUSY_SECONDS = 600 };

static const char entry_suffix[] = ".columns";

static int64_t setting(const char *name, int64_t fallback) {
    const char *text = getenv(name);
    int64_t value;
    return text && parse_integer(text, &value) && value >= 0 ? value : fallback;
}

static int64_t limit_bytes(void) {
    return setting("GPUSCOPE_CACHE_LIMIT_BYTES", DEFAULT_LIMIT_BYTES);
}

// The change time cannot be set back, so an edit shows even where size and date are restored.
static void add_file_state(struct text *state, const char *path) {
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return;
    const int64_t facts[] = {(int64_t)status.st_ino, status.st_size,        status.st_mtim.tv_sec,
                             status.st_mtim.tv_nsec, status.st_ctim.tv_sec, status.st_ctim.tv_nsec};
    text_append(state, (const char *)facts, sizeof facts);
}

static void add_companions_state(struct text *state, const char *prefix) {
    SCOPED(arena_free) struct arena arena = {0};
    word_list paths = {0};
    struct error ignored;
    list_with_prefix(prefix, &arena, &paths, &ignored);
    VEC_EACH(path, &paths) {
        text_add(state, *path);
        add_file_state(state, *path);
    }
    vec_free(&paths);
}

// 0 if this program cannot be told from another build.
static uint64_t identity_of(const struct cached_capture *capture) {
    SCOPED(text_free) struct text state = {0};
    OWNED char *target = path_resolve(capture->path);
    OWNED char *database_log = format_string("%s-wal", target ?: capture->path);
    add_file_state(&state, "/proc/self/exe");
    if (state.length == 0)
        return 0;
    add_file_state(&state, capture->path);
    add_file_state(&state, database_log);
    if (capture->companions)
        add_companions_state(&state, capture->companions);
    return hash_mix(hash_bytes(state.bytes, state.length),
                    hash_bytes(capture->head, capture->head_length));
}

// Where times are whole seconds, a file that is this new could change again unnoticed.
static bool is_too_new(const struct stat *status) {
    return status->st_ctim.tv_nsec == 0 && time(NULL) - status->st_ctim.tv_sec < 3;
}

struct cache_slot cache_slot_of(const struct cached_capture *capture) {
    int64_t smallest = setting("GPUSCOPE_CACHE_FROM_BYTES", DEFAULT_FROM_BYTES);
    struct stat status;
    if (stat(capture->path, &status) != 0 || !S_ISREG(status.st_mode) || is_too_new(&status) ||
        status.st_size < smallest / (capture->is_compressed ? USUAL_COMPRESSION : 1) ||
        limit_bytes() == 0)
        return (struct cache_slot){0};
    struct error ignored;
    OWNED char *folder = cache_folder("profiles", &ignored);
    OWNED char *place = path_resolve(capture->path);
    uint64_t identity = identity_of(capture);
    if (!folder || !place || !identity)
        return (struct cache_slot){0};
    unsigned long long name = hash_bytes(place, strlen(place));
    return (struct cache_slot){*capture, format_string("%s/%016llx%s", folder, name, entry_suffix),
                               identity};
}

uint64_t cache_key_of(const struct cache_slot *slot) {
    const char *path = slot->capture.path;
    bool is_unchanged = slot->entry_path && identity_of(&slot->capture) == slot->identity;
    return is_unchanged ? hash_mix(slot->identity, hash_bytes(path, strlen(path))) : 0;
}

// -1 if there is none, or it is another user's.
static int open_entry(const char *path, struct stat *status) {
    int descriptor = path ? open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK) : -1;
    if (descriptor < 0 || (fstat(descriptor, status) == 0 && status->st_uid == geteuid()))
        return descriptor;
    close(descriptor);
    return -1;
}

bool cache_fetch(struct cache_slot *slot, unsigned parts, unsigned threads,
                 struct profile *profile) {
    struct stat status;
    int descriptor = open_entry(slot->entry_path, &status);
    if (descriptor < 0)
        return false;
    enum entry_state state = cache_entry_map(descriptor, slot->identity, parts, threads, profile);
    slot->holds_other_parts = state == ENTRY_LACKS_PARTS;
    if (state == ENTRY_MAPPED) {
        futimens(descriptor, NULL); // the least recently used entries go first
        if (!slot->capture.companions && !slot->capture.is_saved)
            profile->sources.path[0] = profile_string(profile, slot->capture.path);
    }
    close(descriptor);
    return state == ENTRY_MAPPED;
}

struct kept_file {
    const char *path;
    int64_t bytes, used_ns;
    bool may_be_in_use; // removing a finished entry harms nobody who has it open
};

static int compare_by_use(const void *left, const void *right) {
    return compare_i64(((const struct kept_file *)left)->used_ns,
                       ((const struct kept_file *)right)->used_ns);
}

// Frees the oldest files, among them converted reports and what killed runs left half written,
// until there is room for an entry of `bytes`. A large cache gets room for more: it returns how
// much.
static int64_t shrink(int64_t limit, int64_t bytes) {
    enum { LARGE = 32, SHARE = 8 };
    static const char *const folders[] = {"profiles", "derived", "nsys"};
    SCOPED(arena_free) struct arena arena = {0};
    VEC(struct kept_file) files = {0};
    word_list paths = {0};
    struct error ignored;
    for (size_t i = 0; i < COUNT_OF(folders); i++) {
        OWNED char *folder = cache_folder(folders[i], &ignored);
        if (folder)
            list_folder(folder, &arena, &paths, &ignored);
    }
    int64_t total = 0;
    VEC_EACH(path, &paths) {
        struct stat status;
        if (lstat(*path, &status) != 0 || !S_ISREG(status.st_mode))
            continue;
        bool is_new = time(NULL) - status.st_mtim.tv_sec < BUSY_SECONDS;
        int64_t used_ns = status.st_mtim.tv_sec * 1000000000 + status.st_mtim.tv_nsec;
        vec_push(&files, (struct kept_file){*path, status.st_size, used_ns,
                                            is_new && !ends_with(*path, entry_suffix)});
        total += status.st_size;
    }
    int64_t spare = files.count < LARGE ? 0 : min_i64(total, limit) / SHARE;
    int64_t wanted_bytes = limit - bytes - spare;
    vec_sort(&files, compare_by_use);
    VEC_EACH(file, &files)
        if (total > wanted_bytes && !file->may_be_in_use && unlink(file->path) == 0)
            total -= file->bytes;
    vec_free(&files);
    vec_free(&paths);
    return spare;
}

// Listing the cache for each rank of a job would cost ranks times entries.
static void make_room(int64_t limit, int64_t bytes) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static int64_t spare_bytes;
    pthread_mutex_lock(&lock);
    spare_bytes = spare_bytes > bytes ? spare_bytes - bytes : shrink(limit, bytes);
    pthread_mutex_unlock(&lock);
}

// The cache must never be what fills a disk.
static bool disk_has_room(int descriptor, uint64_t bytes) {
    struct statvfs disk;
    return fstatvfs(descriptor, &disk) != 0 || bytes <= (uint64_t)disk.f_bavail * disk.f_frsize / 2;
}

// There is no fsync: after a power cut, the checksums find a torn entry.
void cache_keep(const struct cache_slot *slot, unsigned parts, const struct profile *profile) {
    int64_t bytes = (int64_t)cache_entry_bytes(profile), limit = limit_bytes();
    if (!cache_key_of(slot) || bytes > limit)
        return;
    unlink(slot->entry_path);
    make_room(limit, bytes);
    OWNED char *partial = format_string("%s.XXXXXX", slot->entry_path);
    int descriptor = mkostemp(partial, O_CLOEXEC);
    if (descriptor < 0)
        return;
    temporary_remember(partial);
    bool done = disk_has_room(descriptor, (uint64_t)bytes) &&
                cache_entry_write(descriptor, slot->identity, parts, profile);
    if (close(descriptor) != 0 || !done || rename(partial, slot->entry_path) != 0)
        unlink(partial);
    temporary_forget(partial);
    make_room(limit, 0); // others may have written meanwhile
}

// The file is a checksum, and then the bytes. It is written in place: another thread may end the
// process at any moment, and the checksum finds a torn one.
static char *derived_path(const struct profile *profile, const char *name) {
    struct error ignored;
    OWNED char *folder = cache_folder("derived", &ignored);
    return folder ? format_string("%s/%016llx-%s%s", folder, (unsigned long long)profile->cache_key,
                                  name, entry_suffix)
                  : NULL;
}

static uint64_t derived_checksum(const char *path, const struct text *bytes) {
    return hash_mix(hash_bytes(path_name(path), strlen(path_name(path))),
                    hash_bytes(bytes->bytes, bytes->length));
}

bool cache_fetch_derived(const struct profile *profile, const char *name, struct text *bytes) {
    OWNED char *path = derived_path(profile, name);
    struct stat status;
    uint64_t checksum = 0;
    int descriptor = open_entry(path, &status);
    if (descriptor < 0)
        return false;
    bool done = status.st_size <= limit_bytes() &&
                read(descriptor, &checksum, sizeof checksum) == sizeof checksum;
    if (done) {
        bytes->length = bytes->capacity = (size_t)status.st_size - sizeof checksum;
        bytes->bytes = allocate(bytes->length, 1);
        done = read(descriptor, bytes->bytes, bytes->length) == (ssize_t)bytes->length &&
               checksum == derived_checksum(path, bytes);
    }
    futimens(descriptor, NULL);
    close(descriptor);
    if (!done)
        text_free(bytes);
    return done;
}

void cache_keep_derived(const struct profile *profile, const char *name, const struct text *bytes) {
    OWNED char *path = derived_path(profile, name);
    int64_t size = (int64_t)(sizeof(uint64_t) + bytes->length), limit = limit_bytes();
    if (!path || size > limit)
        return;
    uint64_t checksum = derived_checksum(path, bytes);
    unlink(path);
    make_room(limit, size);
    int descriptor = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (descriptor < 0)
        return;
    bool done = disk_has_room(descriptor, (uint64_t)size) &&
                write_all(descriptor, &checksum, sizeof checksum) &&
                write_all(descriptor, bytes->bytes, bytes->length);
    if (close(descriptor) != 0 || !done)
        unlink(path);
}

void cache_slot_free(struct cache_slot *slot) {
    free(slot->entry_path);
    *slot = (struct cache_slot){0};
}
