#include "read/xla/builder.h"

#include "base/number.h"
#include "base/sort.h"
#include "model/schema.h"
#include "read/spellings.h"

// What a text stands for. Each part is worked out when it is first needed.
struct xla_meaning {
    string_id name, range_name; // in the profile
    row_id config;
    bool has_config, is_library, dispatches;
    uint8_t work_kind, direction, range_kind;
};

void xla_builder_start(struct xla_builder *builder, struct profile *profile, unsigned parts) {
    // Which thread a call is on, and which ranges are operators, is known only from both.
    *builder = (struct xla_builder){profile,
                                    parts & PARTS_HOST ? parts | PARTS_HOST : parts,
                                    {.profile = profile},
                                    .first_start = INT64_MAX};
    builder->process = registry_process(&builder->registry, UNKNOWN);
    vec_push(&builder->meanings, (struct xla_meaning){0});
    vec_push(&builder->origins, (struct xla_origin){0});
}

void xla_builder_free(struct xla_builder *builder) {
    registry_free(&builder->registry);
    pool_free(&builder->texts);
    pool_free(&builder->origin_keys);
    vec_free(&builder->meanings);
    vec_free(&builder->origins);
    vec_free(&builder->origin_of_work);
    vec_free(&builder->dispatches);
    unread_free(&builder->unread);
    unread_free(&builder->unread_on_gpu);
}

string_id xla_text(struct xla_builder *builder, const char *bytes, size_t length) {
    string_id id = length ? pool_intern(&builder->texts, bytes, length) : NO_STRING;
    if (UNLIKELY(id == builder->meanings.count))
        vec_push(&builder->meanings, (struct xla_meaning){0});
    return id;
}

static const char *text_at(const struct xla_builder *builder, string_id id) {
    return pool_string(&builder->texts, id) ?: "";
}

static int64_t number_after(const char *text, const char *key) {
    const char *at = strstr(text, key);
    int64_t number;
    return at && parse_scaled(at + strlen(key), at + strlen(at), 0, &number) && number >= 0
               ? number
               : UNKNOWN;
}

int64_t xla_gpu_of(const char *plane) {
    return number_after(plane, "/device:GPU:");
}

struct xla_line xla_line(struct xla_builder *builder, string_id plane, string_id name, int64_t id) {
    static const char *const derived[] = {"XLA ",        "TensorFlow ",  "Framework ", "Steps",
                                          "Source code", "Launch Stats", NULL};
    const char *place = text_at(builder, plane), *title = text_at(builder, name);
    struct registry *registry = &builder->registry;
    int64_t gpu = xla_gpu_of(place);
    if (gpu != UNKNOWN && starts_with(title, "Stream #")) {
        row_id device = registry_device(registry, builder->process, gpu);
        return (struct xla_line){LINE_STREAM,
                                 registry_stream(registry, device, number_after(title, "#"))};
    }
    if (gpu != UNKNOWN)
        return (struct xla_line){holds_any(title, derived) ? LINE_DERIVED : LINE_UNREAD_ON_GPU,
                                 .label = name};
    if (!strstr(place, "/host:CPU"))
        return (struct xla_line){strstr(title, "Stream #") ? LINE_UNREAD_ON_GPU : LINE_UNREAD,
                                 .label = plane};
    // An id may be a hash of 64 bits, of which the JSON keeps half.
    row_id thread = registry_thread(registry, builder->process, (uint32_t)id);
    builder->profile->threads.name[thread] =
        profile_string(builder->profile, *title ? title : NULL);
    if (thread == builder->dispatches.count)
        vec_push(&builder->dispatches, 0);
    return (struct xla_line){LINE_HOST, thread};
}

static struct xla_meaning *named(struct xla_builder *builder, string_id id) {
    struct xla_meaning *meaning = &builder->meanings.items[id];
    if (UNLIKELY(!meaning->name)) {
        const char *text = id ? text_at(builder, id) : "(unnamed)";
        meaning->name = profile_string(builder->profile, text);
        meaning->work_kind = work_kind_of_name(text);
        meaning->direction = meaning->work_kind == WORK_COPY ? direction_in_name(text) : COPY_OTHER;
    }
    return meaning;
}

