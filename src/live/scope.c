// Opening, closing and reading.
#include "live/scope.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "live/drm/sysfs.h"
#include "live/profilers.h"

// Without persistence mode, NVML takes seconds for each GPU.
enum { SEARCH_TIMEOUTS = 30 };
#define LONGEST_TIMEOUT (3600 * NS_PER_S)

static const struct backend *const backends[BACKEND_COUNT] = {&nvidia_backend, &amd_backend,
                                                              &intel_backend};

static char *choose_root(const char *given, const char *variable, const char *usual) {
    const char *root = given ? given : secure_getenv(variable);
    return strdup(root && *root ? root : usual);
}

static void *run_search(void *argument) {
    struct search *search = argument;
    search->backend->search(search);
    return NULL;
}

static bool search_everywhere(struct gpuscope *scope) {
    bool started = true;
    for (size_t i = 0; i < BACKEND_COUNT; i++) {
        struct vendor *vendor = &scope->vendors[i];
        vendor->search.sysfs = scope->sysfs;
        vendor->search.procfs = scope->procfs;
        vendor->is_searching = thread_start(&vendor->thread, run_search, &vendor->search);
        started &= vendor->is_searching;
    }
    int64_t deadline = steady_now() + SEARCH_TIMEOUTS * scope->timeout_ns;
    for (struct vendor *vendor = scope->vendors; vendor < scope->vendors + BACKEND_COUNT;
         vendor++) {
        if (vendor->is_searching &&
            thread_join_within(vendor->thread, max_i64(deadline - steady_now(), 0)))
            vendor->is_searching = false;
        else
            search_fail(&vendor->search, "the driver did not answer in time");
    }
    return started;
}

static const char *or_null(const char *text) {
    return *text ? text : NULL;
}

// A search that hangs still gives what it has found so far.
static void take_results(struct vendor *vendor) {
    const struct backend *backend = vendor->search.backend;
    HOLD(&vendor->search.lock);
    memcpy(vendor->problem, vendor->search.problem, sizeof vendor->problem);
    vendor->shown = (struct gpuscope_backend){
        backend->vendor, backend->looks_for, or_null(vendor->problem), vendor->search.device_count};
}

static bool list_devices(struct gpuscope *scope) {
    struct live_device *found[BACKEND_COUNT * MOST_DEVICES_PER_VENDOR];
    size_t total = 0;
    for (size_t i = 0; i < BACKEND_COUNT; i++) {
        take_results(&scope->vendors[i]);
        total += scope->vendors[i].shown.device_count;
    }
    if (!(scope->devices = calloc(total + 1, sizeof *scope->devices)))
        return false;
    int32_t last_whole = -1;
    for (struct vendor *vendor = scope->vendors; vendor < scope->vendors + BACKEND_COUNT; vendor++)
        for (size_t i = 0; i < vendor->shown.device_count; i++) {
            struct live_device *device = found[scope->device_count] = vendor->search.devices[i];
            last_whole = device->is_instance ? last_whole : (int32_t)scope->device_count;
            scope->devices[scope->device_count++] = (struct gpuscope_device){
                .id = device->id,
                .vendor = vendor->shown.vendor,
                .name = or_null(device->name),
                .uuid = or_null(device->uuid),
                .pci_address = or_null(device->pci_address),
                .driver = or_null(device->driver),
                .parent = device->is_instance ? last_whole : -1,
                .has_rates = device->has_rates,
                .instance_id = device->is_instance ? device->instance_id : -1,
                .shares_memory = device->shares_memory};
        }
    return (scope->sampler = sampler_new(found, total, scope->timeout_ns)) != NULL;
}

