#include "engine/lookup.h"

#include "base/pattern.h"
#include "base/sort.h"

static bool suggest(const char *what, const char *verb, const char *pattern,
                    const struct candidate *candidates, size_t count, struct error *error) {
    enum { MOST_SUGGESTIONS = 3 };
    int64_t most_slips = (int64_t)strlen(pattern) / 3;
    OWNED int64_t *closeness = NEW(int64_t, count);
    for (size_t i = 0; i < count; i++) {
        const char *name = candidates[i].alias ? candidates[i].alias : candidates[i].name;
        closeness[i] = name ? -(int64_t)edit_distance_within(pattern, name) : UNKNOWN;
    }
    OWNED uint32_t *order = order_descending(count, closeness);
    SCOPED(text_free) struct text near = {0};
    for (size_t i = 0; i < min_size(count, MOST_SUGGESTIONS); i++) {
        const struct candidate *candidate = &candidates[order[i]];
        if (closeness[order[i]] >= -most_slips)
            text_format(&near, "%s%.100s", i ? ", " : "",
                        candidate->alias ? candidate->alias : candidate->name);
    }
    if (near.length > 0)
        return error_set(error, "no %s matches '%s'; did you mean %s?", what, pattern, near.bytes);
    return error_set(error, "no %s matches '%s'; `gpuscope %s` lists them", what, pattern, verb);
}

static bool *lookup(const char *what, const char *verb, const char *pattern,
                    const struct candidate *candidates, size_t count, struct error *error) {
    bool *matched = NEW(bool, count), any_name = false, any_match = false;
    bool is_valid = pattern_match(pattern, candidates, count, matched, error);
    for (size_t i = 0; i < count; i++) {
        any_name |= candidates[i].name != NULL;
        any_match |= matched[i];
    }
    if (is_valid &&
        (any_match || !any_name || suggest(what, verb, pattern, candidates, count, error)))
        return matched;
    free(matched);
    return NULL;
}

bool *lookup_kernels(const struct profile *profile, const char *pattern, struct error *error) {
    OWNED struct candidate *candidates = kernel_candidates(profile);
    return lookup("kernel", "kernels", pattern, candidates, profile->kernels.count, error);
}

bool *lookup_operators(const struct profile *profile, const char *pattern, struct error *error) {
    OWNED struct candidate *candidates = range_candidates(profile, 1U << RANGE_OPERATOR);
    return lookup("operator", "ops", pattern, candidates, pool_id_limit(&profile->strings), error);
}
