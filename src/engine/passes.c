// A collector that cannot count everything at once runs the program again for each set of counters.
#include "base/map.h"
#include "engine/roles.h"

static bool has_counters(const struct capture_file *file) {
    return file->role <= FILE_LAYER && file->contents &&
           file->contents->holds.measured.launches > 0;
}

struct first_pass {
    struct capture_file *file;
    size_t passes;
    uint32_t next; // of the same program
};

// Without a timeline their launches are the totals, so two runs would count twice.
static bool check_not_rerun(const struct capture_list *list, struct capture_file *first,
                            struct capture_file *file, struct error *error) {
    if (!may_equal(first->named_rank, file->named_rank))
        return true;
    VEC_EACH(other, &list->files)
        if (other->role == FILE_RANK && (!other->contents || other->contents->holds.work > 0))
            return true;
    return refuse_runs(list, &(file_list){(struct capture_file *[]){first, file}, 2},
                       "they have the same counters of the same kernels", error);
}

// The passes of several processes are dealt out evenly.
bool find_passes(struct capture_list *list, struct error *error) {
    OWNED struct first_pass *firsts = NEW(struct first_pass, list->files.count);
    SCOPED(map_free) struct map of_program = {0};
    uint32_t count = 0;
    VEC_EACH(file, &list->files) {
        if (!has_counters(file))
            continue;
        uint32_t *newest = map_at(&of_program, file->contents->holds.measured.program);
        struct first_pass *best = NULL;
        for (uint32_t i = *newest; i != MAP_ABSENT; i = firsts[i].next) {
            struct capture_file *first = firsts[i].file;
            if (!may_equal(first->named_rank, file->named_rank))
                continue;
            first->needs_detail = file->needs_detail = true;
            if (shared_metrics(first->contents, file->contents) <= 0.5 &&
                (!best || firsts[i].passes <= best->passes))
                best = &firsts[i];
        }
        if (best) {
            best->passes++;
            give_role(file, FILE_PASS, best->file);
        } else if (*newest == MAP_ABSENT ||
                   check_not_rerun(list, firsts[*newest].file, file, error)) {
            firsts[count] = (struct first_pass){file, 0, *newest};
            *newest = count++;
        } else {
            return false;
        }
    }
    return true;
}
