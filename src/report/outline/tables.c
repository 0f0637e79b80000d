// A timeline's outline as tables. Names and origins repeat, so events refer to them by position.
#include "analysis/aggregate/cells.h"
#include "analysis/aggregate/event_cells.h"
#include "base/map.h"
#include "base/number.h"
#include "report/outline/sketch.h"

// Distinct names take at most this much of a page; later ones are left out, and counted.
enum { LONGEST_NAME = 200, MOST_NAME_BYTES = 2 << 20, MOST_ORIGIN_BYTES = 2 << 20 };

static const char *const kind_names[] = {"compute", "communication", "transfer", "operator",
                                         "module",  "frame",         "region",   "step",
                                         "call",    "wait"};

struct listing {
    const struct sketch *sketch;
    const struct profile *profile;
    struct table *names, *origins, *host, *work, *path;
    struct string_pool name_keys, origin_keys;
    size_t name_bytes, origin_bytes;
    int64_t abridged; // events that go without their name or origin
    struct origins finder;
    struct map call_positions; // in `host`
    struct map thread_tracks;
    bool *is_critical; // by row of work
    struct text scratch;
};

// Returns the bytes that it takes.
static size_t table_brief(struct table *table, const char *text) {
    size_t length = text ? strnlen(text, LONGEST_NAME + 1) : 0;
    if (length <= LONGEST_NAME) {
        table_text(table, text);
        return length;
    }
    for (length = LONGEST_NAME; (text[length] & 0xC0) == 0x80;)
        length--;
    table_format(table, "%.*s…", (int)length, text);
    return length;
}

// `op` is the range whose inputs belong to the name, or NO_ROW. `family` is for GPU work.
static int64_t name_position(struct listing *listing, uint8_t kind, enum family family,
                             string_id name, row_id op) {
    enum { ROW_BYTES = 24 };
    const struct profile *profile = listing->profile;
    uint32_t key[] = {kind, family, name,
                      op == NO_ROW ? NO_ROW : rare_at(profile->ranges.inputs, op)};
    string_id id = pool_find(&listing->name_keys, key, sizeof key);
    if (id)
        return id - 1;
    if (name && listing->name_bytes > MOST_NAME_BYTES) {
        listing->abridged++;
        return name_position(listing, kind, family, NO_STRING, NO_ROW);
    }
    text_truncate(&listing->scratch, 0);
    bool has_inputs = op != NO_ROW && add_inputs(&listing->scratch, profile, op);
    table_borrowed_text(listing->names, kind_names[kind]);
    listing->name_bytes += ROW_BYTES + table_brief(listing->names, text_of(profile, name));
    listing->name_bytes += table_brief(listing->names, has_inputs ? listing->scratch.bytes : NULL);
    table_borrowed_text(listing->names, kind == CLASS_COMPUTE ? family_name(family) : NULL);
    return pool_intern(&listing->name_keys, key, sizeof key) - 1;
}

// Who launched the work, and in what shape. A backward kernel has its forward operator's module.
static int64_t origin_position(struct listing *listing, row_id work) {
    enum { ROW_BYTES = 64 };
    const struct profile *profile = listing->profile;
    struct place place = work_place(profile, work), forward = forward_place(profile, place);
    row_id op = work_op(profile, work), config = profile->work.config[work];
    struct caller caller = caller_at(&listing->finder, place, op);
    bool is_backward = forward.range != NO_ROW;
    const char *source = is_backward ? origin_source(&listing->finder, forward) : NULL;
    const char *module = origin_path(&listing->finder, is_backward ? forward : place, RANGE_MODULE);
    source = source ? source : caller.source;
    const uint64_t numbers[] = {
        pair_key(caller.op, caller.region), (uintptr_t)source, is_backward,
        pair_key(config, op == NO_ROW ? NO_ROW : rare_at(profile->ranges.inputs, op))};
    struct text *key = &listing->scratch;
    text_truncate(key, 0);
    text_append(key, (const char *)numbers, sizeof numbers);
    text_add(key, module ? module : "");
    string_id id = pool_find(&listing->origin_keys, key->bytes, key->length);
    if (id)
        return id - 1;
    if (listing->origin_bytes > MOST_ORIGIN_BYTES) {
        listing->abridged++;
        return UNKNOWN;
    }
    id = pool_intern(&listing->origin_keys, key->bytes, key->length);
    text_truncate(key, 0);
    const char *inputs = op != NO_ROW && add_inputs(key, profile, op) ? key->bytes : NULL;
    const char *texts[] = {text_of(profile, caller.op), inputs, module, source,
                           text_of(profile, caller.region)};
    listing->origin_bytes += ROW_BYTES;
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        listing->origin_bytes += table_brief(listing->origins, texts[i]);
    table_bool(listing->origins, is_backward);
    table_shape(listing->origins, profile, config);
    table_int(listing->origins, config_at(profile, config).registers);
    table_int(listing->origins, config_at(profile, config).shared_bytes);
    return id - 1;
}

