#include "read/rocm/builder.h"

#include "base/number.h"
#include "read/annotation.h"
#include "read/spellings.h"

struct rocm_builder rocm_builder_start(struct profile *profile, unsigned parts) {
    return (struct rocm_builder){profile,
                                 parts,
                                 {.profile = profile},
                                 .last_lane_number = NO_ROW,
                                 .last_thread.row = NO_ROW};
}

void rocm_builder_free(struct rocm_builder *builder) {
    registry_free(&builder->registry);
    vec_free(&builder->agents);
    pool_free(&builder->lanes);
    pool_free(&builder->shapes);
    vec_free(&builder->config_of_shape);
    map_free(&builder->known_inputs);
    map_free(&builder->live_allocations);
    vec_free(&builder->lane_of_allocation);
    pool_free(&builder->measured_keys);
    vec_free(&builder->values);
}

row_id rocm_lane(struct rocm_builder *builder, const struct lane *lane) {
    if (builder->last_lane_number == NO_ROW ||
        memcmp(lane, &builder->last_lane, sizeof *lane) != 0) {
        builder->last_lane = *lane;
        builder->last_lane_number = pool_intern(&builder->lanes, lane, sizeof *lane) - 1;
    }
    return builder->last_lane_number;
}

static int64_t if_not_negative(int64_t value) {
    return value < 0 ? UNKNOWN : value;
}

static int64_t workgroups_in(int64_t items, int64_t workgroup) {
    return items < 0 || workgroup <= 0 ? UNKNOWN : items / workgroup + (items % workgroup != 0);
}

row_id rocm_config(struct rocm_builder *builder, const struct dispatch_shape *shape) {
    size_t index = pool_intern(&builder->shapes, shape, sizeof *shape) - 1;
    if (LIKELY(index < builder->config_of_shape.count))
        return builder->config_of_shape.items[index];
    const int64_t *grid = shape->grid, *workgroup = shape->workgroup;
    struct config config = {workgroups_in(grid[0], workgroup[0]),
                            workgroups_in(grid[1], workgroup[1]),
                            workgroups_in(grid[2], workgroup[2]),
                            if_not_negative(workgroup[0]),
                            if_not_negative(workgroup[1]),
                            if_not_negative(workgroup[2]),
                            .registers = shape->vgprs < 0
                                             ? UNKNOWN
                                             : add_capped(shape->vgprs, max_i64(shape->agprs, 0)),
                            .scalar_registers = if_not_negative(shape->sgprs),
                            .shared_bytes = if_not_negative(shape->lds_bytes),
                            .dynamic_shared_bytes = UNKNOWN,
                            .local_bytes = if_not_negative(shape->scratch_bytes)};
    vec_push(&builder->config_of_shape, profile_config(builder->profile, &config));
    return vec_last(&builder->config_of_shape);
}

// A dispatch that never completed has 0 for both times.
bool rocm_is_timed(struct rocm_builder *builder, struct interval when) {
    bool timed =
        when.start >= 0 && when.end > 0 && is_usable_time(when.start, when.end - when.start);
    builder->untimed += !timed;
    return timed;
}

// Id 0 stands for no call.
static int64_t correlation_of(struct interval when) {
    return when.correlation > 0 ? when.correlation : UNKNOWN;
}

static row_id add_work(struct rocm_builder *builder, struct interval when, row_id lane) {
    struct work *work = &builder->profile->work;
    row_id row = add_row(builder->profile, work);
    work->start[row] = when.start;
    work->end[row] = when.end;
    work->correlation[row] = correlation_of(when);
    work->stream[row] = lane;
    return row;
}

row_id rocm_add_kernel(struct rocm_builder *builder, struct interval when, string_id name,
                       row_id lane, row_id config) {
    if (!rocm_is_timed(builder, when))
        return NO_ROW;
    row_id row = add_work(builder, when, lane);
    builder->profile->work.name[row] = name;
    builder->profile->work.config[row] = config;
    return row;
}

static enum direction direction_of(const char *text, int64_t source, int64_t destination) {
    enum direction named = direction_in_name(text);
    return named == COPY_DTOD && source != destination ? COPY_PTOP : named;
}

