// A process's rank: the one that its metadata states, else the one in its file's name, else its
// position among the processes with GPU work.
#include <ctype.h>

#include "base/file.h"
#include "link/link.h"

int64_t rank_in_file_name(const char *path) {
    static const char *const words[] = {"rank", "worker"};
    const char *name = path_name(path);
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        for (const char *at = name; (at = strcasestr(at, words[i])); at++) {
            const char *digits = at + strlen(words[i]);
            digits += *digits && strchr("-_=.", *digits);
            size_t length = strspn(digits, "0123456789");
            if (length > 0 && length <= 7 && (at == name || !isalpha((unsigned char)at[-1])))
                return strtoll(digits, NULL, 10);
        }
    }
    return UNKNOWN;
}

static const char *path_of(const struct profile *profile, row_id process) {
    const char *path = text_of(profile, profile->sources.path[profile->processes.source[process]]);
    return path ? path : "";
}

static int compare_processes(const void *left, const void *right, void *context) {
    const struct profile *profile = context;
    row_id a = *(const row_id *)left, b = *(const row_id *)right;
    int order = strverscmp(path_name(path_of(profile, a)), path_name(path_of(profile, b)));
    if (order == 0)
        order = compare_i64(profile->processes.source[a], profile->processes.source[b]);
    return order ? order : compare_i64(profile->processes.pid[a], profile->processes.pid[b]);
}

// A device whose work has no launch calls belongs to the first process of its source.
void adopt_devices(struct profile *profile) {
    struct devices *devices = &profile->devices;
    for (row_id device = 0; device < devices->count; device++) {
        row_id *owner = &devices->process[device];
        for (row_id row = 0; *owner == NO_ROW && row < profile->processes.count; row++)
            if (profile->processes.source[row] == devices->source[device])
                *owner = row;
        if (*owner == NO_ROW) {
            *owner = add_row(profile, processes);
            profile->processes.source[*owner] = devices->source[device];
        }
    }
}

bool *processes_with_work(const struct profile *profile) {
    bool *has_work = NEW(bool, profile->processes.count);
    for (row_id row = 0; row < profile->work.count; row++)
        has_work[profile->devices.process[work_device(profile, row)]] = true;
    return has_work;
}

// A file's name speaks for a process only where no other one in it has GPU work.
static int64_t given_rank(const struct profile *profile, row_id process, const bool *has_work) {
    const struct processes *processes = &profile->processes;
    if (processes->stated_rank[process] != UNKNOWN)
        return processes->stated_rank[process];
    int64_t named = rank_in_file_name(path_of(profile, process));
    size_t working = 0;
    for (row_id row = 0; named != UNKNOWN && row < processes->count; row++)
        working += has_work[row] && processes->source[row] == processes->source[process];
    return working <= 1 ? named : UNKNOWN;
}

bool rank_is_a_position(const struct profile *profile, row_id process, const bool *has_work) {
    return has_work[process] && given_rank(profile, process, has_work) == UNKNOWN;
}

void assign_ranks(struct profile *profile, int64_t first_position) {
    struct processes *processes = &profile->processes;
    OWNED bool *has_work = processes_with_work(profile);
    OWNED row_id *working = NEW(row_id, processes->count);
    size_t count = 0;
    for (row_id row = 0; row < processes->count; row++) {
        processes->rank[row] = given_rank(profile, row, has_work);
        if (has_work[row])
            working[count++] = row;
    }
    qsort_r(working, count, sizeof *working, compare_processes, profile);
    for (size_t position = 0; position < count; position++)
        if (processes->rank[working[position]] == UNKNOWN)
            processes->rank[working[position]] = first_position + (int64_t)position;
    for (row_id device = 0; device < profile->devices.count; device++)
        profile->devices.rank[device] = processes->rank[profile->devices.process[device]];
}
