// rocmProfileData's SQLite files. An op is the GPU's side of a call, and its details are the
// call's.
#include "read/database.h"
#include "catalog/api_calls.h"
#include "read/format.h"
#include "read/rocm/builder.h"
#include "read/unread.h"

// A call that has ops.
struct launch {
    int64_t id, pid, tid, bytes;
    row_id config;
    bool counts_items; // its grid is in work-items, not in blocks
};

struct rpd_reader {
    sqlite3 *database;
    struct rocm_builder builder;
    struct map launch_of_call, launch_of_op;
    VEC(struct launch) launches; // the first stands for none
    struct unread work, others;
};

#define scan_view(reader, view, columns)                                                           \
    scan_table((reader)->database, view, columns, COUNT_OF(columns))

static struct launch *find_launch(const struct rpd_reader *reader, const struct map *map,
                                  int64_t id) {
    uint32_t index = map_get(map, (uint64_t)id);
    return index == MAP_ABSENT ? NULL : &reader->launches.items[index];
}

static bool read_links(struct rpd_reader *reader, struct error *error) {
    static const char *const columns[] = {"api_id", "op_id"};
    struct scan scan = scan_view(reader, "rocpd_api_ops", columns);
    while (scan_next(&scan)) {
        uint32_t *index = map_at(&reader->launch_of_call, (uint64_t)scan_int(&scan, 0));
        if (*index == MAP_ABSENT) {
            *index = (uint32_t)reader->launches.count;
            vec_push(&reader->launches,
                     (struct launch){scan_int(&scan, 0), UNKNOWN, UNKNOWN, UNKNOWN, NO_ROW});
        }
        *map_at(&reader->launch_of_op, (uint64_t)scan_int(&scan, 1)) = *index;
    }
    return scan_finish(&scan, error);
}

// Only a marker's arguments are kept.
static bool read_calls(struct rpd_reader *reader, struct error *error) {
    static const char *const columns[] = {"start", "end", "id", "pid", "tid", "apiName", "args"};
    enum { START, END, ID, PID, TID, NAME, ARGUMENTS };
    struct scan scan = scan_view(reader, "api", columns);
    while (scan_next(&scan)) {
        struct interval when = {scan_int(&scan, START), scan_int(&scan, END), scan_int(&scan, ID)};
        const char *name = scan_text(&scan, NAME) ?: "";
        struct launch *launch = find_launch(reader, &reader->launch_of_call, when.correlation);
        if (launch) {
            launch->pid = scan_int(&scan, PID);
            launch->tid = scan_int(&scan, TID);
            launch->counts_items = grid_counts_work_items(name);
        }
        bool is_tracers = strstr(name, "::") || ends_with(name, "_activity_callback");
        enum host_event kind = equals(name, "UserMarker") ? HOST_MARKER
                               : is_tracers               ? HOST_OTHER
                                                          : HOST_CALL;
        rocm_add_host_event(&reader->builder, kind, when,
                            kind == HOST_MARKER ? scan_text(&scan, ARGUMENTS) : name,
                            scan_int(&scan, PID), scan_int(&scan, TID));
    }
    return scan_finish(&scan, error);
}

static bool read_shapes(struct rpd_reader *reader, struct error *error) {
    static const char *const columns[] = {"api_ptr_id", "gridX",           "gridY",
                                          "gridZ",      "workgroupX",      "workgroupY",
                                          "workgroupZ", "groupSegmentSize"};
    enum { CALL, GRID, WORKGROUP = GRID + 3, LDS = WORKGROUP + 3 };
    struct scan scan = scan_view(reader, "rocpd_kernelapi", columns);
    while (scan_next(&scan)) {
        struct launch *launch = find_launch(reader, &reader->launch_of_call, scan_int(&scan, CALL));
        if (!launch)
            continue;
        // The call states only the shared memory that it adds, so the whole is unknown.
        struct dispatch_shape shape = {.vgprs = UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN};
        for (int i = 0; i < 3; i++) {
            shape.workgroup[i] = scan_int(&scan, WORKGROUP + i);
            if (__builtin_mul_overflow(scan_int(&scan, GRID + i),
                                       launch->counts_items ? 1 : shape.workgroup[i],
                                       &shape.grid[i]))
                shape.grid[i] = UNKNOWN;
        }
        struct profile *profile = reader->builder.profile;
        struct config config = config_at(profile, rocm_config(&reader->builder, &shape));
        config.dynamic_shared_bytes = scan_int(&scan, LDS) < 0 ? UNKNOWN : scan_int(&scan, LDS);
        launch->config = profile_config(profile, &config);
    }
    return scan_finish(&scan, error);
}

