// A fix often renames its kernel. This finds, for a kernel that is gone, the new one in its place.
#include "analysis/diff/comparison.h"
#include "link/kernel_name.h"

static enum side only_side(const struct item *item) {
    return !item->on[AFTER].launches ? BEFORE : !item->on[BEFORE].launches ? AFTER : SIDES;
}

static void join(struct item *a, struct item *b) {
    struct item *gone = only_side(a) == BEFORE ? a : b, *new = gone == a ? b : a;
    gone->after_name = new->name;
    gone->on[AFTER] = new->on[AFTER];
    new->on[AFTER] = (struct item_side){0};
}

struct spelling {
    const char *function; // the name from there on
    struct item *item;
    size_t shared; // characters in common with the next in alphabetical order
};

static int by_function(const void *left, const void *right) {
    const struct spelling *a = left, *b = right;
    int order = strcmp(a->function, b->function);
    return order ? order : strcmp(a->item->name, b->item->name);
}

static double launches_on(const struct item *item) {
    const struct item_side *on = &item->on[only_side(item)];
    return on->is_stepped ? on->launches_per_step : (double)on->launches;
}

// `rival` is the most that either has in common with any other kernel's name.
static bool succeeds(const struct comparison *comparison, const struct spelling pair[2],
                     size_t rival) {
    enum side first = only_side(pair[0].item), second = only_side(pair[1].item);
    size_t length = min_size(strcspn(pair[0].function, "<("), strcspn(pair[1].function, "<("));
    if (first == second || first == SIDES || second == SIDES || pair->shared <= rival ||
        pair->shared * 2 < length)
        return false;
    // A whole program has many instances of one template, which do different things.
    return comparison->is_of_chosen_kernels ||
           (rival < length && fabs(launches_on(pair[0].item) - launches_on(pair[1].item)) < 1e-6);
}

// Two names that start more alike than either does with any other are neighbours when sorted.
static void pair_by_name(const struct comparison *comparison, item_list *kernels) {
    OWNED struct spelling *names = NEW(struct spelling, kernels->count);
    for (size_t i = 0; i < kernels->count; i++)
        names[i] =
            (struct spelling){kernel_function_start(kernels->items[i].name), &kernels->items[i]};
    qsort(names, kernels->count, sizeof *names, by_function);
    for (struct spelling *name = names; name + 1 < names + kernels->count; name++)
        while (name->function[name->shared] &&
               name->function[name->shared] == name[1].function[name->shared])
            name->shared++;
    for (size_t i = 0; i + 1 < kernels->count; i++)
        if (succeeds(comparison, &names[i],
                     max_size(i ? names[i - 1].shared : 0, names[i + 1].shared)))
            join(names[i].item, names[i + 1].item);
}

// The one that has nearly all the time of those that are on this side only, or NULL.
static struct item *main_unpaired(item_list *kernels, enum side side) {
    static const double NEARLY_ALL = 0.8;
    struct item *largest = NULL;
    double all = 0;
    VEC_EACH(item, kernels) {
        if (only_side(item) != side || !item->on[side].launches)
            continue;
        all += (double)item->on[side].total;
        if (!largest || item->on[side].total > largest->on[side].total)
            largest = item;
    }
    return largest && (double)largest->on[side].total >= NEARLY_ALL * all ? largest : NULL;
}

void pair_successors(const struct comparison *comparison, item_list *kernels) {
    bool is_all = kernels->count == SIDES;
    pair_by_name(comparison, kernels);
    struct item *gone = main_unpaired(kernels, BEFORE), *new = main_unpaired(kernels, AFTER);
    if (gone && new && (is_all || comparison->is_of_chosen_kernels))
        join(gone, new);
    size_t kept = 0;
    VEC_EACH(item, kernels)
        if (item->on[BEFORE].launches || item->on[AFTER].launches)
            kernels->items[kept++] = *item;
    kernels->count = kept;
}