row_id rocm_add_copy(struct rocm_builder *builder, struct interval when, const char *direction,
                     struct lane lane, int64_t destination, int64_t bytes) {
    struct profile *profile = builder->profile;
    enum direction kind = direction_of(direction, lane.agent, destination);
    builder->host_copies += kind == COPY_HTOH;
    if (kind == COPY_HTOH || !rocm_is_timed(builder, when))
        return NO_ROW;
    if (kind == COPY_HTOD)
        lane.agent = destination;
    row_id row = add_work(builder, when, rocm_lane(builder, &lane));
    profile->work.kind[row] = starts_with(direction, "Fill") ? WORK_MEMSET : WORK_COPY;
    profile->work.direction[row] = kind;
    profile->work.bytes[row] = if_not_negative(bytes);
    profile->work.name[row] = transfer_name(profile, row);
    return row;
}

enum host_event rocm_host_event_of(const char *domain) {
    static const char *const other[] = {"MARKER_CONTROL", "MARKER_NAME", "KFD_", NULL};
    static const char *const calls[] = {"API", "HIP", "HSA", NULL};
    if (LIKELY(starts_with(domain, "HIP_")))
        return HOST_CALL;
    if (holds_any(domain, other))
        return HOST_OTHER;
    return !strcasestr(domain, "MARKER") && holds_any(domain, calls) ? HOST_CALL : HOST_MARKER;
}

static row_id thread_of(struct rocm_builder *builder, int64_t pid, int64_t tid) {
    __typeof__(builder->last_thread) *last = &builder->last_thread;
    if (last->row == NO_ROW || last->pid != pid || last->tid != tid) {
        row_id process = registry_process(&builder->registry, pid);
        *last = (__typeof__(*last)){pid, tid, registry_thread(&builder->registry, process, tid)};
    }
    return last->row;
}

static void add_call(struct rocm_builder *builder, struct interval when, const char *name,
                     row_id thread) {
    struct calls *calls = &builder->profile->calls;
    row_id row = add_row(builder->profile, calls);
    calls->start[row] = when.start;
    calls->end[row] = when.end;
    calls->name[row] = profile_string(builder->profile, name);
    calls->thread[row] = thread;
    calls->correlation[row] = correlation_of(when);
}

static void add_marker(struct rocm_builder *builder, struct interval when, const char *name,
                       row_id thread) {
    struct ranges *ranges = &builder->profile->ranges;
    row_id row = add_row(builder->profile, ranges);
    ranges->start[row] = when.start;
    ranges->end[row] = when.end;
    ranges->thread[row] = thread;
    name_annotation(builder->profile, row, name,
                    builder->parts & PART_INPUTS ? &builder->known_inputs : NULL);
}

void rocm_add_host_event(struct rocm_builder *builder, enum host_event kind, struct interval when,
                         const char *name, int64_t pid, int64_t tid) {
    if (!(builder->parts & (kind == HOST_CALL ? PART_CALLS : PART_RANGES)) ||
        !rocm_is_timed(builder, when))
        return;
    name = name && *name ? name : "(unnamed)";
    if (kind == HOST_CALL)
        add_call(builder, when, name, thread_of(builder, pid, tid));
    else if (kind == HOST_OTHER || when.start == when.end)
        builder->other_events++;
    else // a range of the whole process has thread 0, and goes to the main thread
        add_marker(builder, when, name, thread_of(builder, pid, tid == 0 ? pid : tid));
}

// A record of freeing states neither the size nor the agent.
void rocm_add_allocation(struct rocm_builder *builder, struct interval when, const char *operation,
                         const struct lane *lane, int64_t address, int64_t bytes) {
    struct allocations *allocations = &builder->profile->allocations;
    bool frees = strcasestr(operation, "FREE");
    if ((!frees && (bytes <= 0 || !strcasestr(operation, "ALLOC"))) ||
        !rocm_is_timed(builder, when))
        return;
    row_id *live =
        map_at(&builder->live_allocations, (uint64_t)address ^ (uint64_t)lane->pid << 48);
    row_id taken = *live;
    if (frees && taken == NO_ROW)
        return;
    row_id row = add_row(builder->profile, allocations);
    *live = frees ? NO_ROW : row;
    allocations->time[row] = when.start;
    allocations->address[row] = address;
    allocations->bytes[row] = frees ? -allocations->bytes[taken] : bytes;
    allocations->correlation[row] = correlation_of(when);
    if (lane->pid != UNKNOWN && lane->tid != UNKNOWN)
        allocations->thread[row] = thread_of(builder, lane->pid, lane->tid);
    row_id owner = frees ? builder->lane_of_allocation.items[taken] : rocm_lane(builder, lane);
    vec_push(&builder->lane_of_allocation, owner);
}
