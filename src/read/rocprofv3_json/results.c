// rocprofv3's JSON. Records refer to tables of their process, which may come in any order, so they
// are kept in brief until the process ends. Its command line and settings are never looked at.
#include "base/number.h"
#include "codec/json_tree.h"
#include "read/format.h"
#include "read/rocm/builder.h"
#include "read/trace_events.h"
#include "read/unread.h"

// clang-format off
#define DISPATCH_PATHS(at)                                                                         \
    at "start_timestamp", at "end_timestamp", at "correlation_id.internal", "thread_id",           \
    "stream_id.handle", at "dispatch_info.queue_id.handle", at "dispatch_info.agent_id.handle",    \
    at "dispatch_info.kernel_id", at "dispatch_info.dispatch_id",                                  \
    at "dispatch_info.grid_size.x", at "dispatch_info.grid_size.y", at "dispatch_info.grid_size.z", \
    at "dispatch_info.workgroup_size.x", at "dispatch_info.workgroup_size.y",                      \
    at "dispatch_info.workgroup_size.z", at "dispatch_info.group_segment_size",                    \
    at "dispatch_info.private_segment_size"
static const char *const dispatch_paths[] = {DISPATCH_PATHS("")};
static const char *const counted_paths[] = {DISPATCH_PATHS("dispatch_data."), "records"};
enum { START, END, CORRELATION, THREAD, STREAM, QUEUE, AGENT, KERNEL, DISPATCH, GRID,
       WORKGROUP = GRID + 3, LDS = WORKGROUP + 3, SCRATCH, VALUES };

static const char *const other_paths[] = {
    "start_timestamp", "end_timestamp", "correlation_id.internal", "thread_id", "stream_id.handle",
    "agent_id.handle", "src_agent_id.handle", "kind", "operation", "dst_agent_id.handle", "bytes",
    "allocation_size", "address", "address.handle"};
enum { OWNER = STREAM + 1, SOURCE, KIND, OPERATION, DESTINATION, BYTES, SIZE, ADDRESS, HANDLE };
// clang-format on

enum record_type { DISPATCHED, COUNTED, COPY, ALLOCATION, HOST };

struct record {
    struct interval when;
    int64_t thread, stream, agent;
    union {
        struct {
            int64_t dispatch;
            string_id launch; // in `launches`
            uint32_t values;  // how many of `counted` are its own
        };
        struct {
            int64_t kind, operation, bytes, target; // an agent or an address
        };
    };
    enum record_type type;
};

// A kernel with a shape, which lacks the registers until the symbols are known.
struct launch {
    int64_t kernel;
    struct dispatch_shape shape;
};

struct symbol {
    string_id name; // in `texts`; most are never launched
    int64_t vgprs, agprs, sgprs;
};

struct counted {
    int64_t counter;
    double value;
};

struct process {
    struct rocm_builder *builder;
    struct json_walk *walk;
    struct unread *unread;
    int64_t pid, nameless;
    struct arena arena;
    struct text room;
    struct string_pool texts, launches;
    struct map node_of_agent, symbol_of_kernel, operations, markers, counters; // to `texts`
    VEC(struct symbol) symbols;
    VEC(struct record) records;
    VEC(struct counted) counted;
};

static void process_free(struct process *process) {
    arena_free(&process->arena);
    text_free(&process->room);
    pool_free(&process->texts);
    pool_free(&process->launches);
    map_free(&process->node_of_agent);
    map_free(&process->symbol_of_kernel);
    map_free(&process->operations);
    map_free(&process->markers);
    map_free(&process->counters);
    vec_free(&process->symbols);
    vec_free(&process->records);
    vec_free(&process->counted);
}

#define FOR_EACH_RECORD(record, walk, paths)                                                       \
    json_record_start(&(record), paths, COUNT_OF(paths));                                          \
    for (bool is_open = json_enter(walk, '[');                                                     \
         is_open && json_next(walk) && json_take_record(walk, &(record));)

