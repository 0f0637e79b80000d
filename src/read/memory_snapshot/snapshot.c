// What torch.cuda.memory._dump_snapshot writes: the allocator's state at the end, and the last of
// the events that led to it. Earlier states follow from undoing those.
#include "base/map.h"
#include "base/number.h"
#include "model/registry.h"
#include "read/format.h"
#include "read/memory_snapshot/stacks.h"
#include "read/unread.h"

// clang-format off
enum key { SEGMENTS, TRACES, DEVICE, ADDRESS, TOTAL, EXPANDABLE, BLOCKS, STATE, SIZE, REQUESTED,
           FRAMES, ACTION, ADDR, TIME, KEYS };
static const char *const key_names[KEYS] = {
    "segments", "device_traces", "device", "address", "total_size", "is_expandable", "blocks",
    "state", "size", "requested_size", "frames", "action", "addr", "time_us"};

enum action { ALLOC, FREE, SEGMENT_ALLOC, SEGMENT_FREE, SEGMENT_MAP, SEGMENT_UNMAP, OOM,
              FREE_REQUESTED, SNAPSHOT, ACTIONS };
static const char *const action_names[ACTIONS] = {
    "alloc", "free_completed", "segment_alloc", "segment_free", "segment_map", "segment_unmap",
    "oom", "free_requested", "snapshot"};
// clang-format on

// Sizes past this are damage.
#define MOST_BYTES (INT64_C(1) << 46)

// Of a device.
struct account {
    int64_t allocated, reserved; // at the end, less what the events changed
    struct map last_event;       // by address: a row of allocations
    bool has_events;
};

struct snapshot_reader {
    const struct pickle *pickle;
    struct profile *profile;
    struct registry registry;
    struct stacks stacks;
    string_id keys[KEYS];
    VEC(struct account) accounts;
    bool *is_visited; // by pickle id
    int64_t damaged, untimed, stateless;
    struct unread unread;
};

static void reader_free(struct snapshot_reader *reader) {
    registry_free(&reader->registry);
    stacks_free(&reader->stacks);
    VEC_EACH(account, &reader->accounts)
        map_free(&account->last_event);
    vec_free(&reader->accounts);
    free(reader->is_visited);
    unread_free(&reader->unread);
}

static pickle_id member(const struct snapshot_reader *reader, pickle_id dict, enum key key) {
    return pickle_member(reader->pickle, dict, reader->keys[key]);
}

static int64_t integer(const struct snapshot_reader *reader, pickle_id dict, enum key key) {
    return pickle_integer(reader->pickle, member(reader, dict, key));
}

// PyTorch shares no list of events or of blocks, and one that is shared could be in a million
// places.
static struct pickle_list first_visit(struct snapshot_reader *reader, pickle_id id) {
    struct pickle_list list = pickle_list(reader->pickle, id);
    reader->damaged += list.count > 0 && reader->is_visited[id];
    list.count = reader->is_visited[id] ? 0 : list.count;
    reader->is_visited[id] = true;
    return list;
}

static bool is_size(struct snapshot_reader *reader, int64_t bytes) {
    reader->damaged += bytes < 0 || bytes > MOST_BYTES;
    return bytes >= 0 && bytes <= MOST_BYTES;
}

static void change(int64_t *level, int64_t bytes) {
    const int64_t limit = INT64_MAX / 4;
    *level = max_i64(min_i64(*level + bytes, limit), -limit);
}

static row_id device_row(struct snapshot_reader *reader, int64_t number) {
    row_id row =
        registry_device(&reader->registry, registry_process(&reader->registry, UNKNOWN), number);
    if (row == reader->accounts.count)
        vec_push(&reader->accounts, (struct account){0});
    return row;
}

static row_id add_allocation(struct profile *profile, row_id device, int64_t time, int64_t address,
                             int64_t bytes, struct stack stack) {
    struct allocations *events = &profile->allocations;
    row_id row = add_row(profile, allocations);
    events->device[row] = device;
    events->time[row] = time;
    events->address[row] = address;
    events->bytes[row] = bytes;
    events->stack[row] = stack.frames;
    events->op[row] = stack.op;
    return row;
}

static row_id add_segment(struct profile *profile, row_id device, int64_t time, int64_t address,
                          int64_t bytes) {
    row_id row = add_row(profile, segments);
    profile->segments.device[row] = device;
    profile->segments.time[row] = time;
    profile->segments.address[row] = address;
    profile->segments.bytes[row] = bytes;
    return row;
}

