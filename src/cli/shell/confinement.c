#include "cli/shell/confinement.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sqlite3.h>
#include <stdarg.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"

static struct {
    word_list roots;
    char *cache, *resolved_cache;
} allowed;

bool is_confined(void) {
    return allowed.roots.count > 0;
}

static bool is_within(const char *path, const char *folder) {
    size_t length = strlen(folder) - ends_with(folder, "/");
    return strncmp(path, folder, length) == 0 && (path[length] == '/' || !path[length]);
}

// The cache holds copies of captures from anywhere, so no link may lead into it.
static bool may_reach(const char *path, const char *resolved, bool writes) {
    if (resolved && is_within(resolved, allowed.resolved_cache) &&
        (is_within(path, allowed.cache) || is_within(path, allowed.resolved_cache)))
        return true;
    VEC_EACH(root, &allowed.roots)
        if (resolved && !writes && is_within(resolved, *root))
            return true;
    errno = EACCES;
    return false;
}

static bool needs_no_check(const char *path) {
    return !is_confined() || equals(path, "/dev/null") || equals(path, "/dev/urandom") ||
           equals(path, "/proc/self/statm");
}

// A file that is yet to be made is judged by its folder.
static bool may_open(const char *path, bool writes) {
    OWNED char *folder = path_folder(path);
    OWNED char *resolved = path_resolve(path) ?: path_resolve(folder);
    return may_reach(path, resolved, writes);
}

// A link may have been changed since may_open.
static bool may_keep(int descriptor, const char *path, bool writes) {
    OWNED char *link = format_string("/proc/self/fd/%d", descriptor);
    OWNED char *resolved = path_resolve(link);
    return may_reach(path, resolved, writes);
}

#define WRAPPED(name) __typeof__(name) __real_##name, __wrap_##name
int __open_2(const char *path, int flags); // what _FORTIFY_SOURCE may call for open
WRAPPED(open);
WRAPPED(__open_2);
WRAPPED(fopen);
WRAPPED(opendir);
WRAPPED(scandir);

static int open_checked(const char *path, int flags, int mode) {
    bool writes = flags & (O_ACCMODE | O_CREAT | O_TRUNC);
    if (needs_no_check(path))
        return __real_open(path, flags, mode);
    int descriptor = may_open(path, writes) ? __real_open(path, flags, mode) : -1;
    if (descriptor < 0 || may_keep(descriptor, path, writes))
        return descriptor;
    close(descriptor);
    return -1;
}

int __wrap_open(const char *path, int flags, ...) {
    va_list arguments;
    va_start(arguments, flags);
    int mode = flags & O_CREAT || (flags & O_TMPFILE) == O_TMPFILE ? va_arg(arguments, int) : 0;
    va_end(arguments);
    return open_checked(path, flags, mode);
}

int __wrap___open_2(const char *path, int flags) {
    return open_checked(path, flags, 0);
}

FILE *__wrap_fopen(const char *path, const char *mode) {
    bool writes = strpbrk(mode, "wa+");
    if (needs_no_check(path))
        return __real_fopen(path, mode);
    FILE *file = may_open(path, writes) ? __real_fopen(path, mode) : NULL;
    if (!file || may_keep(fileno(file), path, writes))
        return file;
    fclose(file);
    return NULL;
}

DIR *__wrap_opendir(const char *path) {
    return !is_confined() || may_open(path, false) ? __real_opendir(path) : NULL;
}

int __wrap_scandir(const char *path, struct dirent ***entries, int (*keep)(const struct dirent *),
                   int (*compare)(const struct dirent **, const struct dirent **)) {
    return !is_confined() || may_open(path, false) ? __real_scandir(path, entries, keep, compare)
                                                   : -1;
}

// SQLite opens a database's log, and files for sorting, by itself.
static bool confine_sqlite(void) {
    sqlite3_vfs *files = sqlite3_vfs_find(NULL);
    return files && files->iVersion >= 3 && files->xSetSystemCall &&
           files->xSetSystemCall(files, "open", (sqlite3_syscall_ptr)open_checked) == SQLITE_OK;
}

// Some compiler flags give these functions other names, which the linker then passes by.
static bool calls_are_checked(void) {
    int descriptor = open("/dev/zero", O_WRONLY | O_CLOEXEC);
    if (descriptor >= 0)
        close(descriptor);
    return descriptor < 0;
}

bool confine(word_list roots, struct error *error) {
    OWNED char *scratch = cache_folder("scratch", error);
    if (!scratch)
        return false;
    allowed.cache = format_string("%.*s", (int)(strlen(scratch) - strlen("scratch/")), scratch);
    allowed.resolved_cache = path_resolve(allowed.cache);
    if (!allowed.resolved_cache || setenv("TMPDIR", scratch, 1) != 0 ||
        setenv("SQLITE_TMPDIR", scratch, 1) != 0)
        return error_system(error, "cannot use %s", scratch);
    allowed.roots = roots;
    return (confine_sqlite() && calls_are_checked()) ||
           error_set(error, "this build of gpuscope cannot keep to its roots");
}
