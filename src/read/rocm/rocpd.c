// rocprofv3's rocpd databases. Their tables' names carry a UUID, so this reads the views.
#include <strings.h>

#include "codec/json_tree.h"
#include "read/database.h"
#include "read/format.h"
#include "read/rocm/builder.h"
#include "read/rocm/run_name.h"

// Every view of events starts with these.
#define EVENT_COLUMNS "start", "end", "stack_id", "pid", "tid"
enum { START, END, STACK, PID, TID, OWN_COLUMNS };

struct rocpd_reader {
    sqlite3 *database;
    struct rocm_builder builder;
    struct map symbol_of_kernel; // by process and kernel id
    VEC(struct dispatch_shape) symbols;
};

#define scan_view(reader, view, columns)                                                           \
    scan_table((reader)->database, view, columns, COUNT_OF(columns))

static struct interval interval_of(const struct scan *scan) {
    return (struct interval){scan_int(scan, START), scan_int(scan, END), scan_int(scan, STACK)};
}

static struct lane lane_of(const struct scan *scan, int agent, int64_t stream) {
    return (struct lane){scan_int(scan, PID), scan_int(scan, TID), scan_int(scan, agent), stream};
}

static const char *text_or_empty(const struct scan *scan, int column) {
    const char *text = scan_text(scan, column);
    return text ? text : "";
}

static string_id string_of(struct rocpd_reader *reader, const struct scan *scan, int column) {
    const char *text = text_or_empty(scan, column);
    return profile_string(reader->builder.profile, *text ? text : NULL);
}

// NULL unless the column holds JSON.
static const struct json *json_of(const struct scan *scan, int column, struct arena *arena) {
    const char *text = text_or_empty(scan, column);
    struct error ignored;
    return json_parse(text, strlen(text), arena, &ignored);
}

// The eleven columns from `first` on.
static struct dispatch_shape shape_of(const struct scan *scan, int first) {
    int64_t values[sizeof(struct dispatch_shape) / sizeof(int64_t)];
    struct dispatch_shape shape;
    for (size_t i = 0; i < COUNT_OF(values); i++)
        values[i] = scan_int(scan, first + (int)i);
    memcpy(&shape, values, sizeof shape);
    return shape;
}

static bool check_schema(struct rocpd_reader *reader, struct error *error) {
    static const char *const columns[] = {"tag", "value"};
    struct scan scan = scan_view(reader, "rocpd_metadata", columns);
    OWNED char *version = NULL;
    while (!version && scan_next(&scan))
        if (equals(text_or_empty(&scan, 0), "schema_version"))
            version = copy_string(text_or_empty(&scan, 1));
    if (!scan_finish(&scan, error))
        return false;
    if (!version || !(equals(version, "3") || starts_with(version, "3.")))
        return error_set(error,
                         "its rocpd schema version is %.40s, and gpuscope reads version 3; convert "
                         "it with `rocpd convert -f csv`",
                         version ? version : "not stated");
    if (sqlite3_exec(reader->database, "SELECT name, start, [end] FROM kernels LIMIT 0", NULL, NULL,
                     NULL) != SQLITE_OK)
        return error_set(error,
                         "its rocpd schema has no view `kernels` that gpuscope knows (%s); the "
                         "recording may have been killed before it ended",
                         sqlite3_errmsg(reader->database));
    return true;
}

static bool read_agents(struct rocpd_reader *reader, struct error *error) {
    static const char *const columns[] = {"absolute_index", "type", "product_name", "name",
                                          "extdata"};
    enum { NUMBER, TYPE, PRODUCT, ARCHITECTURE, DETAILS };
    struct scan scan = scan_view(reader, "rocpd_info_agent", columns);
    while (scan_next(&scan)) {
        SCOPED(arena_free) struct arena arena = {0};
        const struct json *details = json_of(&scan, DETAILS, &arena);
        vec_push(&reader->builder.agents,
                 (struct agent){
                     scan_int(&scan, NUMBER), strcasecmp(text_or_empty(&scan, TYPE), "GPU") == 0,
                     string_of(reader, &scan, PRODUCT), string_of(reader, &scan, ARCHITECTURE),
                     json_integer(json_member(details, "cu_count")),
                     json_integer(json_member(details, "wave_front_size")),
                     json_integer(json_member(details, "max_waves_per_cu")),
                     json_integer(json_member(details, "lds_size_in_kb")),
                     json_integer(json_member(details, "max_engine_clk_fcompute"))});
    }
    return scan_finish(&scan, error);
}

static uint64_t symbol_key(int64_t pid, int64_t kernel) {
    return pair_key((uint32_t)pid, (uint32_t)kernel);
}