// "regs:12 static_shared:0 dynamic_shared:0 grid:3,1,1 block:128,1,1", or ROCm's and older keys.
static row_id parse_shape(struct profile *profile, const char *text) {
    enum { MOST_REGISTERS = 512 };
    struct config config = config_at(profile, NO_ROW);
    const char *grid = strstr(text, "grid:"), *block = strstr(text, "block:");
    if (grid)
        read_dimensions(grid, strchrnul(grid, ' '), &config.grid_x, &config.grid_y, &config.grid_z);
    if (block)
        read_dimensions(block, strchrnul(block, ' '), &config.block_x, &config.block_y,
                        &config.block_z);
    int64_t registers = number_after(text, "regs:"), fixed = number_after(text, "static_shared:");
    config.registers = registers > 0 && registers <= MOST_REGISTERS ? registers : UNKNOWN;
    config.dynamic_shared_bytes = number_after(text, "dynamic_shared:");
    config.shared_bytes =
        fixed != UNKNOWN && config.dynamic_shared_bytes != UNKNOWN
            ? add_capped(fixed, config.dynamic_shared_bytes)
            : max_i64(number_after(text, "shm:"), number_after(text, "group_mem:"));
    config.local_bytes = number_after(text, "private_mem:");
    return profile_config(profile, &config);
}

static row_id config_of(struct xla_builder *builder, string_id id) {
    struct xla_meaning *meaning = &builder->meanings.items[id];
    if (UNLIKELY(!meaning->has_config))
        meaning->config = parse_shape(builder->profile, text_at(builder, id));
    meaning->has_config = true;
    return meaning->config;
}

// TensorFlow writes "dense/MatMul:MatMul": the node's name, then its type.
static struct xla_origin parse_origin(struct xla_builder *builder, const string_id *texts) {
    struct profile *profile = builder->profile;
    const char *node = text_at(builder, texts[XLA_LEVEL_0] ?: texts[XLA_TF_OP]);
    const char *colon = strrchr(node, ':');
    struct xla_origin origin = {0};
    if (colon && colon[1])
        origin = (struct xla_origin){
            profile_string(profile, colon + 1),
            colon > node ? profile_bytes(profile, node, (size_t)(colon - node)) : NO_STRING,
            profile_string(profile, node)};
    if (!texts[XLA_HLO_OP])
        return origin;
    string_id scope = texts[XLA_SCOPE] ?: origin.scope ? NO_STRING : texts[XLA_HLO_MODULE];
    origin.op = origin.range = profile_string(profile, text_at(builder, texts[XLA_HLO_OP]));
    origin.scope = scope ? profile_string(profile, text_at(builder, scope)) : origin.scope;
    return origin;
}

static uint32_t origin_of(struct xla_builder *builder, const struct xla_event *event) {
    uint32_t index =
        pool_intern(&builder->origin_keys, event->texts, (XLA_LEVEL_0 + 1) * sizeof(string_id));
    if (UNLIKELY(index == builder->origins.count))
        vec_push(&builder->origins, parse_origin(builder, event->texts));
    return builder->origins.items[index].op ? index : 0;
}

static void describe_transfer(struct work *work, row_id row, const char *details) {
    work->bytes[row] = max_i64(number_after(details, "size:"), number_after(details, "num_bytes:"));
    if (work->kind[row] == WORK_COPY)
        work->host_memory[row] = strstr(details, ":pageable") ? HOST_MEMORY_PAGEABLE
                                 : strstr(details, ":pinned") ? HOST_MEMORY_PINNED
                                                              : HOST_MEMORY_UNKNOWN;
}

static void add_work(struct xla_builder *builder, row_id stream, const struct xla_event *event) {
    const struct xla_meaning *meaning = named(builder, event->name);
    struct work *work = &builder->profile->work;
    row_id row = add_row(builder->profile, work);
    work->start[row] = event->start;
    work->end[row] = event->start + event->duration;
    work->kind[row] = meaning->work_kind;
    work->name[row] = meaning->name;
    work->direction[row] = meaning->direction;
    work->stream[row] = stream;
    work->correlation[row] = event->numbers[XLA_CORRELATION];
    set_rare(builder->profile, work, graph, row,
             event->numbers[XLA_GRAPH] > 0 ? event->numbers[XLA_GRAPH] : UNKNOWN);
    if (meaning->work_kind == WORK_KERNEL)
        work->config[row] = config_of(builder, event->texts[XLA_SHAPE]);
    else
        describe_transfer(work, row,
                          text_at(builder, event->texts[XLA_COPY] ?: event->texts[XLA_FILL]));
    if (builder->parts & PART_RANGES)
        vec_push(&builder->origin_of_work, origin_of(builder, event));
}

