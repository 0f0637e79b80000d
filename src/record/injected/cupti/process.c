// What the log says of the process as a whole.
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/hash.h"
#include "record/injected/cupti/recorder.h"

static bool is_configured;
static struct cupti_process *logged;
static __thread uint32_t thread_id;

static void start_afresh(void) {
    logged = NULL;
    thread_id = 0;
}

static void configure(void) {
    static const struct log_kind kind = {"cupti", "GPUSCOPE_RECORD_CUPTI", CUPTI_LOG_MAGIC,
                                         CLOCK_REALTIME, start_afresh};
    is_configured = log_configure(&kind);
}

bool process_configure(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, configure);
    return is_configured;
}

// Slurm's variables are left out, since a task's own children would all claim its rank.
static void find_rank(struct cupti_process *process) {
    static const char *const variables[][2] = {{"RANK", "WORLD_SIZE"},
                                               {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
                                               {"PMI_RANK", "PMI_SIZE"}};
    process->rank = process->world_size = -1;
    for (size_t i = 0; i < COUNT_OF(variables) && process->rank < 0; i++) {
        int64_t rank = log_setting(variables[i][0], -1), size = log_setting(variables[i][1], -1);
        if (rank >= 0 && rank < size && size <= INT32_MAX) {
            process->rank = (int32_t)rank;
            process->world_size = (int32_t)size;
        }
    }
}

struct cupti_process *process_record(void) {
    static struct cupti_process unlogged; // serves where no log could be made
    if (logged)
        return logged;
    struct utsname host = {0};
    uname(&host);
    unlogged = (struct cupti_process){.host = hash_bytes(host.nodename, strlen(host.nodename)),
                                      .recording = log_setting("GPUSCOPE_RECORD_START_NS", 0)};
    find_rank(&unlogged);
    return logged = log_append(CUPTI_PROCESS, &unlogged.record, sizeof unlogged, NULL) ?: &unlogged;
}

bool stand_down(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    log_take_turn();
    struct cupti_process *process = process_record();
    vsnprintf(process->trouble, sizeof process->trouble, format, arguments);
    log_end_turn();
    va_end(arguments);
    return false;
}

void process_append(int type, struct log_record *record, size_t size, uint64_t *key,
                    const char *name) {
    log_take_turn();
    process_record();
    if (name)
        *key = log_name(name);
    log_append(type, record, size, NULL);
    log_end_turn();
}

uint32_t this_thread(void) {
    return thread_id ?: (thread_id = (uint32_t)syscall(SYS_gettid));
}