// The view of kernels leaves the registers out, or names them otherwise, in some releases.
static bool read_symbols(struct rocpd_reader *reader, struct error *error) {
    static const char *const columns[] = {"pid", "id", "arch_vgpr_count", "accum_vgpr_count",
                                          "sgpr_count"};
    struct scan scan = scan_view(reader, "kernel_symbols", columns);
    while (scan_next(&scan)) {
        *map_at(&reader->symbol_of_kernel, symbol_key(scan_int(&scan, 0), scan_int(&scan, 1))) =
            (row_id)reader->symbols.count;
        vec_push(&reader->symbols, (struct dispatch_shape){.vgprs = scan_int(&scan, 2),
                                                           .agprs = scan_int(&scan, 3),
                                                           .sgprs = scan_int(&scan, 4)});
    }
    return scan_finish(&scan, error);
}

static int64_t stream_or_queue(const struct scan *scan, int stream) {
    return scan_int(scan, scan_int(scan, stream) == UNKNOWN ? stream + 1 : stream);
}

static bool read_kernels(struct rocpd_reader *reader, struct error *error) {
    static const char *const columns[] = {
        EVENT_COLUMNS, "name",        "kernel_id",  "agent_abs_index",  "stream_id",
        "queue_id",    "grid_x",      "grid_y",     "grid_z",           "workgroup_x",
        "workgroup_y", "workgroup_z", "vgpr_count", "accum_vgpr_count", "sgpr_count",
        "lds_size",    "scratch_size"};
    enum { NAME = OWN_COLUMNS, KERNEL, AGENT, STREAM, QUEUE, SHAPE };
    struct rocm_builder *builder = &reader->builder;
    struct scan scan = scan_view(reader, "kernels", columns);
    while (scan_next(&scan)) {
        struct lane lane = lane_of(&scan, AGENT, stream_or_queue(&scan, STREAM));
        struct dispatch_shape shape = shape_of(&scan, SHAPE);
        row_id symbol =
            map_get(&reader->symbol_of_kernel, symbol_key(lane.pid, scan_int(&scan, KERNEL)));
        if (symbol < reader->symbols.count && (shape.vgprs == UNKNOWN || shape.agprs == UNKNOWN)) {
            shape.vgprs = reader->symbols.items[symbol].vgprs;
            shape.agprs = reader->symbols.items[symbol].agprs;
            shape.sgprs = reader->symbols.items[symbol].sgprs;
        }
        rocm_add_kernel(builder, interval_of(&scan), string_of(reader, &scan, NAME),
                        rocm_lane(builder, &lane), rocm_config(builder, &shape));
    }
    return scan_finish(&scan, error);
}

static bool read_copies(struct rocpd_reader *reader, struct error *error) {
    static const char *const columns[] = {
        EVENT_COLUMNS,         "name",      "size",    "src_agent_abs_index",
        "dst_agent_abs_index", "stream_id", "queue_id"};
    enum { DIRECTION = OWN_COLUMNS, BYTES, SOURCE, DESTINATION, STREAM };
    struct scan scan = scan_view(reader, "memory_copies", columns);
    while (scan_next(&scan))
        rocm_add_copy(&reader->builder, interval_of(&scan), text_or_empty(&scan, DIRECTION),
                      lane_of(&scan, SOURCE, stream_or_queue(&scan, STREAM)),
                      scan_int(&scan, DESTINATION), scan_int(&scan, BYTES));
    return scan_finish(&scan, error);
}

// A marker is named after its ROCTx call, and has its own text as a message.
static bool read_host_events(struct rocpd_reader *reader, struct error *error) {
    static const char *const columns[] = {EVENT_COLUMNS, "category", "name", "extdata"};
    enum { DOMAIN = OWN_COLUMNS, NAME, DETAILS };
    struct scan scan = scan_view(reader, "regions", columns);
    while (scan_next(&scan)) {
        SCOPED(arena_free) struct arena arena = {0};
        enum host_event kind = rocm_host_event_of(text_or_empty(&scan, DOMAIN));
        const char *message =
            kind == HOST_MARKER
                ? json_string(json_member(json_of(&scan, DETAILS, &arena), "message"))
                : NULL;
        rocm_add_host_event(&reader->builder, kind, interval_of(&scan),
                            message ? message : scan_text(&scan, NAME), scan_int(&scan, PID),
                            scan_int(&scan, TID));
    }
    return scan_finish(&scan, error);
}

