#include "link/origin.h"

#include "base/file.h"
#include "link/seek.h"

struct place place_at(const struct profile *profile, row_id thread, int64_t time, row_id *hint) {
    const struct ranges *ranges = &profile->ranges;
    row_id low = *hint = rows_before(ranges, *hint, thread, time + 1);
    row_id last = low > 0 && ranges->thread[low - 1] == thread ? low - 1 : NO_ROW;
    return (struct place){open_range_from(profile, last, time), thread, time};
}

struct place outer_place(const struct profile *profile, struct place place) {
    if (place.thread != NO_ROW && profile->threads.is_origin[place.thread])
        return call_place(profile, place.replay_plus_one - 1);
    row_id outer = place.thread == NO_ROW ? NO_ROW : profile->threads.outer[place.thread], hint = 0;
    return outer == NO_ROW ? NOWHERE : place_at(profile, outer, place.time, &hint);
}

#define FOR_EACH_PLACE(at, profile, place, kind)                                                   \
    for (struct place at = (place); at.thread != NO_ROW;                                           \
         at = (kind) == RANGE_REGION ? outer_place(profile, at) : NOWHERE)

row_id innermost_of_kind(const struct profile *profile, struct place place, enum range_kind kind) {
    FOR_EACH_PLACE(at, profile, place, kind)
        FOR_EACH_OPEN_RANGE(range, profile, at)
            if (profile->ranges.kind[range] == kind)
                return range;
    return NO_ROW;
}

struct place forward_place(const struct profile *profile, struct place place) {
    FOR_EACH_OPEN_RANGE(range, profile, place)
        if (rare_at(profile->ranges.forward, range) != NO_ROW)
            return range_place(profile, rare_at(profile->ranges.forward, range));
    return NOWHERE;
}

static bool is_in_package(const char *frame, const char *package) {
    for (const char *at = frame; (at = strstr(at, package)); at++) {
        size_t before = (size_t)(at - frame);
        bool installed = before > 9 && strncmp(at - 9, "packages", 8) == 0;
        if ((before == 0 || installed) && strspn(at + strlen(package), "/\\") > 0)
            return true;
    }
    return false;
}

// PyTorch strips the import path from frames, so the standard library is known by its file names.
static bool is_framework_frame(const char *frame) {
    static const char *const packages[] = {"torch",   "triton",     "functorch", "multiprocessing",
                                           "numpy",   "concurrent", "asyncio",   "importlib",
                                           "logging", "collections"};
    static const char *const files[] = {"contextlib.py(",  "functools.py(", "threading.py(",
                                        "runpy.py(",       "typing.py(",    "enum.py(",
                                        "dataclasses.py(", "copy.py(",      "abc.py("};
    if (!strstr(frame, "): ") ||
        (*frame == '<' && !starts_with(frame, "<ipython") && !starts_with(frame, "<stdin>")))
        return true;
    for (size_t i = 0; i < COUNT_OF(packages); i++)
        if (is_in_package(frame, packages[i]))
            return true;
    bool in_library = !strchr(frame, '/') || strstr(frame, "/lib/python");
    for (size_t i = 0; in_library && i < COUNT_OF(files); i++)
        if (starts_with(path_name(frame), files[i]))
            return true;
    return false;
}

// The first user's frame in a string, which is one frame or a whole stack; "" if there is none.
static const char *user_frame_in(struct origins *origins, string_id id) {
    if (!origins->user_frames)
        origins->user_frames = NEW(const char *, pool_id_limit(&origins->profile->strings));
    const char **known = &origins->user_frames[id];
    for (const char *rest = text_of(origins->profile, id); !*known && rest && *rest;) {
        size_t length = strcspn(rest, ";");
        const char *frame = arena_copy(&origins->arena, rest, length);
        if (!is_framework_frame(frame))
            *known = frame;
        rest += length + (rest[length] == ';');
    }
    return *known ? *known : (*known = "");
}

const char *stack_source(struct origins *origins, string_id stack) {
    const char *frame = stack ? user_frame_in(origins, stack) : "";
    return *frame ? frame : NULL;
}

const char *origin_source(struct origins *origins, struct place place) {
    const struct profile *profile = origins->profile;
    const struct ranges *ranges = &profile->ranges;
    FOR_EACH_OPEN_RANGE(range, profile, place) {
        string_id frames = NO_STRING;
        if (ranges->kind[range] == RANGE_FRAME)
            frames = ranges->name[range];
        else if (rare_at(ranges->inputs, range) != NO_ROW)
            frames = profile->inputs.stack[rare_at(ranges->inputs, range)];
        const char *frame = stack_source(origins, frames);
        if (frame)
            return frame;
    }
    return place.replay_plus_one ? origin_source(origins, outer_place(profile, place)) : NULL;
}

const char *origin_path(struct origins *origins, struct place place, enum range_kind kind) {
    const struct profile *profile = origins->profile;
    const struct ranges *ranges = &profile->ranges;
    size_t length = 0;
    FOR_EACH_PLACE(at, profile, place, kind)
        FOR_EACH_OPEN_RANGE(range, profile, at)
            if (ranges->kind[range] == kind)
                length += pool_length(&profile->strings, ranges->name[range]) + 1;
    if (length == 0)
        return NULL;
    char *path = text_reserve(&origins->scratch, length), *cursor = path + length;
    FOR_EACH_PLACE(at, profile, place, kind)
        FOR_EACH_OPEN_RANGE(range, profile, at) {
            if (ranges->kind[range] != kind)
                continue;
            size_t name_length = pool_length(&profile->strings, ranges->name[range]);
            *--cursor = '/';
            cursor -= name_length;
            if (name_length > 0)
                memcpy(cursor, range_name(profile, range), name_length);
        }
    path[length - 1] = '\0';
    return path;
}

void origins_free(struct origins *origins) {
    free(origins->user_frames);
    arena_free(&origins->arena);
    text_free(&origins->scratch);
}
