// Finds a libcupti. The program's own goes first: once one is loaded, it is what the program's
// libraries get if they ask for that name.
#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "record/injected/cupti/recorder.h"

struct cupti_api cupti;
static int (*get_driver_version)(int *version);

struct search {
    int newest_major; // that the driver can serve
    char path[PATH_MAX];
};

static bool fits(const struct search *search) {
    const char *version = strstr(search->path, "libcupti.so.");
    long major = version ? strtol(version + strlen("libcupti.so."), NULL, 10) : 0;
    return major <= search->newest_major && access(search->path, R_OK) == 0;
}

static bool is_below(struct search *search, const char *path, const char *end, const char *rest) {
    snprintf(search->path, sizeof search->path, "%.*s/%s", (int)(end - path), path, rest);
    return fits(search);
}

static int is_cupti(struct dl_phdr_info *loaded, size_t size, void *context) {
    (void)size;
    struct search *search = context;
    return strstr(loaded->dlpi_name, "/libcupti.so") &&
           snprintf(search->path, sizeof search->path, "%s", loaded->dlpi_name) > 0;
}

static int has_a_wheel_nearby(struct dl_phdr_info *loaded, size_t size, void *search) {
    (void)size;
    const char *path = loaded->dlpi_name, *end = strstr(path, "-packages/");
    if (!end)
        return false;
    end += strlen("-packages");
    return is_below(search, path, end, "nvidia/cu13/lib/libcupti.so.13") ||
           is_below(search, path, end, "nvidia/cuda_cupti/lib/libcupti.so.12") ||
           is_below(search, path, end, "nvidia/cuda_cupti/lib/libcupti.so.11.8");
}

static int is_a_runtime_beside_one(struct dl_phdr_info *loaded, size_t size, void *search) {
    (void)size;
    const char *path = loaded->dlpi_name, *end = strstr(path, "/libcudart.so.");
    if (!end)
        return false;
    long major = strtol(end + strlen("/libcudart.so."), NULL, 10);
    char name[48];
    snprintf(name, sizeof name, major == 11 ? "libcupti.so.%ld.8" : "libcupti.so.%ld", major);
    return is_below(search, path, end, name);
}

static bool is_on_the_machine(struct search *search) {
    for (const char *list = getenv("GPUSCOPE_RECORD_LIBCUPTI"); list && *list;) {
        size_t length = strcspn(list, ":");
        snprintf(search->path, sizeof search->path, "%.*s", (int)length, list);
        if (fits(search))
            return true;
        list += length + (list[length] == ':');
    }
    return false;
}

static int driver_major(void) {
    void *driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
    get_driver_version = driver ? (int (*)(int *))dlsym(driver, "cuDriverGetVersion") : NULL;
    int version = 0;
    return get_driver_version && get_driver_version(&version) == 0 ? version / 1000 : INT_MAX;
}

static bool bind_functions(void *library, const char *path) {
    const char *missing = NULL;
#define BIND(name, ...) cupti.name = (__typeof__(cupti.name))dlsym(library, "cupti" #name);
#define NEED(name, ...) missing = cupti.name ? missing : "cupti" #name;
    CUPTI_FUNCTIONS(BIND)
    CUPTI_OPTIONAL_FUNCTIONS(BIND)
    CUPTI_FUNCTIONS(NEED)
    dlerror();
    return !missing || stand_down("there is no %s in %s", missing, path);
}

bool library_load(uint32_t *version) {
    struct search search = {driver_major()};
    if (!dl_iterate_phdr(is_cupti, &search) && !dl_iterate_phdr(has_a_wheel_nearby, &search) &&
        !dl_iterate_phdr(is_a_runtime_beside_one, &search) && !is_on_the_machine(&search))
        return stand_down("no libcupti was found that suits the driver; the CUDA toolkit and the "
                          "wheels of PyTorch and JAX have one, and LD_LIBRARY_PATH can name its "
                          "folder");
    void *library = dlopen(search.path, RTLD_NOW);
    if (!library)
        return stand_down("%s", dlerror());
    if (!bind_functions(library, search.path))
        return false;
    if (cupti.GetVersion(version) != 0 || *version < OLDEST_CUPTI || *version > NEWEST_CUPTI)
        return stand_down("it knows CUPTI from CUDA 11.8 to 13, and not version %u, in %s",
                          *version, search.path);
    return true;
}

bool stand_down_for(int result, const char *function) {
    const char *text = NULL;
    if (result == RESULT_HAS_A_SUBSCRIBER)
        return stand_down("another profiler holds CUPTI, which serves one at a time");
    cupti.GetResultString(result, &text);
    return stand_down("%s failed with %s (%d)", function, text ?: "an unknown error", result);
}

bool library_call_driver(void) {
    int version;
    return get_driver_version && get_driver_version(&version) == 0;
}
