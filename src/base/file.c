#include "base/file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/sort.h"
#include "base/temporary.h"
#include "base/text.h"

bool path_exists(const char *path) {
    return access(path, F_OK) == 0;
}

bool path_is_folder(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

int64_t written_bytes(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) ? status.st_size : UNKNOWN;
}

const char *path_name(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

char *path_folder(const char *path) {
    const char *slash = strrchr(path, '/');
    if (!slash)
        return copy_string(".");
    return format_string("%.*s", slash == path ? 1 : (int)(slash - path), path);
}

char *path_resolve(const char *path) {
    char *resolved = realpath(path, NULL);
    if (!resolved && errno == ENOMEM)
        out_of_memory();
    return resolved;
}

size_t plain_name_length(const char *path) {
    bool is_packed = ends_with(path, ".gz") || ends_with(path, ".zst");
    return is_packed ? (size_t)(strrchr(path, '.') - path) : strlen(path);
}

bool plain_name_ends_with(const char *path, const char *suffix) {
    size_t length = plain_name_length(path), wanted = strlen(suffix);
    return length >= wanted && strncasecmp(path + length - wanted, suffix, wanted) == 0;
}

bool list_folder(const char *path, struct arena *arena, word_list *paths, struct error *error) {
    struct dirent **entries;
    int count = scandir(path, &entries, NULL, versionsort);
    if (count < 0)
        return error_system(error, "%s: cannot list the folder", path);
    const char *slash = ends_with(path, "/") ? "" : "/";
    for (int i = 0; i < count; i++) {
        if (entries[i]->d_name[0] != '.')
            vec_push(paths, arena_format(arena, "%s%s%s", path, slash, entries[i]->d_name));
        free(entries[i]);
    }
    free(entries);
    return true;
}

static int compare_paths(const void *left, const void *right) {
    return strcmp(path_name(*(const char *const *)left), path_name(*(const char *const *)right));
}

static int compare_versions(const void *left, const void *right) {
    return strverscmp(*(const char *const *)left, *(const char *const *)right);
}

bool list_with_prefix(const char *prefix, struct arena *arena, word_list *paths,
                      struct error *error) {
    enum { WORTH_KEEPING = 64 };
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static struct {
        struct stat status;
        word_list paths; // in the order of their bytes
        struct arena arena;
    } last;
    OWNED char *folder = path_folder(prefix);
    const char *start = path_name(prefix);
    struct stat status = {0};
    bool done = true;
    pthread_mutex_lock(&lock);
    if (stat(folder, &status) != 0 || last.paths.count < WORTH_KEEPING ||
        status.st_dev != last.status.st_dev || status.st_ino != last.status.st_ino ||
        memcmp(&status.st_ctim, &last.status.st_ctim, sizeof status.st_ctim) != 0) {
        arena_free(&last.arena);
        last.paths.count = 0;
        last.status = status;
        done = list_folder(folder, &last.arena, &last.paths, error);
        vec_sort(&last.paths, compare_paths);
    }
    const char **all = last.paths.items;
    for (size_t i = PARTITION_POINT(k, 0, last.paths.count, strcmp(path_name(all[k]), start) < 0);
         i < last.paths.count && starts_with(path_name(all[i]), start); i++)
        vec_push(paths, arena_format(arena, "%s%s", prefix, path_name(all[i]) + strlen(start)));
    pthread_mutex_unlock(&lock);
    vec_sort(paths, compare_versions);
    return done;
}

char *cache_folder(const char *name, struct error *error) {
    const char *root = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
    char *path;
    if (root && *root == '/') {
        path = format_string("%s/gpuscope/%s/", root, name);
    } else if (home && *home) {
        path = format_string("%s/.cache/gpuscope/%s/", home, name);
    } else {
        error_set(error, "there is no cache folder: set XDG_CACHE_HOME or HOME");
        return NULL;
    }
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        if (mkdir(path, 0700) != 0 && errno != EEXIST) {
            error_system(error, "cannot create %s (XDG_CACHE_HOME picks another place)", path);
            free(path);
            return NULL;
        }
        if (!slash[1])
            break;
        *slash = '/';
    }
    return path;
}

bool write_all(int descriptor, const void *bytes, size_t length) {
    for (const char *next = bytes; length > 0;) {
        ssize_t written = write(descriptor, next, length);
        if (written < 0 && errno != EINTR)
            return false;
        if (written > 0) {
            next += written;
            length -= (size_t)written;
        }
    }
    return true;
}

bool flush_all(FILE *stream) {
    if (fflush(stream) == 0 && !ferror(stream))
        return true;
    struct pollfd reader = {STDOUT_FILENO};
    return stream == stdout && poll(&reader, 1, 0) == 1 && reader.revents & (POLLERR | POLLHUP);
}

static FILE *create_beside(struct output_file *file) {
    static atomic_uint serial;
    char *folder = path_folder(file->path);
    FILE *stream = NULL;
    do {
        free(file->temporary_path);
        file->temporary_path = format_string("%s/.gpuscope-%d-%u.tmp", folder, (int)getpid(),
                                             atomic_fetch_add(&serial, 1));
        temporary_remember(file->temporary_path); // first, since a signal may come at any time
        stream = fopen(file->temporary_path, "wxe");
        if (!stream)
            temporary_forget(file->temporary_path);
    } while (!stream && errno == EEXIST);
    free(folder);
    return stream;
}

bool output_open(struct output_file *file, const char *path, struct error *error) {
    struct stat status;
    bool exists = stat(path, &status) == 0, direct = exists && !S_ISREG(status.st_mode);
    // Renaming over a symbolic link would replace the link, not the file that it names.
    char *resolved = exists && !direct ? path_resolve(path) : NULL;
    *file = (struct output_file){.path = resolved ? resolved : copy_string(path)};
    file->stream = direct ? fopen(path, "we") : create_beside(file);
    if (file->stream) {
        if (exists && !direct)
            fchmod(fileno(file->stream), status.st_mode & 0777);
        return true;
    }
    error_system(error, "%s: cannot write", path);
    output_discard(file);
    return false;
}

bool output_commit(struct output_file *file, struct error *error) {
    bool done = flush_all(file->stream);
    if (done && file->temporary_path)
        done = fsync(fileno(file->stream)) == 0 && rename(file->temporary_path, file->path) == 0;
    if (!done)
        error_system(error, "%s: cannot write", file->path);
    output_discard(file);
    return done;
}

void output_discard(struct output_file *file) {
    if (file->stream) {
        fclose(file->stream);
        if (file->temporary_path) {
            unlink(file->temporary_path);
            temporary_forget(file->temporary_path);
        }
    }
    free(file->temporary_path);
    free(file->path);
    *file = (struct output_file){0};
}
