#include "record/injection.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/hash.h"
#include "base/text.h"

extern const char python_sitecustomize[], python_hook[], python_recorder[], python_torch[],
    python_steps[];
extern const char cupti_recorder[], cupti_recorder_end[];
extern const char opencl_layer[] __attribute__((weak)), opencl_layer_end[] __attribute__((weak));

struct carried_file {
    const char *name, *bytes;
    size_t length;
};

// Containers often have no home to write in.
static char *private_temporary_folder(struct error *error) {
    const char *parent = getenv("TMPDIR");
    char *path = format_string("%s/gpuscope-%u", parent && *parent == '/' ? parent : "/tmp",
                               (unsigned)geteuid());
    struct stat status;
    mkdir(path, 0700);
    if (lstat(path, &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == geteuid() &&
        (status.st_mode & 077) == 0)
        return path;
    error_prefix(error, "%s is no private folder, and the cache failed", path);
    free(path);
    return NULL;
}

static bool unpack_file(const char *folder, const struct carried_file *file, struct error *error) {
    OWNED char *path = format_string("%s/%s", folder, file->name);
    struct stat status;
    if (stat(path, &status) == 0 && (size_t)status.st_size == file->length)
        return true;
    SCOPED(output_discard) struct output_file output = {0};
    if (!output_open(&output, path, error))
        return false;
    fwrite(file->bytes, 1, file->length, output.stream);
    return output_commit(&output, error);
}

// The folder is named after the contents, so that versions can run side by side.
static char *unpack_below(char *parent, const struct carried_file *files, size_t count,
                          struct error *error) {
    uint64_t hash = 0;
    for (size_t i = 0; i < count; i++)
        hash = hash_mix(hash, hash_bytes(files[i].bytes, files[i].length));
    char *folder = parent ? format_string("%s/%016llx", parent, (unsigned long long)hash) : NULL;
    free(parent);
    if (folder)
        mkdir(folder, 0700);
    for (size_t i = 0; folder && i < count; i++) {
        if (!unpack_file(folder, &files[i], error)) {
            free(folder);
            return NULL;
        }
    }
    return folder;
}

static char *unpack(const struct carried_file *files, size_t count, struct error *error) {
    char *folder = unpack_below(cache_folder("record", error), files, count, error);
    return folder ? folder : unpack_below(private_temporary_folder(error), files, count, error);
}

static char *unpack_library(const char *name, const char *start, const char *end,
                            struct error *error) {
    const struct carried_file file = {name, start, (uintptr_t)end - (uintptr_t)start};
    OWNED char *folder = unpack(&file, 1, error);
    return folder ? format_string("%s/%s", folder, name) : NULL;
}

char *unpack_cupti_recorder(struct error *error) {
    return unpack_library(CUPTI_RECORDER_NAME, cupti_recorder, cupti_recorder_end, error);
}

bool has_opencl_layer(void) {
    return opencl_layer != NULL;
}

char *unpack_opencl_layer(struct error *error) {
    if (!has_opencl_layer()) {
        error_set(error, "this gpuscope was built without its OpenCL layer; install the OpenCL "
                         "headers (opencl-c-headers) and build it again");
        return NULL;
    }
    return unpack_library("libgpuscope-opencl.so", opencl_layer, opencl_layer_end, error);
}

char *unpack_python_hook(struct error *error) {
    const struct carried_file files[] = {
        {"gpuscope_hook.py", python_hook, strlen(python_hook)},
        {"gpuscope_recorder.py", python_recorder, strlen(python_recorder)},
        {"gpuscope_steps.py", python_steps, strlen(python_steps)},
        {"gpuscope_torch.py", python_torch, strlen(python_torch)},
        {"sitecustomize.py", python_sitecustomize, strlen(python_sitecustomize)}};
    return unpack(files, COUNT_OF(files), error);
}