static enum action action_of(struct snapshot_reader *reader, pickle_id event) {
    const char *name = pickle_string(reader->pickle, member(reader, event, ACTION)) ?: "";
    enum action action = 0;
    while (action < ACTIONS && !equals(name, action_names[action]))
        action++;
    unread_add(&reader->unread, name, strnlen(name, 100), action == ACTIONS);
    return action;
}

// The totals that this leaves in the rows count from the first event.
static void read_event(struct snapshot_reader *reader, row_id device, pickle_id event,
                       enum action action, int64_t time) {
    struct profile *profile = reader->profile;
    struct account *account = &reader->accounts.items[device];
    int64_t address = integer(reader, event, ADDR), bytes = integer(reader, event, SIZE);
    if (action != OOM && !is_size(reader, bytes))
        return;
    bytes = action == FREE || action == SEGMENT_FREE || action == SEGMENT_UNMAP ? -bytes : bytes;
    if (action > FREE) {
        row_id row = add_segment(profile, device, time, address, bytes);
        profile->segments.is_expandable[row] = action == SEGMENT_MAP || action == SEGMENT_UNMAP;
        profile->segments.is_refused[row] = action == OOM;
        change(&account->reserved, action == OOM ? 0 : -bytes);
        return;
    }
    struct stack stack = action == ALLOC ? stack_of(&reader->stacks, member(reader, event, FRAMES))
                                         : (struct stack){0};
    row_id row = *map_at(&account->last_event, (uint64_t)address) =
        add_allocation(profile, device, time, address, bytes, stack);
    change(&account->allocated, -bytes);
    account->has_events = true;
    profile->allocations.total_allocated[row] = -account->allocated;
    profile->allocations.total_reserved[row] = -account->reserved;
}

// The clock counts microseconds. Events that share one are a nanosecond apart, to keep their order.
static void read_trace(struct snapshot_reader *reader, int64_t number, pickle_id id) {
    struct pickle_list events = first_visit(reader, id);
    row_id device = events.count ? device_row(reader, number) : NO_ROW;
    int64_t time = -1, *first = &reader->profile->sources.first_event[0];
    VEC_EACH(event, &events) {
        enum action action = action_of(reader, *event);
        if (action > OOM)
            continue;
        int64_t microseconds = integer(reader, *event, TIME);
        bool is_timed = microseconds >= 0 && microseconds < LATEST_TIME / 2000;
        reader->untimed += !is_timed;
        time = max_i64(time + 1, is_timed ? microseconds * 1000 : 0);
        *first = *first == UNKNOWN ? time : min_i64(*first, time);
        read_event(reader, device, *event, action, time);
    }
}

// On a device with no events, the blocks themselves stand for them.
static void add_block(struct snapshot_reader *reader, row_id device, pickle_id block,
                      int64_t address, int64_t bytes) {
    struct profile *profile = reader->profile;
    struct account *account = &reader->accounts.items[device];
    row_id last = map_get(&account->last_event, (uint64_t)address);
    change(&account->allocated, bytes);
    if (last != NO_ROW && profile->allocations.bytes[last] > 0)
        return;
    struct stack stack = stack_of(&reader->stacks, member(reader, block, FRAMES));
    if (!account->has_events) {
        row_id row = add_allocation(profile, device, max_i64(profile->sources.first_event[0], 0),
                                    address, bytes, stack);
        profile->allocations.total_allocated[row] = account->allocated;
        reader->stateless++;
        return;
    }
    row_id row = add_row(profile, held_blocks);
    profile->held_blocks.device[row] = device;
    profile->held_blocks.address[row] = address;
    profile->held_blocks.bytes[row] = bytes;
    profile->held_blocks.stack[row] = stack.frames;
    profile->held_blocks.op[row] = stack.op;
}

// Blocks lie end to end, and older versions give them no address.
static void read_segment(struct snapshot_reader *reader, pickle_id segment) {
    int64_t address = integer(reader, segment, ADDRESS), total = integer(reader, segment, TOTAL);
    if (!is_size(reader, total))
        return;
    row_id device = device_row(reader, integer(reader, segment, DEVICE));
    row_id row = add_segment(reader->profile, device, UNKNOWN, address, total);
    reader->profile->segments.is_expandable[row] = integer(reader, segment, EXPANDABLE) > 0;
    change(&reader->accounts.items[device].reserved, total);
    struct pickle_list blocks = first_visit(reader, member(reader, segment, BLOCKS));
    VEC_EACH(block, &blocks) {
        int64_t size = integer(reader, *block, SIZE),
                requested = integer(reader, *block, REQUESTED);
        int64_t bytes = requested == UNKNOWN ? size : requested;
        address = integer(reader, *block, ADDRESS) == UNKNOWN ? address
                                                              : integer(reader, *block, ADDRESS);
        if (!same_text(pickle_string(reader->pickle, member(reader, *block, STATE)), "inactive") &&
            is_size(reader, bytes))
            add_block(reader, device, *block, address, bytes);
        address = address == UNKNOWN ? UNKNOWN : add_capped(address, max_i64(size, 0));
    }
}