static void add_call(struct xla_builder *builder, row_id thread, const struct xla_event *event) {
    const struct xla_meaning *meaning = named(builder, event->name);
    struct calls *calls = &builder->profile->calls;
    row_id row = add_row(builder->profile, calls);
    calls->start[row] = event->start;
    calls->end[row] = event->start + event->duration;
    calls->name[row] = meaning->name;
    calls->thread[row] = thread;
    calls->correlation[row] = event->numbers[XLA_CORRELATION];
    if (meaning->work_kind == WORK_COPY &&
        !strstr(text_at(builder, event->texts[XLA_COPY]), "async:0"))
        calls->kind[row] = CALL_COPY_ASYNC;
}

// The Python tracer keeps no folders, so JAX's own files are known by their names.
static bool is_frameworks_file(const char *name, size_t length) {
    static const char *const files[] = {"api.py",
                                        "pjit.py",
                                        "pxla.py",
                                        "dispatch.py",
                                        "core.py",
                                        "array.py",
                                        "profiler.py",
                                        "util.py",
                                        "tree_util.py",
                                        "traceback_util.py",
                                        "compiler.py",
                                        "lax.py",
                                        "lax_numpy.py",
                                        "array_methods.py",
                                        "ufuncs.py",
                                        "ufunc_api.py",
                                        "stages.py",
                                        "partial_eval.py",
                                        "linear_util.py",
                                        "ad.py",
                                        "execute.py",
                                        "context.py",
                                        "ops.py",
                                        "polymorphic_function.py",
                                        "tracing_compilation.py",
                                        "concrete_function.py",
                                        "atomic_function.py"};
    for (size_t i = 0; i < COUNT_OF(files); i++)
        if (equals_bytes(files[i], name, length))
            return true;
    return false;
}

// "$train.py:12 step" becomes "train.py(12): step", which is how a user's source line is known.
static string_id frame_name(struct profile *profile, const char *text) {
    const char *file_end = strstr(text, ".py:"), *space = file_end ? strchr(file_end, ' ') : NULL;
    int file = file_end ? (int)(file_end - text) + (int)strlen(".py") : 0;
    if (!space || is_frameworks_file(text, (size_t)file))
        return profile_string(profile, text);
    OWNED char *name = format_string("%.*s(%.*s):%s", file, text, (int)(space - text) - file - 1,
                                     text + file + 1, space);
    return profile_string(profile, name);
}

static const struct xla_meaning *as_range(struct xla_builder *builder, string_id id) {
    struct xla_meaning *meaning = &builder->meanings.items[id];
    if (UNLIKELY(!meaning->range_name)) {
        const char *text = text_at(builder, id);
        meaning->range_kind = *text == '$' ? RANGE_FRAME : RANGE_REGION;
        meaning->range_name =
            *text == '$' ? frame_name(builder->profile, text + 1) : named(builder, id)->name;
        meaning->is_library = strstr(text, "::") || starts_with(text, "PJRT_");
        meaning->dispatches =
            starts_with(text, "PjitFunction(") || starts_with(text, "EagerExecute");
    }
    return meaning;
}

static row_id add_range(struct profile *profile, row_id thread, const struct xla_event *event,
                        enum range_kind kind, string_id name) {
    row_id row = add_row(profile, ranges);
    profile->ranges.start[row] = event->start;
    profile->ranges.end[row] = event->start + event->duration;
    profile->ranges.kind[row] = kind;
    profile->ranges.name[row] = name;
    profile->ranges.thread[row] = thread;
    return row;
}

static void add_annotation(struct xla_builder *builder, row_id thread,
                           const struct xla_event *event) {
    struct profile *profile = builder->profile;
    const struct xla_meaning *meaning = as_range(builder, event->name);
    int64_t step = event->numbers[XLA_STEP];
    builder->dispatches.items[thread] += meaning->dispatches || step >= 0;
    if (step >= 0) {
        OWNED char *name = format_string("ProfilerStep#%lld", (long long)step);
        add_range(profile, thread, event, RANGE_STEP, profile_string(profile, name));
    }
    row_id row = add_range(profile, thread, event, meaning->range_kind, meaning->range_name);
    profile->ranges.is_of_library[row] = meaning->is_library;
}