static inline int64_t number(const struct json_record *record, int field) {
    return json_field_number(record, field, 0);
}

static string_id text_in(struct process *process, const struct json_record *record, int field) {
    struct json_span text = json_field_text(record, field, &process->room);
    return text.start == text.end
               ? NO_STRING
               : pool_intern(&process->texts, text.start, json_span_length(text));
}

// NULL if there is none.
static const char *text_for(const struct process *process, const struct map *map, uint64_t key) {
    string_id id = map_get(map, key);
    return id == MAP_ABSENT ? NULL : pool_string(&process->texts, id);
}

static void read_metadata(struct process *process) {
    static const char *const paths[] = {"pid", "node.hostname"};
    struct json_record record;
    json_record_start(&record, paths, COUNT_OF(paths));
    if (!json_take_record(process->walk, &record))
        return;
    process->pid = number(&record, 0);
    source_set_host(process->builder->profile,
                    pool_string(&process->texts, text_in(process, &record, 1)));
}

static void read_agents(struct process *process) {
    static const char *const paths[] = {"id.handle",
                                        "node_id",
                                        "type",
                                        "product_name",
                                        "name",
                                        "cu_count",
                                        "wave_front_size",
                                        "max_waves_per_cu",
                                        "lds_size_in_kb",
                                        "max_engine_clk_fcompute"};
    enum { ID, NODE, TYPE, PRODUCT, TARGET, UNITS, WAVEFRONT, WAVES, LDS_KIB, CLOCK, TYPE_GPU = 2 };
    struct profile *profile = process->builder->profile;
    struct json_record agent;
    FOR_EACH_RECORD(agent, process->walk, paths) {
        string_id product = profile_span(profile, json_field_text(&agent, PRODUCT, &process->room));
        string_id target = profile_span(profile, json_field_text(&agent, TARGET, &process->room));
        *map_at(&process->node_of_agent, (uint64_t)number(&agent, ID)) =
            (uint32_t)number(&agent, NODE);
        vec_push(&process->builder->agents,
                 (struct agent){number(&agent, NODE), number(&agent, TYPE) == TYPE_GPU, product,
                                target, number(&agent, UNITS), number(&agent, WAVEFRONT),
                                number(&agent, WAVES), number(&agent, LDS_KIB),
                                number(&agent, CLOCK)});
    }
}

static void read_symbols(struct process *process) {
    static const char *const paths[] = {"kernel_id",       "formatted_kernel_name", "kernel_name",
                                        "arch_vgpr_count", "accum_vgpr_count",      "sgpr_count"};
    struct json_record symbol;
    FOR_EACH_RECORD(symbol, process->walk, paths) {
        *map_at(&process->symbol_of_kernel, (uint64_t)number(&symbol, 0)) =
            (uint32_t)process->symbols.count;
        vec_push(&process->symbols,
                 (struct symbol){text_in(process, &symbol, 1) ?: text_in(process, &symbol, 2),
                                 number(&symbol, 3), number(&symbol, 4), number(&symbol, 5)});
    }
}

static void read_names(struct process *process, struct map *names, const char *key,
                       const char *text) {
    const char *const paths[] = {key, text};
    struct json_record entry;
    FOR_EACH_RECORD(entry, process->walk, paths)
    *map_at(names, (uint64_t)number(&entry, 0)) = text_in(process, &entry, 1);
}

// A kind's own name stands as its operation -1.
static uint64_t operation_key(int64_t kind, int64_t operation) {
    return pair_key((uint32_t)kind, (uint32_t)operation);
}

static void name_operation(struct process *process, int64_t kind, int64_t operation,
                           const struct json *name) {
    if (json_string(name))
        *map_at(&process->operations, operation_key(kind, operation)) =
            pool_intern(&process->texts, name->text, strlen(name->text));
}