static int64_t position_in(const struct map *map, row_id row) {
    uint32_t position = row == NO_ROW ? MAP_ABSENT : map_get(map, row);
    return position == MAP_ABSENT ? UNKNOWN : position;
}

// clang-format off
#define BLOCK_COLUMNS                                                                              \
    {"track", COLUMN_ID}, {"start_ns", COLUMN_NS}, {"duration_ns", COLUMN_NS},                     \
    {"events", COLUMN_COUNT}
// clang-format on

static void table_block(struct table *table, const struct listing *listing,
                        const struct block *block) {
    table_int(table, block->track);
    table_int(table, block->start - listing->sketch->origin);
    table_int(table, block->end - block->start);
    table_int(table, block->count);
}

static void list_host(struct listing *listing, const struct block *block) {
    const struct profile *profile = listing->profile;
    bool is_call = block->kind >= EVENT_CALL, is_one = block->count == 1;
    string_id name = !is_one   ? NO_STRING
                     : is_call ? profile->calls.name[block->row]
                               : profile->ranges.name[block->row];
    if (is_call && is_one)
        *map_at(&listing->call_positions, block->row) = (uint32_t)table_rows(listing->host);
    table_block(listing->host, listing, block);
    table_int(listing->host, name_position(listing, block->kind, FAMILY_OTHER, name,
                                           is_one && !is_call ? block->row : NO_ROW));
}

static void list_work(struct listing *listing, const struct block *block) {
    const struct profile *profile = listing->profile;
    struct table *table = listing->work;
    bool is_one = block->count == 1;
    row_id row = block->row;
    table_block(table, listing, block);
    enum work_class class = block->kind == FAMILY_TRANSFER        ? CLASS_TRANSFER
                            : block->kind == FAMILY_COMMUNICATION ? CLASS_COMMUNICATION
                                                                  : CLASS_COMPUTE;
    table_int(table, name_position(listing, class, block->kind,
                                   is_one ? work_label_id(profile, row) : NO_STRING, NO_ROW));
    table_int(table, is_one && listing->is_critical[row]);
    table_int(table, is_one ? origin_position(listing, row) : UNKNOWN);
    table_int(table,
              is_one ? position_in(&listing->call_positions, profile->work.call[row]) : UNKNOWN);
    table_int(table, is_one ? UNKNOWN : block->busy);
    table_int(table, is_one ? profile->work.bytes[row] : UNKNOWN);
}

static void list_piece(struct listing *listing, const struct block *block) {
    const struct path_piece *piece = &listing->sketch->path->pieces.items[block->row];
    table_block(listing->path, listing, block);
    table_int(listing->path, block->kind);
    table_int(listing->path,
              block->count == 1 ? position_in(&listing->thread_tracks, piece->thread) : UNKNOWN);
}

static void list_path_parts(struct listing *listing, struct result *result) {
    static const struct column columns[] = {
        {"part", COLUMN_TEXT}, {"words", COLUMN_TEXT}, {"time_ns", COLUMN_NS}};
    const struct path *path = listing->sketch->path;
    struct table *table = result_table(result, "parts", NULL, columns);
    if (!path)
        return;
    for (enum path_part part = 0; part < PATH_PARTS; part++) {
        table_borrowed_text(table, path_part_name(part));
        table_borrowed_text(table, path_part_words(part));
        table_int(table, path->totals[part]);
    }
    VEC_EACH(piece, &path->pieces)
        if (piece->work != NO_ROW && piece->part >= PATH_KERNEL &&
            piece->part <= PATH_COMMUNICATION)
            listing->is_critical[piece->work] = true;
}