static bool read_allocations(struct rocpd_reader *reader, struct error *error) {
    static const char *const columns[] = {EVENT_COLUMNS,     "type",    "level",
                                          "agent_abs_index", "address", "size"};
    enum { OPERATION = OWN_COLUMNS, LEVEL, AGENT, ADDRESS, BYTES };
    struct scan scan = scan_view(reader, "memory_allocations", columns);
    while (scan_next(&scan)) {
        struct lane lane = lane_of(&scan, AGENT, UNKNOWN);
        if (!equals(text_or_empty(&scan, LEVEL), "SCRATCH"))
            rocm_add_allocation(&reader->builder, interval_of(&scan),
                                text_or_empty(&scan, OPERATION), &lane, scan_int(&scan, ADDRESS),
                                scan_int(&scan, BYTES));
    }
    return scan_finish(&scan, error);
}

static bool read_counters(struct rocpd_reader *reader, struct error *error) {
    static const char *const columns[] = {EVENT_COLUMNS,
                                          "kernel_name",
                                          "dispatch_id",
                                          "agent_abs_index",
                                          "queue_id",
                                          "counter_name",
                                          "value",
                                          "grid_size_x",
                                          "grid_size_y",
                                          "grid_size_z",
                                          "workgroup_size_x",
                                          "workgroup_size_y",
                                          "workgroup_size_z",
                                          "vgpr_count",
                                          "accum_vgpr_count",
                                          "sgpr_count",
                                          "lds_block_size",
                                          "scratch_size"};
    enum { NAME = OWN_COLUMNS, DISPATCH, AGENT, QUEUE, COUNTER, VALUE, SHAPE };
    struct rocm_builder *builder = &reader->builder;
    struct measured *measured = &builder->profile->measured;
    struct scan scan = scan_view(reader, "counters_collection", columns);
    while (scan_next(&scan)) {
        struct lane lane = lane_of(&scan, AGENT, scan_int(&scan, QUEUE));
        bool is_new;
        row_id launch =
            rocm_measured(builder, &lane, scan_int(&scan, DISPATCH), interval_of(&scan), &is_new);
        if (is_new) {
            struct dispatch_shape shape = shape_of(&scan, SHAPE);
            measured->name[launch] = string_of(reader, &scan, NAME);
            measured->config[launch] = rocm_config(builder, &shape);
        }
        bool is_number = scan_int(&scan, VALUE) != UNKNOWN;
        string_id counter = string_of(reader, &scan, COUNTER);
        rocm_add_counter(builder, launch,
                         counter ? counter : profile_string(builder->profile, "(unnamed)"),
                         is_number ? sqlite3_column_double(scan.statement, VALUE) : NAN);
    }
    return scan_finish(&scan, error);
}

static bool has_rows(struct rocpd_reader *reader, const char *view) {
    static const char *const columns[] = {"start"};
    struct error ignored; // reading the view reports it
    struct scan scan = scan_view(reader, view, columns);
    bool found = scan_next(&scan);
    scan_finish(&scan, &ignored);
    return found;
}

// A run that only collected counters lists its dispatches too. They ran one at a time, so they
// are no timeline, and the database can stand beside one.
static bool read_counter_layer(struct rocpd_reader *reader, struct error *error) {
    struct profile *profile = reader->builder.profile;
    bool has_only_kernels = !has_rows(reader, "regions") && !has_rows(reader, "memory_copies");
    if (!(reader->builder.parts & PART_COUNTERS) && !has_only_kernels && profile->work.count > 0)
        return true;
    bool done = read_counters(reader, error);
    if (has_only_kernels && profile->measured.count >= profile->work.count)
        profile->work.count = 0;
    return done;
}

static bool read_database(struct input *input, const struct read_options *options,
                          struct profile *profile, struct error *error) {
    unsigned parts = options->parts;
    struct rocpd_reader reader = {input_database(input, error), rocm_builder_start(profile, parts)};
    bool done = reader.database && check_schema(&reader, error) && read_agents(&reader, error) &&
                read_symbols(&reader, error) && read_kernels(&reader, error) &&
                read_copies(&reader, error) &&
                (!(parts & PARTS_HOST) || read_host_events(&reader, error)) &&
                (!(parts & PART_MEMORY) || read_allocations(&reader, error)) &&
                read_counter_layer(&reader, error);
    if (done)
        rocm_builder_finish(&reader.builder);
    rocm_builder_free(&reader.builder);
    map_free(&reader.symbol_of_kernel);
    vec_free(&reader.symbols);
    return done;
}

// rpd files have tables named rocpd_ too.
static bool recognize(struct input *input) {
    return (input_has_table(input, "rocpd_metadata") ||
            input_has_table(input, "rocpd_info_agent")) &&
           !input_has_table(input, "rocpd_op");
}

const struct format rocpd_format = {"rocpd database", recognize, read_database};
