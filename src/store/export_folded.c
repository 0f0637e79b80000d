// Folded stacks: "outer;inner;kernel NANOSECONDS".
#include "base/map.h"
#include "base/utf8.h"
#include "store/export.h"

// Stacks share their beginnings as a tree. Node 0 is the root.
struct node {
    uint32_t parent;
    string_id name; // in the folder's own pool
    int64_t weight;
};

struct frame {
    row_id range;
    uint32_t node;
};

struct folder {
    const struct profile *profile;
    VEC(struct node) nodes;
    struct map children;
    struct string_pool names;
    string_id *name_of; // by the profile's string id
    row_list open;
    VEC(struct frame) previous; // the last stack, outermost first; most of the next is the same
};

// The format has no quoting, so a semicolon in a name becomes a comma.
static string_id frame_name(struct folder *folder, const char *name) {
    SCOPED(text_free) struct text safe = {0};
    utf8_add_printable(&safe, name && *name ? name : "(unnamed)");
    for (char *at = safe.bytes; (at = strchr(at, ';'));)
        *at = ',';
    return pool_intern(&folder->names, safe.bytes, safe.length);
}

static uint32_t child_of(struct folder *folder, uint32_t parent, string_id recorded) {
    string_id *name = &folder->name_of[recorded];
    if (*name == NO_STRING)
        *name = frame_name(folder, text_of(folder->profile, recorded));
    uint32_t *child = map_at(&folder->children, pair_key(parent, *name));
    if (*child == MAP_ABSENT) {
        *child = (uint32_t)folder->nodes.count;
        vec_push(&folder->nodes, (struct node){parent, *name});
    }
    return *child;
}

// Steps are left out, so that all of them fold into one picture.
static uint32_t node_at(struct folder *folder, struct place place) {
    const struct profile *profile = folder->profile;
    folder->open.count = 0;
    FOR_EACH_OPEN_RANGE(range, profile, place)
        if (profile->ranges.kind[range] != RANGE_STEP)
            vec_push(&folder->open, range);
    while ((place = outer_place(profile, place)).thread != NO_ROW)
        FOR_EACH_OPEN_RANGE(range, profile, place)
            if (profile->ranges.kind[range] == RANGE_REGION)
                vec_push(&folder->open, range);
    uint32_t node = 0;
    for (size_t depth = 0; depth < folder->open.count; depth++) {
        row_id range = folder->open.items[folder->open.count - 1 - depth];
        if (depth >= folder->previous.count || folder->previous.items[depth].range != range) {
            folder->previous.count = depth;
            vec_push(&folder->previous,
                     (struct frame){range, child_of(folder, node, profile->ranges.name[range])});
        }
        node = folder->previous.items[depth].node;
    }
    return node;
}

static void add_work(struct folder *folder, row_id row) {
    const struct profile *profile = folder->profile;
    row_id kernel = profile->work.kernel[row];
    uint32_t leaf =
        child_of(folder, node_at(folder, work_place(profile, row)),
                 kernel == NO_ROW ? profile->work.name[row] : profile->kernels.short_name[kernel]);
    int64_t *weight = &folder->nodes.items[leaf].weight;
    add_to(weight, work_duration(profile, row));
}

static const char *line_of(struct folder *folder, uint32_t leaf, struct arena *arena) {
    const struct node *nodes = folder->nodes.items;
    SCOPED(text_free) struct text line = {0};
    folder->open.count = 0;
    for (uint32_t node = leaf; node != 0; node = nodes[node].parent)
        vec_push(&folder->open, node);
    for (size_t i = folder->open.count; i-- > 0;) {
        text_add(&line, pool_string(&folder->names, nodes[folder->open.items[i]].name));
        text_add_char(&line, i ? ';' : ' ');
    }
    return arena_format(arena, "%s%lld\n", line.bytes, (long long)nodes[leaf].weight);
}

static int compare_lines(const void *left, const void *right) {
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

int64_t export_folded(FILE *out, const struct selection *selection, struct result *result) {
    const struct profile *profile = selection->profile;
    OWNED string_id *name_of = NEW(string_id, pool_id_limit(&profile->strings));
    struct folder folder = {profile, .name_of = name_of};
    vec_push(&folder.nodes, (struct node){0});
    FOR_EACH_SELECTED(row, selection)
        add_work(&folder, row);
    SCOPED(arena_free) struct arena arena = {0};
    word_list lines = {0};
    for (uint32_t node = 1; node < folder.nodes.count; node++)
        if (folder.nodes.items[node].weight > 0)
            vec_push(&lines, line_of(&folder, node, &arena));
    vec_sort(&lines, compare_lines);
    VEC_EACH(line, &lines)
        fputs(*line, out);
    int64_t count = (int64_t)lines.count;
    if (profile->ranges.count == 0 && count > 0)
        result_note(result, "The capture has no operators, frames or regions, so each stack is "
                            "one kernel; record with_stack=True or NVTX ranges for more.");
    vec_free(&lines);
    vec_free(&folder.nodes);
    vec_free(&folder.open);
    vec_free(&folder.previous);
    map_free(&folder.children);
    pool_free(&folder.names);
    return count;
}
