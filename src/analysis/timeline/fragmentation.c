#include "analysis/timeline/fragmentation.h"

#include "analysis/aggregate/event_cells.h"
#include "base/sort.h"

// Where something starts or ends in the address space.
struct edge {
    int8_t segments, borders, blocks;
};

struct edges {
    int_list addresses;
    VEC(struct edge) changes;
};

struct layout {
    int64_t allocated, unused, fragmented, largest_free;
};

int64_t most_reserved(const struct profile *profile, row_id device) {
    const struct segments *segments = &profile->segments;
    int64_t level = 0, most = UNKNOWN;
    for (row_id row = 0; row < segments->count; row++)
        if (segments->device[row] == device && segments->time[row] == UNKNOWN)
            most = level = add_capped(level, max_i64(segments->bytes[row], 0));
    for (row_id row = segments->count; row-- > 0;)
        if (segments->device[row] == device && segments->time[row] != UNKNOWN &&
            !segments->is_refused[row] && segments->bytes[row] != UNKNOWN)
            most = max_i64(most, level = level_after(level, -segments->bytes[row]));
    return most;
}

static void add_extent(struct edges *edges, int64_t address, int64_t bytes, struct edge edge) {
    if (address < 0 || bytes == UNKNOWN)
        return;
    vec_push(&edges->addresses, address);
    vec_push(&edges->changes, edge);
    vec_push(&edges->addresses, add_capped(address, llabs(bytes)));
    vec_push(&edges->changes, (struct edge){(int8_t)-edge.segments, 0, (int8_t)-edge.blocks});
}

// Those of the end, with every later change undone.
static void add_segments(struct edges *edges, const struct segments *segments, row_id device,
                         int64_t time) {
    for (row_id row = 0; row < segments->count; row++) {
        bool is_final = segments->time[row] == UNKNOWN;
        if (segments->device[row] != device || segments->is_refused[row] ||
            (!is_final && segments->time[row] <= time))
            continue;
        int8_t sign = is_final || segments->bytes[row] < 0 ? 1 : -1;
        add_extent(edges, segments->address[row], segments->bytes[row],
                   (struct edge){sign, segments->is_expandable[row] ? 0 : sign});
    }
}

// Likewise: the blocks of the end are the older ones, and those that were never freed.
static void add_blocks(struct edges *edges, const struct profile *profile,
                       const struct memory_ledger *ledger, const struct memory_pool *pool,
                       int64_t time) {
    const struct held_blocks *held = &profile->held_blocks;
    const struct allocations *events = &profile->allocations;
    for (row_id row = 0; row < held->count; row++)
        if (held->device[row] == pool->device)
            add_extent(edges, held->address[row], held->bytes[row], (struct edge){.blocks = 1});
    VEC_EACH(row, &pool->events) {
        int count = ledger->freed[*row] == NO_ROW;
        if (events->time[*row] > time)
            count += events->bytes[*row] < 0 ? 1 : -1;
        if (count)
            add_extent(edges, events->address[*row], events->bytes[*row],
                       (struct edge){.blocks = (int8_t)count});
    }
}

static struct layout sweep(const struct edges *edges) {
    size_t count = edges->addresses.count;
    const int64_t *addresses = edges->addresses.items;
    OWNED uint32_t *order = order_descending(count, addresses);
    struct layout layout = {0};
    int64_t segments = 0, blocks = 0, in_use = 0, spare = 0, run = 0; // the last three in a segment
    for (size_t i = count; i > 0;) {
        int64_t address = addresses[order[i - 1]], borders = 0;
        for (; i > 0 && addresses[order[i - 1]] == address; i--) {
            struct edge edge = edges->changes.items[order[i - 1]];
            segments += edge.segments, borders += edge.borders, blocks += edge.blocks;
        }
        if (segments <= 0 || borders > 0) {
            *(in_use ? &layout.fragmented : &layout.unused) += spare;
            layout.allocated += in_use;
            in_use = spare = run = 0;
        }
        int64_t length = segments > 0 && i > 0 ? addresses[order[i - 1]] - address : 0;
        *(blocks > 0 ? &in_use : &spare) += length;
        run = blocks > 0 ? 0 : run + length;
        layout.largest_free = max_i64(layout.largest_free, run);
    }
    return layout;
}

static void add_moment(struct table *table, const struct profile *profile,
                       const struct memory_ledger *ledger, const struct memory_pool *pool,
                       const char *moment, int64_t time, int64_t refused) {
    struct edges edges = {0};
    add_segments(&edges, &profile->segments, pool->device, time);
    add_blocks(&edges, profile, ledger, pool, time);
    struct layout layout = sweep(&edges);
    int64_t reserved = layout.allocated + layout.unused + layout.fragmented;
    int64_t rank = profile->devices.rank[pool->device],
            number = profile->devices.number[pool->device];
    table_int(table, rank);
    table_int(table, number);
    table_int(table, ledger->pools.count > 1 ? rank : UNKNOWN);
    table_int(table, ledger->pools.count > 1 ? number : UNKNOWN);
    table_text(table, moment);
    table_int(table, reserved);
    table_int(table, layout.allocated);
    table_int(table, layout.unused);
    table_int(table, layout.fragmented);
    table_real(table, percent_of(layout.fragmented, reserved));
    table_int(table, layout.largest_free);
    table_int(table, refused);
    vec_free(&edges.addresses);
    vec_free(&edges.changes);
}

void list_fragmentation(const struct profile *profile, const struct memory_ledger *ledger,
                        const struct memory_pool *pool, int64_t peak_time, struct result *result) {
    static const struct column columns[] = {
        GPU_COLUMNS,
        {"moment", COLUMN_TEXT},
        {"reserved_bytes", COLUMN_BYTES},
        {"allocated_bytes", COLUMN_BYTES},
        {"unused_bytes", COLUMN_BYTES},
        {"fragmented_bytes", COLUMN_BYTES},
        {"fragmented_pct", COLUMN_PERCENT, 0, "of reserved"},
        {"largest_free_bytes", COLUMN_BYTES, OPTIONAL},
        {"refused_bytes", COLUMN_BYTES, SPARSE},
    };
    const struct segments *segments = &profile->segments;
    if (!pool->initial_is_known || most_reserved(profile, pool->device) == UNKNOWN)
        return;
    row_id refusal = NO_ROW;
    for (row_id row = 0; row < segments->count; row++)
        refusal =
            segments->device[row] == pool->device && segments->is_refused[row] ? row : refusal;
    struct table *table =
        result_find_table(result, "fragmentation")
            ?: result_table(result, "fragmentation", "Reserved by the allocator", columns);
    add_moment(table, profile, ledger, pool, "peak", peak_time, UNKNOWN);
    if (refusal != NO_ROW)
        add_moment(table, profile, ledger, pool, "out of memory", segments->time[refusal],
                   segments->bytes[refusal]);
    add_moment(table, profile, ledger, pool, "end", INT64_MAX, UNKNOWN);
    result_note(result,
                "Unused is in empty segments, which torch.cuda.empty_cache() gives back. "
                "Fragmented is the rest of the segments that hold a block, rounding included.");
}