static void read_operations(struct process *process) {
    struct json_span text;
    struct error ignored;
    if (!json_take(process->walk, &text))
        return;
    const struct json *kinds =
        json_parse(text.start, json_span_length(text), &process->arena, &ignored);
    int64_t kind = 0;
    for (const struct json *item = kinds ? kinds->first : NULL; item; item = item->next, kind++) {
        const struct json *names = json_member(item, "operations");
        int64_t operation = -1;
        name_operation(process, kind, operation, json_member(item, "kind"));
        for (const struct json *name = names ? names->first : NULL; name; name = name->next)
            name_operation(process, kind, ++operation, name);
    }
}

static void read_strings(struct process *process) {
    struct json_walk *walk = process->walk;
    for (bool is_open = json_enter(walk, '{'); is_open && json_next(walk);) {
        if (equals(walk->key, "buffer_records"))
            read_operations(process);
        else if (equals(walk->key, "marker_api"))
            read_names(process, &process->markers, "key", "value");
        else
            json_skip(walk);
    }
}

static struct record start_record(const struct json_record *fields, enum record_type type) {
    return (struct record){
        {number(fields, START), number(fields, END), number(fields, CORRELATION)},
        number(fields, THREAD),
        number(fields, STREAM),
        .type = type};
}

static struct record dispatch_record(struct process *process, const struct json_record *fields,
                                     enum record_type type) {
    struct record record = start_record(fields, type);
    struct launch launch = {number(fields, KERNEL),
                            {.lds_bytes = number(fields, LDS), number(fields, SCRATCH)}};
    for (int i = 0; i < 3; i++) {
        launch.shape.grid[i] = number(fields, GRID + i);
        launch.shape.workgroup[i] = number(fields, WORKGROUP + i);
    }
    record.stream = record.stream == UNKNOWN ? number(fields, QUEUE) : record.stream;
    record.agent = number(fields, AGENT);
    record.dispatch = number(fields, DISPATCH);
    record.launch = pool_intern(&process->launches, &launch, sizeof launch);
    return record;
}

static void read_dispatches(struct process *process) {
    struct json_record fields;
    FOR_EACH_RECORD(fields, process->walk, dispatch_paths)
    vec_push(&process->records, dispatch_record(process, &fields, DISPATCHED));
}

static void read_counted(struct process *process) {
    static const char *const paths[] = {"counter_id.handle", "value"};
    struct json_record fields, value;
    enum json_fault ignored; // it was scanned before
    json_record_start(&value, paths, COUNT_OF(paths));
    FOR_EACH_RECORD(fields, process->walk, counted_paths) {
        struct record record = dispatch_record(process, &fields, COUNTED);
        const char *at = json_has(&fields, VALUES) ? fields.fields[VALUES].start : "";
        for (; at && (*at == '[' || *at == ',') && *(at = json_skip_space(at + 1)) == '{';
             record.values++) {
            at = json_scan_record(at, &value, 0, &ignored);
            at = at ? json_skip_space(at) : NULL;
            bool is_number = json_has(&value, 1) && strchr("-0123456789", *value.fields[1].start);
            vec_push(&process->counted,
                     (struct counted){number(&value, 0),
                                      is_number ? strtod(value.fields[1].start, NULL) : NAN});
        }
        vec_push(&process->records, record);
    }
}

static void read_others(struct process *process, enum record_type type) {
    struct json_record fields;
    FOR_EACH_RECORD(fields, process->walk, other_paths) {
        struct record record = start_record(&fields, type);
        record.agent = number(&fields, type == COPY ? SOURCE : OWNER);
        record.kind = number(&fields, KIND);
        record.operation = number(&fields, OPERATION);
        record.bytes = number(&fields, type == COPY ? BYTES : SIZE);
        record.target = number(&fields, type == COPY                ? DESTINATION
                                        : json_has(&fields, HANDLE) ? HANDLE
                                                                    : ADDRESS);
        vec_push(&process->records, record);
    }
}

