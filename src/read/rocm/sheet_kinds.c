#include "read/rocm/sheet_kinds.h"

#include <limits.h>
#include <strings.h>

static struct lane read_lane(struct sheet *sheet) {
    return (struct lane){sheet_integer(sheet, FIELD_PID), sheet_integer(sheet, FIELD_TID),
                         sheet_agent(sheet, FIELD_AGENT), sheet_integer(sheet, FIELD_STREAM)};
}

// Some files state only the product of the dimensions, which then stands as the first.
struct dispatch_shape read_dispatch_shape(struct sheet *sheet) {
    struct dispatch_shape shape = {
        {sheet_integer(sheet, FIELD_GRID_X), 1, 1}, {sheet_integer(sheet, FIELD_WORKGROUP_X), 1, 1},
        sheet_integer(sheet, FIELD_VGPRS),          sheet_integer(sheet, FIELD_AGPRS),
        sheet_integer(sheet, FIELD_SGPRS),          sheet_integer(sheet, FIELD_LDS),
        sheet_integer(sheet, FIELD_SCRATCH)};
    if (sheet_has(sheet, FIELD_GRID_Y) || shape.grid[0] == UNKNOWN) {
        shape.grid[1] = sheet_integer(sheet, FIELD_GRID_Y);
        shape.grid[2] = sheet_integer(sheet, FIELD_GRID_Z);
        shape.workgroup[1] = sheet_integer(sheet, FIELD_WORKGROUP_Y);
        shape.workgroup[2] = sheet_integer(sheet, FIELD_WORKGROUP_Z);
    }
    return shape;
}

// Lanes and shapes repeat, and the tools put the cells of each side by side, so their text can be
// looked up instead of parsed.
struct repeats {
    int first, last; // columns; `last` is -1 if others stand between them
    struct string_pool texts;
    row_list meanings; // by text id - 1
    string_id previous;
};

static struct repeats repeats_start(const struct sheet *sheet, enum field from, enum field to) {
    struct repeats repeats = {INT_MAX, -1};
    int count = 0;
    for (enum field field = from; field <= to; field++) {
        int column = sheet->columns[field];
        count += column >= 0;
        repeats.first = column >= 0 && column < repeats.first ? column : repeats.first;
        repeats.last = column > repeats.last ? column : repeats.last;
    }
    // rocprofv3 has both a queue and a stream, of which one is read; so one more column may pass.
    if (count == 0 || repeats.last - repeats.first > count)
        repeats.last = -1;
    return repeats;
}

static void repeats_free(struct repeats *repeats) {
    pool_free(&repeats->texts);
    vec_free(&repeats->meanings);
}

static inline row_id read_repeated(struct sheet *sheet, struct repeats *repeats,
                                   row_id (*parse)(struct sheet *sheet)) {
    enum { MOST_TEXTS = 1 << 16 };
    if (repeats->last < 0 || repeats->meanings.count == MOST_TEXTS)
        return parse(sheet);
    const char *text = csv_text(&sheet->csv, repeats->first);
    struct csv_field last = csv_field(&sheet->csv, repeats->last);
    size_t length = (size_t)(last.text - text) + last.length;
    if (!repeats->previous || pool_length(&repeats->texts, repeats->previous) != length ||
        memcmp(pool_string(&repeats->texts, repeats->previous), text, length) != 0)
        repeats->previous = pool_intern(&repeats->texts, text, length);
    if (UNLIKELY(repeats->previous > repeats->meanings.count))
        vec_push(&repeats->meanings, parse(sheet));
    return repeats->meanings.items[repeats->previous - 1];
}

static row_id parse_lane(struct sheet *sheet) {
    struct lane lane = read_lane(sheet);
    return rocm_lane(sheet->builder, &lane);
}

static row_id parse_config(struct sheet *sheet) {
    struct dispatch_shape shape = read_dispatch_shape(sheet);
    return rocm_config(sheet->builder, &shape);
}

// The trace of the same dispatch knows its dimensions.
static row_id with_traced_shape(struct profile *profile, row_id config, row_id work) {
    struct config own = config_at(profile, config);
    struct config traced = config_at(profile, profile->work.config[work]);
    traced.registers = own.registers;
    traced.scalar_registers = own.scalar_registers;
    return traced.grid_x == UNKNOWN ? config : profile_config(profile, &traced);
}