static bool read_sizes(struct rpd_reader *reader, struct error *error) {
    static const char *const columns[] = {"api_ptr_id", "size"};
    struct scan scan = scan_view(reader, "rocpd_copyapi", columns);
    while (scan_next(&scan)) {
        struct launch *launch = find_launch(reader, &reader->launch_of_call, scan_int(&scan, 0));
        if (launch && scan_int(&scan, 1) > 0)
            launch->bytes = scan_int(&scan, 1);
    }
    return scan_finish(&scan, error);
}

static bool read_ops(struct rpd_reader *reader, struct error *error) {
    static const char *const columns[] = {"start",   "end",    "id",         "gpuId",
                                          "queueId", "opType", "description"};
    static const char *const waits[] = {"Marker", "Barrier", "StreamWait", "StreamWrite", NULL};
    enum { START, END, ID, GPU, QUEUE, TYPE, DESCRIPTION };
    struct rocm_builder *builder = &reader->builder;
    struct scan scan = scan_view(reader, "op", columns);
    while (scan_next(&scan)) {
        const struct launch *launch =
            find_launch(reader, &reader->launch_of_op, scan_int(&scan, ID))
                ?: reader->launches.items;
        struct interval when = {scan_int(&scan, START), scan_int(&scan, END), launch->id};
        struct lane lane = {launch->pid, launch->tid, scan_int(&scan, GPU), scan_int(&scan, QUEUE)};
        const char *type = scan_text(&scan, TYPE) ?: "";
        if (equals(type, "KernelExecution") || equals(type, "Task")) {
            const char *name = scan_text(&scan, DESCRIPTION);
            rocm_add_kernel(builder, when,
                            profile_string(builder->profile, name && *name ? name : "(unnamed)"),
                            rocm_lane(builder, &lane), launch->config);
        } else if (starts_with(type, "Copy") || starts_with(type, "Fill")) {
            rocm_add_copy(builder, when, type, lane, lane.agent, launch->bytes);
        } else {
            unread_add(holds_any(type, waits) ? &reader->others : &reader->work, type, strlen(type),
                       1);
        }
    }
    return scan_finish(&scan, error);
}

static bool count_monitor_rows(struct rpd_reader *reader, struct error *error) {
    static const char *const columns[] = {"id"};
    struct scan scan = scan_view(reader, "rocpd_monitor", columns);
    while (scan_next(&scan))
        unread_add(&reader->others, "rocpd_monitor", strlen("rocpd_monitor"), 1);
    return scan_finish(&scan, error);
}

static bool read_database(struct input *input, const struct read_options *options,
                          struct profile *profile, struct error *error) {
    struct rpd_reader reader = {input_database(input, error),
                                rocm_builder_start(profile, options->parts)};
    vec_push(&reader.launches, (struct launch){UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN, NO_ROW});
    bool done =
        reader.database &&
        (database_has_table(reader.database, "op") ||
         error_set(error, "this rpd file has no view `op`; give it as the tracer wrote it")) &&
        read_links(&reader, error) && read_calls(&reader, error) && read_shapes(&reader, error) &&
        read_sizes(&reader, error) && read_ops(&reader, error) &&
        count_monitor_rows(&reader, error);
    warn_unread(profile, &reader.work, "ops of these types");
    note_unread(profile, &reader.others, "these ops and tables");
    if (done)
        rocm_builder_finish(&reader.builder);
    profile->sources.stands_beside_runs[0] = false;
    rocm_builder_free(&reader.builder);
    map_free(&reader.launch_of_call);
    map_free(&reader.launch_of_op);
    vec_free(&reader.launches);
    return done;
}

static bool recognize(struct input *input) {
    return input_has_table(input, "rocpd_op");
}

const struct format rpd_format = {"rpd database", recognize, read_database};
