// docs/sql.md documents each of these. Names are promised for ever.
#include "store/views.h"

#include "base/number.h"

// clang-format off
#define ID {"id", ""}
#define INTERVAL {"start_ns", "start", VIEW_TIME}, {"end_ns", "end", VIEW_TIME},                   \
                 {"duration_ns", "", VIEW_DURATION}
#define ON_STREAM {"rank", "stream.device.rank"}, {"device", "stream.device.number"},              \
                  {"stream", "stream.number"}
#define ON_THREAD {"rank", "thread.process.rank"}, {"pid", "thread.process.pid"},                  \
                  {"tid", "thread.tid"}
#define LAUNCHED {"step", "step.number"}, {"op", "origin_op.name|call.op.name"},                   \
                 {"call_id", "call"}, {"op_id", "origin_op|call.op"}, {"module", "", VIEW_MODULE}, \
                 {"regions", "", VIEW_REGIONS}, {"source", "", VIEW_SOURCE}
#define SHAPE {"grid_x", "config.grid_x"}, {"grid_y", "config.grid_y"},                            \
              {"grid_z", "config.grid_z"}, {"block_x", "config.block_x"},                          \
              {"block_y", "config.block_y"}, {"block_z", "config.block_z"},                        \
              {"registers", "config.registers"}, {"shared_bytes", "config.shared_bytes"},          \
              {"local_bytes", "config.local_bytes"}
#define SAME(name) {name, name}
#define COLUMNS(columns) columns, COUNT_OF(columns)

static const struct view_column launches[] = {
    ID, {"name", "kernel.name"}, {"short_name", "kernel.short_name"},
    {"family", "kernel.family", VIEW_FAMILY}, INTERVAL, {"repeats", "repeats|1"}, ON_STREAM,
    LAUNCHED, SHAPE, SAME("graph"), SAME("correlation"), {"kernel_id", "kernel"}};

static const struct view_column transfers[] = {
    ID, SAME("kind"), SAME("direction"), SAME("host_memory"), {"size_bytes", "bytes"}, INTERVAL,
    ON_STREAM, LAUNCHED, SAME("correlation")};

static const struct view_column work[] = {
    ID, SAME("kind"), {"name", "kernel.name|name"}, INTERVAL, ON_STREAM, LAUNCHED, SAME("graph"),
    SAME("correlation")};

static const struct view_column kernels[] = {
    ID, SAME("name"), SAME("short_name"), {"family", "family", VIEW_FAMILY}};

static const struct view_column calls[] = {
    ID, SAME("name"), SAME("kind"), INTERVAL, ON_THREAD, {"step", "step.number"},
    {"op", "op.name"}, {"op_id", "op"}, {"range_id", "range"}, {"module", "", VIEW_MODULE},
    {"regions", "", VIEW_REGIONS}, {"source", "", VIEW_SOURCE}, SAME("correlation")};

static const struct view_column ranges[] = {
    ID, SAME("name"), SAME("kind"), INTERVAL, ON_THREAD, {"parent_id", "parent"},
    {"forward_id", "forward"}, {"shapes", "inputs.shapes"}, {"types", "inputs.types"}};

static const struct view_column steps[] = {
    {"step", "number"}, {"rank", "process.rank"}, INTERVAL, {"range_id", "range"},
        SAME("basis"), {"period_ns", "period"}, SAME("phase"), SAME("tokens"), SAME("requests")};

static const struct view_column allocations[] = {
    ID, {"time_ns", "time", VIEW_TIME}, {"rank", "device.rank|thread.process.rank"},
    {"device", "device.number"}, SAME("address"), {"change_bytes", "bytes"},
    {"allocated_bytes", "total_allocated"}, {"reserved_bytes", "total_reserved"},
    {"range_id", "range"}};

static const struct view_column devices[] = {
    SAME("rank"), {"device", "number"}, SAME("name"), SAME("architecture"),
    SAME("multiprocessors"), SAME("memory_bytes"), {"capture_id", "source"}};

static const struct view_column captures[] = {
    ID, SAME("path"), SAME("format"), SAME("tool"), SAME("timing"),
    {"first_event_ns", "first_event"}, {"base_time_ns", "base_time"}};

static const struct view_column measured[] = {
    ID, {"name", "kernel.name"}, {"short_name", "kernel.short_name"}, {"duration_ns", "duration"},
    SHAPE, {"kernel_id", "kernel"}, {"capture_id", "source"}};

static const struct view_column metrics[] = {
    ID, {"launch", "measured"}, SAME("metric"), {"value", "integer|real|text"}, SAME("unit")};

static const struct view_column metric_parts[] = {
    {"metric_id", "counter"}, {"launch", "counter.measured"}, {"metric", "counter.metric"},
    {"part", "key|label"}, {"value", "integer|real|text"}};