static row_id measured_launch(struct csv_run *run, struct sheet *sheet, int64_t dispatch,
                              struct interval when) {
    struct profile *profile = run->builder.profile;
    struct lane lane = read_lane(sheet);
    bool is_new;
    row_id launch = rocm_measured(&run->builder, &lane, dispatch, when, &is_new);
    if (!is_new)
        return launch;
    struct dispatch_shape shape = read_dispatch_shape(sheet);
    string_id name = profile->measured.name[launch] = sheet_string(sheet, FIELD_NAME);
    row_id config = rocm_config(&run->builder, &shape);
    row_id work = map_get(&run->work_of_dispatch, (uint64_t)dispatch);
    if (work != NO_ROW && profile->work.name[work] == name) {
        config = with_traced_shape(profile, config, work);
        if (profile->measured.duration[launch] == UNKNOWN)
            profile->measured.duration[launch] = work_duration(profile, work);
    }
    profile->measured.config[launch] = config;
    return launch;
}

// By column: the counter that it holds, or NO_STRING. NULL if no column does.
static string_id *find_counter_columns(const struct sheet *sheet) {
    const word_list *header = &sheet->csv.header;
    string_id *names = NULL;
    bool is_rocprofv3 = csv_column(&sheet->csv, "Agent_Id") >= 0;
    for (size_t i = 0; !is_rocprofv3 && i < header->count; i++) {
        if (!is_counter_heading(header->items[i]))
            continue;
        names = names ? names : NEW(string_id, header->count);
        names[i] = profile_string(sheet->builder->profile, header->items[i]);
    }
    return names;
}

static void read_counter_columns(struct csv_run *run, struct sheet *sheet, struct interval when,
                                 const string_id *names) {
    row_id launch = NO_ROW;
    for (size_t i = 0; i < sheet->csv.header.count; i++) {
        double value = names[i] ? sheet_real(sheet, (int)i) : NAN;
        if (isnan(value))
            continue;
        if (launch == NO_ROW)
            launch = measured_launch(run, sheet, -sheet->csv.line, when);
        rocm_add_counter(&run->builder, launch, names[i], value);
    }
}

// rocprof before version 3 has a column for each counter, and times only if it was asked for them.
static void read_kernels(struct csv_run *run, struct sheet *sheet) {
    struct rocm_builder *builder = &run->builder;
    bool has_times = sheet_has(sheet, FIELD_START), wants_counters = builder->parts & PART_COUNTERS;
    OWNED string_id *counters = wants_counters || !has_times ? find_counter_columns(sheet) : NULL;
    SCOPED(repeats_free) struct repeats lanes = repeats_start(sheet, FIELD_PID, FIELD_STREAM);
    SCOPED(repeats_free) struct repeats shapes = repeats_start(sheet, FIELD_GRID_X, FIELD_SCRATCH);
    if (!has_times && !counters) {
        sheet->failed =
            !error_set(sheet->error, "it has neither timestamps (Start_Timestamp or "
                                     "BeginNs) nor counters; with rocprof, use --stats");
    }
    for (struct interval when; sheet_next(sheet);) {
        if (!sheet_interval(sheet, &when))
            continue;
        if (counters)
            read_counter_columns(run, sheet, when, counters);
        if (!has_times)
            continue;
        row_id lane = read_repeated(sheet, &lanes, parse_lane);
        row_id config = read_repeated(sheet, &shapes, parse_config);
        row_id work = rocm_add_kernel(builder, when, sheet_string(sheet, FIELD_NAME), lane, config);
        if (run->has_counters && sheet_has(sheet, FIELD_DISPATCH))
            *map_at(&run->work_of_dispatch, (uint64_t)sheet_integer(sheet, FIELD_DISPATCH)) = work;
    }
}

// A counter that was divided by zero is printed as nan or inf.
static bool is_counter_value(const char *text, double value) {
    text += *text == '-';
    return !isnan(value) || strcasecmp(text, "nan") == 0 || strcasecmp(text, "inf") == 0;
}

static void read_counters(struct csv_run *run, struct sheet *sheet) {
    enum field identity = sheet_has(sheet, FIELD_DISPATCH) ? FIELD_DISPATCH : FIELD_CORRELATION;
    bool wants_values = run->builder.parts & PART_COUNTERS;
    for (struct interval when; sheet_next(sheet);) {
        int64_t dispatch = sheet_integer(sheet, identity);
        string_id counter = sheet_string(sheet, FIELD_COUNTER);
        double value = sheet_real(sheet, sheet->columns[FIELD_VALUE]);
        if (dispatch == UNKNOWN || !counter ||
            !is_counter_value(sheet_cell(sheet, FIELD_VALUE).text, value)) {
            sheet_skip(sheet);
        } else if (sheet_interval(sheet, &when)) {
            row_id launch = measured_launch(run, sheet, dispatch, when);
            if (wants_values)
                rocm_add_counter(&run->builder, launch, counter, value);
        }
    }
}