static void list_tracks(struct listing *listing, struct result *result) {
    static const char *const kinds[] = {"thread", "stream", "path"};
    static const struct column columns[] = {{"kind", COLUMN_TEXT},     {"rank", COLUMN_ID},
                                            {"device", COLUMN_ID},     {"number", COLUMN_ID},
                                            {"name", COLUMN_TEXT},     {"events", COLUMN_COUNT},
                                            {"launches", COLUMN_COUNT}};
    const struct profile *profile = listing->profile;
    struct table *table = result_table(result, "tracks", NULL, columns);
    VEC_EACH(track, &listing->sketch->tracks) {
        table_borrowed_text(table, kinds[track->kind]);
        if (track->kind == TRACK_THREAD) {
            *map_at(&listing->thread_tracks, track->row) = (uint32_t)table_rows(table);
            table_int(table, profile->processes.rank[profile->threads.process[track->row]]);
            table_null(table);
            table_int(table, profile->threads.tid[track->row]);
            table_brief(table, text_of(profile, profile->threads.name[track->row]));
        } else if (track->kind == TRACK_STREAM) {
            row_id device = profile->streams.device[track->row];
            table_int(table, profile->devices.rank[device]);
            table_int(table, profile->devices.number[device]);
            table_int(table, profile->streams.number[track->row]);
            table_brief(table, text_of(profile, profile->devices.name[device]));
        } else {
            for (int unknown = 0; unknown < 4; unknown++)
                table_null(table);
        }
        table_int(table, track->events);
        table_int(table, track->launches);
    }
}

static void list_windows(const struct sketch *sketch, struct result *result) {
    static const struct column columns[] = {{"purpose", COLUMN_TEXT},
                                            {"number", COLUMN_ID},
                                            {"from_ns", COLUMN_NS},
                                            {"to_ns", COLUMN_NS},
                                            {"resolution_ns", COLUMN_NS}};
    const struct zone *zones = sketch->thinning.zones.items;
    struct table *table = result_table(result, "windows", NULL, columns);
    for (size_t i = 0; i < sketch->windows.count; i++) {
        table_borrowed_text(table, sketch->windows.items[i].purpose);
        table_int(table, sketch->windows.items[i].number);
        table_int(table, zones[i].from - sketch->origin);
        table_int(table, zones[i].to - sketch->origin);
        table_int(table, min_i64(zones[i].resolution, zones[0].resolution));
    }
}

void list_sketch(const struct sketch *sketch, struct result *result) {
    static const struct column name_columns[] = {{"kind", COLUMN_TEXT},
                                                 {"name", COLUMN_TEXT},
                                                 {"inputs", COLUMN_TEXT},
                                                 {"family", COLUMN_TEXT}};
    static const struct column origin_columns[] = {
        {"op", COLUMN_TEXT, 0, "operator"},
        {"inputs", COLUMN_TEXT},
        {"module", COLUMN_TEXT},
        {"source", COLUMN_TEXT},
        {"region", COLUMN_TEXT},
        {"backward", COLUMN_BOOL, SPARSE},
        SHAPE_COLUMNS,
        {"registers", COLUMN_COUNT},
        {"shared_bytes", COLUMN_BYTES, 0, "shared memory"}};
    static const struct column host_columns[] = {BLOCK_COLUMNS, {"name", COLUMN_ID}};
    static const struct column work_columns[] = {BLOCK_COLUMNS,
                                                 {"name", COLUMN_ID},
                                                 {"critical", COLUMN_COUNT},
                                                 {"origin", COLUMN_ID},
                                                 {"call", COLUMN_ID},
                                                 {"busy_ns", COLUMN_NS},
                                                 {"size_bytes", COLUMN_BYTES}};
    static const struct column path_columns[] = {
        BLOCK_COLUMNS, {"part", COLUMN_ID}, {"thread", COLUMN_ID}};
    const struct profile *profile = sketch->selection->profile;
    OWNED bool *is_critical = NEW(bool, profile->work.count);
    struct listing listing = {sketch, profile, .finder = {profile}, .is_critical = is_critical};
    list_tracks(&listing, result);
    list_windows(sketch, result);
    list_path_parts(&listing, result);
    listing.names = result_table(result, "names", NULL, name_columns);
    listing.origins = result_table(result, "origins", NULL, origin_columns);
    listing.host = result_table(result, "host", NULL, host_columns);
    listing.work = result_table(result, "work", NULL, work_columns);
    listing.path = result_table(result, "path", NULL, path_columns);
    VEC_EACH(block, &sketch->thinning.blocks) {
        enum track_kind kind = sketch->tracks.items[block->track].kind;
        if (kind == TRACK_THREAD)
            list_host(&listing, block);
        else if (kind == TRACK_STREAM)
            list_work(&listing, block);
        else
            list_piece(&listing, block);
    }
    if (listing.abridged > 0)
        result_note(result,
                    "To keep the page small, %s events go without their name or origin; "
                    "--step, --from and --to give a part of the capture in full.",
                    show_count(listing.abridged).text);
    pool_free(&listing.name_keys);
    pool_free(&listing.origin_keys);
    origins_free(&listing.finder);
    map_free(&listing.call_positions);
    map_free(&listing.thread_tracks);
    text_free(&listing.scratch);
}