// Only a GPU's main allocator, "GPU_0_bfc", has totals that are those of its device.
static void add_allocation(struct xla_builder *builder, row_id thread,
                           const struct xla_event *event) {
    const char *allocator = text_at(builder, event->texts[XLA_ALLOCATOR]);
    int64_t gpu = number_after(allocator, "GPU_"), bytes = event->numbers[XLA_BYTES];
    if (gpu == UNKNOWN && starts_with(allocator, "GPU_")) {
        unread_add(&builder->unread, allocator, strlen(allocator), 1);
        return;
    }
    struct allocations *events = &builder->profile->allocations;
    row_id row = add_row(builder->profile, allocations);
    events->time[row] = event->start;
    events->thread[row] = thread;
    events->address[row] = event->numbers[XLA_ADDRESS];
    events->bytes[row] =
        equals(text_at(builder, event->name), "MemoryDeallocation") ? -bytes : bytes;
    if (gpu != UNKNOWN) {
        events->device[row] = registry_device(&builder->registry, builder->process, gpu);
        events->total_allocated[row] = event->numbers[XLA_ALLOCATED];
    }
}

static void add_host_event(struct xla_builder *builder, row_id thread,
                           const struct xla_event *event) {
    if (event->texts[XLA_ALLOCATOR] && event->numbers[XLA_BYTES] >= 0) {
        if (builder->parts & PART_MEMORY)
            add_allocation(builder, thread, event);
    } else if (!(builder->parts & PARTS_HOST)) {
        return;
    } else if (event->numbers[XLA_CORRELATION] != UNKNOWN) {
        add_call(builder, thread, event);
    } else if (event->duration > 0) {
        add_annotation(builder, thread, event);
    } else {
        builder->marks++;
    }
}

void xla_add(struct xla_builder *builder, struct xla_line line, const struct xla_event *event) {
    if (line.kind == LINE_DERIVED)
        return;
    if (line.kind < LINE_DERIVED) {
        const char *label = text_at(builder, line.label);
        builder->has_tpu_events |= strstr(label, "/device:TPU") != NULL;
        unread_add(line.kind == LINE_UNREAD ? &builder->unread : &builder->unread_on_gpu, label,
                   strlen(label), 1);
    } else if (UNLIKELY(!is_usable_time(event->start, event->duration))) {
        builder->untimed++;
    } else {
        builder->first_start = min_i64(builder->first_start, event->start);
        (line.kind == LINE_STREAM ? add_work : add_host_event)(builder, line.row, event);
    }
}

static void order_devices(struct profile *profile) {
    size_t count = profile->devices.count;
    OWNED row_id *order =
        order_by_group(count, profile->devices.source, 1, profile->devices.number, NULL);
    set_keep(profile, SET_devices, order, count, 1);
}

bool xla_builder_finish(struct xla_builder *builder, struct error *error) {
    struct profile *profile = builder->profile;
    if (builder->has_tpu_events && profile->work.count == 0)
        return error_set(error, "this is XLA's profile of TPUs, and gpuscope reads only those of "
                                "GPUs; open it with XProf");
    profile->sources.timing[0] = TIMING_TIMELINE;
    if (builder->first_start != INT64_MAX)
        profile->sources.first_event[0] = builder->first_start;
    if (builder->parts & PARTS_HOST)
        xla_attribute(builder);
    order_devices(profile);
    profile_untimed(profile, 0, builder->untimed);
    profile_loss(profile, LOSS_NOTE, PARTS_HOST | PART_MEMORY, "other_events", builder->marks,
                 "%s instant %s on the host %s left out.", show_count(builder->marks).text,
                 plural(builder->marks, "mark", "marks"), plural(builder->marks, "is", "are"));
    note_unread(profile, &builder->unread, "events of these planes or allocators");
    // Beside streams, other lines are most likely derived from them.
    (profile->work.count ? note_unread : warn_unread)(profile, &builder->unread_on_gpu,
                                                      "events on these lines of a GPU");
    return true;
}
