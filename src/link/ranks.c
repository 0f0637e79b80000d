// A process's rank: the one that its metadata states, else the one in its file's name, else its
// position among the processes with GPU work.
#include <ctype.h>

#include "base/file.h"
#include "link/link.h"

// "worker_2:5" is a range of steps.
int64_t rank_in_file_name(const char *path) {
    static const char *const words[] = {"rank", "worker"};
    const char *name = path_name(path);
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        for (const char *at = name; (at = strcasestr(at, words[i])); at++) {
            const char *digits = at + strlen(words[i]);
            digits += *digits && strchr("-_=.", *digits);
            size_t length = strspn(digits, "0123456789");
            if (length > 0 && length <= 7 && digits[length] != ':' &&
                (at == name || !isalpha((unsigned char)at[-1])))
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
    return order ?: compare_i64(profile->processes.pid[a], profile->processes.pid[b]) ?: compare_i64(a, b);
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

int64_t named_rank(const struct profile *profile, row_id source) {
    return rank_in_file_name(text_of(profile, profile->sources.path[source]) ?: "");
}

row_list processes_with_work(const struct profile *profile) {
    OWNED bool *has_work = NEW(bool, profile->processes.count);
    row_list working = {0};
    for (row_id row = 0; row < profile->work.count; row++)
        has_work[profile->devices.process[work_device(profile, row)]] = true;
    for (row_id row = 0; row < profile->processes.count; row++)
        if (has_work[row])
            vec_push(&working, row);
    if (working.count > 1)
        qsort_r(working.items, working.count, sizeof(row_id), compare_processes, (void *)profile);
    return working;
}

// A file's name speaks for a process only where no other one in it has GPU work.
int64_t rank_by(struct numbering numbering, int64_t stated_rank, size_t index, size_t count) {
    int64_t given = stated_rank == UNKNOWN && count <= 1 ? numbering.named_rank : stated_rank;
    if (given != UNKNOWN && !numbering.is_by_position)
        return given;
    return numbering.position == UNKNOWN ? UNKNOWN : numbering.position + (int64_t)index;
}

static void pass_ranks_to_devices(struct profile *profile) {
    for (row_id device = 0; device < profile->devices.count; device++)
        profile->devices.rank[device] = profile->processes.rank[profile->devices.process[device]];
}

void assign_ranks(struct profile *profile, int64_t first_position) {
    struct processes *processes = &profile->processes;
    row_list working = processes_with_work(profile);
    OWNED size_t *of_source = NEW(size_t, profile->sources.count);
    VEC_EACH(row, &working)
        of_source[processes->source[*row]]++;
    for (row_id row = 0; row < processes->count; row++) {
        struct numbering given = {named_rank(profile, processes->source[row]), UNKNOWN};
        processes->rank[row] =
            rank_by(given, processes->stated_rank[row], 0, of_source[processes->source[row]]);
    }
    for (size_t position = 0; position < working.count; position++)
        if (processes->rank[working.items[position]] == UNKNOWN)
            processes->rank[working.items[position]] = first_position + (int64_t)position;
    pass_ranks_to_devices(profile);
    vec_free(&working);
}

void fix_ranks(struct profile *profile, struct numbering numbering) {
    struct processes *processes = &profile->processes;
    row_list working = processes_with_work(profile);
    struct numbering of_idle = numbering;
    if (!numbering.is_by_position || working.count != 1)
        of_idle.position = UNKNOWN;
    for (row_id row = 0; row < processes->count; row++)
        processes->rank[row] = rank_by(of_idle, processes->stated_rank[row], 0, working.count);
    for (size_t i = 0; i < working.count; i++)
        processes->rank[working.items[i]] =
            rank_by(numbering, processes->stated_rank[working.items[i]], i, working.count);
    for (row_id row = 0; row < processes->count; row++)
        processes->stated_rank[row] = processes->rank[row];
    pass_ranks_to_devices(profile);
    vec_free(&working);
}