static void count_unread(struct process *process) {
    struct json_walk *walk = process->walk;
    char name[sizeof walk->key];
    memcpy(name, walk->key, sizeof name);
    for (bool is_open = json_enter(walk, '['); is_open && json_next(walk); json_skip(walk))
        unread_add(process->unread, name, strlen(name), 1);
}

static void read_records(struct process *process) {
    struct json_walk *walk = process->walk;
    unsigned parts = process->builder->parts;
    for (bool is_open = json_enter(walk, '{'); is_open && json_next(walk);) {
        bool is_host = ends_with(walk->key, "_api"),
             is_memory = equals(walk->key, "memory_allocation");
        if (equals(walk->key, "kernel_dispatch"))
            read_dispatches(process);
        else if (equals(walk->key, "counter_collection"))
            read_counted(process);
        else if (equals(walk->key, "memory_copy"))
            read_others(process, COPY);
        else if (is_host || (is_memory && parts & PART_MEMORY))
            read_others(process, is_host ? HOST : ALLOCATION);
        else
            count_unread(process);
    }
}

static int64_t node_of(const struct process *process, int64_t handle) {
    uint32_t node = map_get(&process->node_of_agent, (uint64_t)handle);
    return node == MAP_ABSENT ? handle : node;
}

struct named_launch {
    string_id name;
    row_id config;
    bool has_symbol;
};

static struct named_launch name_launch(struct process *process, string_id id) {
    struct launch launch =
        *(const struct launch *)(const void *)pool_string(&process->launches, id);
    uint32_t index = map_get(&process->symbol_of_kernel, (uint64_t)launch.kernel);
    struct symbol symbol = index == MAP_ABSENT
                               ? (struct symbol){NO_STRING, UNKNOWN, UNKNOWN, UNKNOWN}
                               : process->symbols.items[index];
    launch.shape.vgprs = symbol.vgprs;
    launch.shape.agprs = symbol.agprs;
    launch.shape.sgprs = symbol.sgprs;
    return (struct named_launch){
        profile_string(process->builder->profile,
                       pool_string(&process->texts, symbol.name) ?: "(unnamed)"),
        rocm_config(process->builder, &launch.shape), symbol.name != NO_STRING};
}

static void add_counted(struct process *process, const struct record *record,
                        const struct lane *lane, struct named_launch named, size_t first) {
    struct profile *profile = process->builder->profile;
    bool is_new;
    row_id launch = rocm_measured(process->builder, lane, record->dispatch, record->when, &is_new);
    profile->measured.name[launch] = named.name;
    profile->measured.config[launch] = named.config;
    for (size_t i = first; i < first + record->values; i++) {
        const char *name =
            text_for(process, &process->counters, (uint64_t)process->counted.items[i].counter);
        process->nameless += !name;
        if (name)
            rocm_add_counter(process->builder, launch, profile_string(profile, name),
                             process->counted.items[i].value);
    }
}

// A marker's record is named after its ROCTx call, and its own text is kept apart.
static void add_other(struct process *process, const struct record *record,
                      const struct lane *lane) {
    const char *name =
        text_for(process, &process->operations, operation_key(record->kind, record->operation));
    process->nameless += !name;
    if (record->type == COPY) {
        rocm_add_copy(process->builder, record->when, name ?: "", *lane,
                      node_of(process, record->target), record->bytes);
    } else if (record->type == ALLOCATION) {
        rocm_add_allocation(process->builder, record->when, name ?: "", lane, record->target,
                            record->bytes);
    } else {
        enum host_event kind = rocm_host_event_of(
            text_for(process, &process->operations, operation_key(record->kind, -1)) ?: "HIP_API");
        const char *text = kind == HOST_MARKER ? text_for(process, &process->markers,
                                                          (uint64_t)record->when.correlation)
                                               : name;
        bool is_instant = kind == HOST_MARKER && (!text || same_text(name, "roctxMarkA"));
        rocm_add_host_event(process->builder, is_instant ? HOST_OTHER : kind, record->when, text,
                            lane->pid, lane->tid);
    }
}