// Returns how many totals fall below zero, as when the events are not those that led to the state.
static int64_t add_initial_levels(struct snapshot_reader *reader) {
    struct allocations *events = &reader->profile->allocations;
    int64_t negative = 0;
    for (row_id row = 0; row < events->count; row++) {
        const struct account *account = &reader->accounts.items[events->device[row]];
        int64_t *allocated = &events->total_allocated[row],
                *reserved = &events->total_reserved[row];
        if (!account->has_events) {
            *reserved = account->reserved;
            continue;
        }
        *allocated += account->allocated;
        *reserved += account->reserved;
        negative += *allocated < 0 || account->allocated < 0;
    }
    // Without totals, the level is counted up from what the events prove.
    for (row_id row = 0; negative && row < events->count; row++)
        events->total_allocated[row] = events->total_reserved[row] = UNKNOWN;
    return negative;
}

static void count_losses(struct snapshot_reader *reader, int64_t negative) {
    struct profile *profile = reader->profile;
    profile_loss(profile, LOSS_DAMAGE, PART_MEMORY, "repaired", reader->damaged,
                 "%s of the snapshot's entries %s no usable size, and %s left out",
                 show_count(reader->damaged).text, plural(reader->damaged, "has", "have"),
                 plural(reader->damaged, "is", "are"));
    profile_loss(profile, LOSS_DAMAGE, PART_MEMORY, "repaired", negative > 0,
                 "the snapshot's events do not lead to its final state, as when recording stopped "
                 "before it was taken; levels count from the events alone");
    profile_loss(
        profile, LOSS_NOTE, PART_MEMORY, "no_times", reader->untimed,
        "The snapshot's events have no times, so each is shown a nanosecond after the last.");
    profile_loss(profile, LOSS_NOTE, PART_MEMORY, "no_history", reader->stateless,
                 "The snapshot has only the final state, shown as if allocated at once. For the "
                 "real peak, call torch.cuda.memory._record_memory_history() first.");
    note_unread(profile, &reader->unread, "events with these actions");
}

static bool read_snapshot(struct input *input, const struct read_options *options,
                          struct profile *profile, struct error *error) {
    (void)options;
    SCOPED(pickle_free) struct pickle pickle = {0};
    if (!pickle_read(input->stream, &pickle, error))
        return false;
    SCOPED(reader_free)
    struct snapshot_reader reader = {&pickle,
                                     profile,
                                     {.profile = profile},
                                     stacks_start(&pickle, profile),
                                     .is_visited = NEW(bool, pickle.values.count)};
    for (int key = 0; key < KEYS; key++)
        reader.keys[key] = pickle_key(&pickle, key_names[key]);
    // torch.cuda.memory_snapshot() gives the segments alone.
    struct pickle_list bare = pickle_list(&pickle, pickle.root);
    pickle_id state = bare.count && member(&reader, bare.items[0], TOTAL)
                          ? pickle.root
                          : member(&reader, pickle.root, SEGMENTS);
    if (pickle.values.items[state].type != PICKLE_LIST)
        return error_set(
            error, "this pickle is no memory snapshot of PyTorch: it has no list \"segments\"");
    struct pickle_list traces = pickle_list(&pickle, member(&reader, pickle.root, TRACES)),
                       segments = pickle_list(&pickle, state);
    for (size_t i = 0; i < traces.count; i++)
        read_trace(&reader, (int64_t)i, traces.items[i]);
    VEC_EACH(segment, &segments)
        read_segment(&reader, *segment);
    if (!reader.untimed && profile->sources.first_event[0] != UNKNOWN)
        profile->sources.base_time[0] = 0;
    count_losses(&reader, add_initial_levels(&reader));
    return true;
}

// A folder may hold pickles of anything, but one that is named is told why it is refused.
static bool recognize(struct input *input) {
    return is_pickle(input->head, input->head_length) &&
           (!input->in_folder || input_mentions(input, "device_traces") ||
            input_mentions(input, "total_size"));
}

const struct format memory_snapshot_format = {"PyTorch memory snapshot", recognize, read_snapshot};