static void read_host_events(struct csv_run *run, struct sheet *sheet) {
    for (struct interval when; sheet_next(sheet);)
        if (sheet_interval(sheet, &when))
            rocm_add_host_event(&run->builder,
                                rocm_host_event_of(sheet_cell(sheet, FIELD_OPERATION).text), when,
                                sheet_cell(sheet, FIELD_NAME).text, sheet_integer(sheet, FIELD_PID),
                                sheet_integer(sheet, FIELD_TID));
}

static void read_copies(struct csv_run *run, struct sheet *sheet) {
    for (struct interval when; sheet_next(sheet);)
        if (sheet_interval(sheet, &when))
            rocm_add_copy(&run->builder, when, sheet_cell(sheet, FIELD_OPERATION).text,
                          read_lane(sheet), sheet_agent(sheet, FIELD_DESTINATION),
                          sheet_integer(sheet, FIELD_BYTES));
}

static void read_allocations(struct csv_run *run, struct sheet *sheet) {
    for (struct interval when; sheet_next(sheet);) {
        struct lane lane = read_lane(sheet);
        int64_t address = (int64_t)strtoull(sheet_cell(sheet, FIELD_ADDRESS).text, NULL, 0);
        if (sheet_interval(sheet, &when))
            rocm_add_allocation(&run->builder, when, sheet_cell(sheet, FIELD_OPERATION).text, &lane,
                                address, sheet_integer(sheet, FIELD_BYTES));
    }
}

static void read_agents(struct csv_run *run, struct sheet *sheet) {
    while (sheet_next(sheet))
        vec_push(&run->builder.agents,
                 (struct agent){sheet_integer(sheet, FIELD_NODE),
                                strcasecmp(sheet_cell(sheet, FIELD_AGENT_TYPE).text, "GPU") == 0,
                                sheet_string(sheet, FIELD_PRODUCT), sheet_string(sheet, FIELD_NAME),
                                sheet_integer(sheet, FIELD_COMPUTE_UNITS),
                                sheet_integer(sheet, FIELD_WAVEFRONT),
                                sheet_integer(sheet, FIELD_WAVES_PER_UNIT),
                                sheet_integer(sheet, FIELD_LDS_KIB),
                                sheet_integer(sheet, FIELD_CLOCK)});
}

static void read_totals(struct csv_run *run, struct sheet *sheet) {
    struct profile *profile = run->builder.profile;
    row_id lane = rocm_lane(&run->builder, &(struct lane){UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN});
    profile->sources.timing[0] = TIMING_TOTALS;
    for (int64_t now = 1; sheet_next(sheet);) {
        int64_t calls = sheet_integer(sheet, FIELD_CALLS),
                total = sheet_integer(sheet, FIELD_TOTAL);
        if (calls <= 0 || calls >= LONGEST_DURATION || !is_usable_time(now, total)) {
            sheet_skip(sheet);
            continue;
        }
        row_id row = rocm_add_kernel(&run->builder, (struct interval){now, now + total},
                                     sheet_string(sheet, FIELD_NAME), lane, NO_ROW);
        set_rare(profile, work, repeats, row, calls);
        now += total;
    }
}

// The first whose headings a file has.
static const struct sheet_kind kinds[] = {
    {{"Counter_Value", "Counter_Name", "Kernel_Name"}, SHEET_COUNTERS, 0, read_counters},
    {{"Kernel_Name", "Agent_Id"}, SHEET_EVENTS, 0, read_kernels},
    {{"Kernel_Name", "Start_Timestamp", "End_Timestamp"}, SHEET_EVENTS, 0, read_kernels},
    {{"Kernel_Name", "GPU_ID"}, SHEET_EVENTS, 0, read_kernels},
    {{"KernelName", "gpu-id"}, SHEET_EVENTS, 0, read_kernels},
    {{"KernelName", "BeginNs", "EndNs"}, SHEET_EVENTS, 0, read_kernels},
    {{"Start_Timestamp", "Domain", "Function"}, SHEET_EVENTS, PARTS_HOST, read_host_events},
    {{"Start_Timestamp", "Direction"}, SHEET_EVENTS, 0, read_copies},
    {{"Allocation_Size", "Address", "Operation"}, SHEET_EVENTS, PART_MEMORY, read_allocations},
    {{"Agent_Type", "Node_Id"}, SHEET_AGENTS, 0, read_agents},
    {{"TotalDurationNs", "Name", "Calls"}, SHEET_TOTALS, 0, read_totals},
    {{"Start_Timestamp", "Kind", "Operation"}, SHEET_UNUSED},
};

const struct sheet_kind *find_sheet_kind(const struct input *input) {
    enum { HEADER_WITHIN = 16384 };
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        const char *mention = strcasestr(input->head, kinds[i].headings[0]);
        if (mention && mention - input->head < HEADER_WITHIN &&
            csv_holds_header(input->head, input->head_length, kinds[i].headings))
            return &kinds[i];
    }
    return NULL;
}