// A run that only collected counters ran its kernels one at a time, so they are no timeline.
static bool is_counter_run(const struct process *process) {
    size_t counts[HOST + 1] = {0};
    VEC_EACH(record, &process->records)
        counts[record->type]++;
    return counts[COUNTED] >= counts[DISPATCHED] && counts[COPY] + counts[HOST] == 0;
}

static void add_records(struct process *process) {
    struct rocm_builder *builder = process->builder;
    OWNED struct named_launch *launches =
        NEW(struct named_launch, pool_id_limit(&process->launches));
    for (string_id id = 1; id < pool_id_limit(&process->launches); id++)
        launches[id] = name_launch(process, id);
    bool has_timeline = !is_counter_run(process);
    size_t next_value = 0;
    VEC_EACH(record, &process->records) {
        struct lane lane = {process->pid, record->thread, node_of(process, record->agent),
                            record->stream};
        if (record->type > COUNTED) {
            add_other(process, record, &lane);
            continue;
        }
        struct named_launch named = launches[record->launch];
        process->nameless += !named.has_symbol;
        if (record->type == COUNTED)
            add_counted(process, record, &lane, named, next_value);
        else if (has_timeline)
            rocm_add_kernel(builder, record->when, named.name, rocm_lane(builder, &lane),
                            named.config);
        next_value += record->values;
    }
}

// Returns how many of its records have no name.
static int64_t read_process(struct rocm_builder *builder, struct json_walk *walk,
                            struct unread *unread) {
    SCOPED(process_free) struct process process = {builder, walk, unread, UNKNOWN};
    for (bool is_open = json_enter(walk, '{'); is_open && json_next(walk);) {
        if (equals(walk->key, "metadata"))
            read_metadata(&process);
        else if (equals(walk->key, "agents"))
            read_agents(&process);
        else if (equals(walk->key, "counters"))
            read_names(&process, &process.counters, "id.handle", "name");
        else if (equals(walk->key, "strings"))
            read_strings(&process);
        else if (equals(walk->key, "kernel_symbols"))
            read_symbols(&process);
        else if (equals(walk->key, "buffer_records") || equals(walk->key, "callback_records"))
            read_records(&process);
        else
            json_skip(walk);
    }
    add_records(&process);
    return process.nameless;
}

static bool read_results(struct input *input, const struct read_options *options,
                         struct profile *profile, struct error *error) {
    SCOPED(rocm_builder_free)
    struct rocm_builder builder = rocm_builder_start(profile, options->parts);
    SCOPED(json_walk_free) struct json_walk walk = {.stream = input->stream};
    SCOPED(unread_free) struct unread unread = {0};
    int64_t nameless = 0;
    for (bool is_open = json_enter(&walk, '{'); is_open && json_next(&walk);) {
        if (!equals(walk.key, "rocprofiler-sdk-tool"))
            json_skip(&walk);
        else if (json_peek(&walk) == '{')
            nameless += read_process(&builder, &walk, &unread);
        else
            for (bool is_list = json_enter(&walk, '['); is_list && json_next(&walk);)
                nameless += read_process(&builder, &walk, &unread);
    }
    if (!finish_walk(&walk, profile, error))
        return false;
    profile_loss(profile, LOSS_DAMAGE, 0, "repaired", nameless,
                 "the file's own tables have no name for %s of its records",
                 show_count(nameless).text);
    note_unread(profile, &unread, "records of these kinds");
    rocm_builder_finish(&builder);
    return true;
}

static bool recognize(struct input *input) {
    const char *at = json_skip_space(input->head);
    return *at == '{' && starts_with(json_skip_space(at + 1), "\"rocprofiler-sdk-tool\"");
}

const struct format rocprofv3_json_format = {"rocprofv3 JSON", recognize, read_results};