int gpuscope_open(const struct gpuscope_options *given, struct gpuscope **opened) {
    struct gpuscope_options options = {0};
    if (given)
        copy_versioned(&options, sizeof options, given, given->size);
    if (opened)
        *opened = NULL;
    if (!opened || (given && given->size < sizeof given->size) || options.timeout_ns < 0)
        return GPUSCOPE_BAD_ARGUMENT;
    struct gpuscope *scope = calloc(1, sizeof *scope);
    if (!scope)
        return GPUSCOPE_NO_RESOURCES;
    scope->pid = getpid();
    scope->timeout_ns =
        min_i64(options.timeout_ns ? options.timeout_ns : NS_PER_S, LONGEST_TIMEOUT);
    scope->sysfs = choose_root(options.sysfs, "GPUSCOPE_SYSFS", "/sys");
    scope->procfs = choose_root(options.procfs, "GPUSCOPE_PROCFS", "/proc");
    recording_init(&scope->recording);
    for (size_t i = 0; i < BACKEND_COUNT; i++) {
        scope->vendors[i].search.backend = backends[i];
        pthread_mutex_init(&scope->vendors[i].search.lock, NULL);
    }
    if (!scope->sysfs || !scope->procfs || !search_everywhere(scope) || !list_devices(scope)) {
        gpuscope_close(scope);
        return GPUSCOPE_NO_RESOURCES;
    }
    profilers_look_again();
    *opened = scope;
    return GPUSCOPE_OK;
}

// Waits for every call into a driver to return, and makes some more.
static void *tear_down(void *argument) {
    struct gpuscope *scope = argument;
    sampler_free(scope->sampler);
    for (size_t i = 0; i < BACKEND_COUNT; i++) {
        if (scope->vendors[i].is_searching)
            pthread_join(scope->vendors[i].thread, NULL);
        search_release(&scope->vendors[i].search);
    }
    recording_free(&scope->recording);
    free(scope->devices);
    free(scope->sysfs);
    free(scope->procfs);
    free(scope);
    return NULL;
}

void gpuscope_close(struct gpuscope *scope) {
    if (check_handle(scope) != GPUSCOPE_OK)
        return;
    gpuscope_stop(scope);
    bool is_stalled = scope->sampler && sampler_is_stalled(scope->sampler);
    for (size_t i = 0; i < BACKEND_COUNT; i++)
        is_stalled |= scope->vendors[i].is_searching;
    int64_t patience_ns = is_stalled ? 0 : scope->timeout_ns;
    pthread_t thread;
    if (!thread_start(&thread, tear_down, scope)) {
        if (!is_stalled)
            tear_down(scope);
    } else if (!thread_join_within(thread, patience_ns)) {
        pthread_detach(thread);
    }
}

size_t gpuscope_device_count(const struct gpuscope *scope) {
    return scope ? scope->device_count : 0;
}

const struct gpuscope_device *gpuscope_get_device(const struct gpuscope *scope, size_t index) {
    return index < gpuscope_device_count(scope) ? &scope->devices[index] : NULL;
}

const struct gpuscope_backend *gpuscope_get_backend(const struct gpuscope *scope, size_t index) {
    return scope && index < BACKEND_COUNT ? &scope->vendors[index].shown : NULL;
}

int gpuscope_read(struct gpuscope *scope, struct gpuscope_sample *samples, size_t sample_size,
                  size_t capacity) {
    int status = check_array_call(scope, samples, sample_size, capacity);
    if (status != GPUSCOPE_OK)
        return status;
    size_t count = min_size(capacity, scope->device_count);
    struct gpuscope_sample *own = calloc(count + 1, sizeof *own);
    bool done = own && sampler_read(scope->sampler, ON_REQUEST, scope->timeout_ns, own, count);
    for (size_t i = 0; done && i < count; i++)
        copy_versioned((char *)samples + i * sample_size, sample_size, &own[i], sizeof *own);
    free(own);
    return done ? (int)count : GPUSCOPE_NO_RESOURCES;
}

int gpuscope_read_processes(struct gpuscope *scope, size_t device,
                            struct gpuscope_process *processes, size_t process_size,
                            size_t capacity) {
    int status = check_array_call(scope, processes, process_size, capacity);
    if (status != GPUSCOPE_OK || device >= scope->device_count)
        return status != GPUSCOPE_OK ? status : GPUSCOPE_BAD_ARGUMENT;
    struct process_list list = sampler_processes(scope->sampler, device);
    for (size_t i = 0; i < min_size(list.count, capacity); i++) {
        struct gpuscope_process *process = &list.items[i];
        char path[32];
        snprintf(path, sizeof path, "%lld/comm", (long long)process->pid);
        read_small_file(scope->procfs, path, process->name, sizeof process->name);
        copy_versioned((char *)processes + i * process_size, process_size, process,
                       sizeof *process);
    }
    free(list.items);
    if (list.is_starved)
        return GPUSCOPE_NO_RESOURCES;
    return list.is_known ? (int)list.count : GPUSCOPE_UNAVAILABLE;
}
