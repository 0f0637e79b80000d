// Costly reductions, which are taken from the cache where the selection has one.
#pragma once

#include "analysis/aggregate/aggregate.h"
#include "link/selection.h"

// `reduce` must depend on nothing but the profile. Its `name` becomes part of a file's.
static inline void reduce_once(const struct selection *selection, const char *name,
                               void (*reduce)(const struct selection *, struct aggregate *),
                               struct aggregate *aggregate) {
    if (!selection_is_cached(selection)) {
        reduce(selection, aggregate);
        return;
    }
    SCOPED(text_free) struct text bytes = {0};
    if (!selection->cache->fetch(selection->profile, name, &bytes)) {
        SCOPED(aggregate_free) struct aggregate own = {0};
        reduce(selection, &own);
        aggregate_pack(&own, &bytes);
        selection->cache->keep(selection->profile, name, &bytes);
    }
    aggregate_unpack(aggregate, bytes.bytes, bytes.length);
}