#define RESOURCE_FIELD(name) SAME(#name),
static const struct view_column resources[] = {
    SAME("name"), SAME("architecture"), RESOURCE_FIELDS(RESOURCE_FIELD) {"kernel_id", "kernel"},
    {"capture_id", "source"}};

static const struct view_column stages[] = {ID, SAME("name"), {"duration_ns", "duration"}};

static const struct view_column telemetry[] = {
    SAME("gpu"), {"time_ns", "time"}, SAME("state"), SAME("util_pct"), SAME("memory_util_pct"),
    SAME("sm_active_pct"), SAME("tensor_active_pct"), SAME("memory_used_bytes"),
    SAME("memory_total_bytes"), SAME("temperature_c"), SAME("power_w"), SAME("power_limit_w"),
    SAME("energy_j"), SAME("clock_mhz"), SAME("memory_clock_mhz"), SAME("throttles"),
    {"capture_id", "source"}, SAME("instant_power_w"), SAME("pcie_tx_bytes_per_s"),
    SAME("pcie_rx_bytes_per_s"), SAME("nvlink_tx_bytes_per_s"), SAME("nvlink_rx_bytes_per_s"),
    SAME("ecc_corrected_errors"), SAME("ecc_uncorrected_errors"), SAME("xid_errors"), SAME("xids")};
static const struct view_column arguments[] = {
    {"work_id", "work"}, {"call_id", "call"}, {"range_id", "range"}, {"json", "object"}};

static const struct view_column series[] = {
    {"name", "series.name"}, {"instance", "series.instance"}, {"time_ns", "time", VIEW_TIME},
    SAME("value"), {"capture_id", "series.source"}};

static const struct view_column stack_samples[] = {
    {"time_ns", "time", VIEW_TIME}, ON_THREAD, SAME("stack")};

static const struct view_column os_calls[] = {
    SAME("name"), {"start_ns", "start", VIEW_TIME}, {"end_ns", "end", VIEW_TIME}, ON_THREAD};

static const struct view_column graph_nodes[] = {
    {"work_id", "work"}, {"graph", "work.graph"}, SAME("node")};
// clang-format on

const struct view views[] = {
    {"launches", SET_work, COLUMNS(launches), "stream.device.source", 1 << WORK_KERNEL},
    {"transfers", SET_work, COLUMNS(transfers), "stream.device.source",
     1 << WORK_COPY | 1 << WORK_MEMSET},
    {"work", SET_work, COLUMNS(work), "stream.device.source"},
    {"kernels", SET_kernels, COLUMNS(kernels)},
    {"calls", SET_calls, COLUMNS(calls), "thread.process.source"},
    {"ranges", SET_ranges, COLUMNS(ranges), "thread.process.source"},
    {"steps", SET_steps, COLUMNS(steps), "process.source"},
    {"allocations", SET_allocations, COLUMNS(allocations), "device.source|thread.process.source"},
    {"devices", SET_devices, COLUMNS(devices)},
    {"captures", SET_sources, COLUMNS(captures)},
    {"measured", SET_measured, COLUMNS(measured)},
    {"metrics", SET_counters, COLUMNS(metrics)},
    {"metric_parts", SET_counter_instances, COLUMNS(metric_parts)},
    {"resources", SET_resources, COLUMNS(resources)},
    {"stages", SET_stage_samples, COLUMNS(stages)},
    {"telemetry", SET_telemetry, COLUMNS(telemetry)},
    {"arguments", SET_event_arguments, COLUMNS(arguments)},
    {"series", SET_series_samples, COLUMNS(series), "series.source"},
    {"stack_samples", SET_stack_samples, COLUMNS(stack_samples), "thread.process.source"},
    {"os_calls", SET_os_calls, COLUMNS(os_calls), "thread.process.source"},
    {"graph_nodes", SET_graph_nodes, COLUMNS(graph_nodes)},
    {0},
};

static struct path resolve_path(enum set_id set, char *names) {
    struct path path = {.constant = UNKNOWN};
    if (parse_integer(names, &path.constant))
        return path;
    for (char *name; (name = strsep(&names, ".")) && *name;) {
        int column = find_column(set, name, strlen(name));
        if (column < 0 || path.length == MOST_PATH_STEPS)
            abort();
        path.steps[path.length] = (struct path_step){set, (size_t)column};
        set = step_schema(path.steps[path.length++])->target;
    }
    return path;
}

struct paths resolve_paths(enum set_id set, const char *text, const char *suffix) {
    struct paths paths = {0};
    OWNED char *copy = copy_string(text);
    for (char *rest = copy, *one; paths.count < MOST_PATHS && (one = strsep(&rest, "|"));) {
        OWNED char *names = suffix ? format_string("%s.%s", one, suffix) : copy_string(one);
        paths.items[paths.count++] = resolve_path(set, names);
    }
    return paths;
}
