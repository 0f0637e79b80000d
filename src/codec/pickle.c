#include "codec/pickle.h"

#include "base/text.h"

enum { STEP_BYTES = 256 << 10, LONGEST_STRING = 64 << 20 };

// clang-format off
enum opcode {
    MARK = '(', EMPTY_TUPLE = ')', STOP = '.', BINFLOAT = 'G', BININT = 'J', BININT1 = 'K',
    BININT2 = 'M', NONE = 'N', BINUNICODE = 'X', EMPTY_LIST = ']', APPEND = 'a', APPENDS = 'e',
    BINGET = 'h', LONG_BINGET = 'j', BINPUT = 'q', LONG_BINPUT = 'r', SETITEM = 's', TUPLE = 't',
    SETITEMS = 'u', EMPTY_DICT = '}', PROTO = 0x80, TUPLE1 = 0x85, TUPLE2, TUPLE3, NEWTRUE,
    NEWFALSE, LONG1, SHORT_BINUNICODE = 0x8C, MEMOIZE = 0x94, FRAME
};

static const char *const refused_names[256] = {
    ['c'] = "GLOBAL", [0x93] = "STACK_GLOBAL", ['R'] = "REDUCE", ['b'] = "BUILD", ['i'] = "INST",
    ['o'] = "OBJ", [0x81] = "NEWOBJ", [0x92] = "NEWOBJ_EX", [0x82] = "EXT1", [0x83] = "EXT2",
    [0x84] = "EXT4", ['P'] = "PERSID", ['Q'] = "BINPERSID", ['0'] = "POP", ['1'] = "POP_MARK",
    ['2'] = "DUP", ['B'] = "BINBYTES", ['C'] = "SHORT_BINBYTES", [0x8E] = "BINBYTES8",
    [0x96] = "BYTEARRAY8", [0x8F] = "EMPTY_SET", [0x90] = "ADDITEMS", [0x91] = "FROZENSET",
    [0x97] = "NEXT_BUFFER", [0x98] = "READONLY_BUFFER", [0x8B] = "LONG4", [0x8D] = "BINUNICODE8",
    ['F'] = "FLOAT", ['I'] = "INT", ['L'] = "LONG", ['S'] = "STRING", ['T'] = "BINSTRING",
    ['U'] = "SHORT_BINSTRING", ['V'] = "UNICODE", ['d'] = "DICT", ['l'] = "LIST", ['g'] = "GET",
    ['p'] = "PUT"};
// clang-format on

struct machine {
    struct pickle *pickle;
    struct byte_stream *stream;
    struct text window;
    const uint8_t *at, *end;
    size_t dropped;
    bool is_cut;
    VEC(pickle_id) stack, memo;
    VEC(size_t) marks;
};

static bool refill(struct machine *machine, size_t wanted) {
    struct text *window = &machine->window;
    size_t kept = (size_t)(machine->end - machine->at), more = max_size(STEP_BYTES, wanted);
    if (kept > 0)
        memmove(window->bytes, machine->at, kept);
    machine->dropped += window->length - kept;
    window->length = kept;
    window->length += stream_read(machine->stream, text_reserve(window, more), more);
    machine->at = (const uint8_t *)window->bytes;
    machine->end = machine->at + window->length;
    return window->length >= wanted;
}

// NULL at the end of the data.
static inline const uint8_t *take_bytes(struct machine *machine, size_t count) {
    if (UNLIKELY((size_t)(machine->end - machine->at) < count) && !refill(machine, count)) {
        machine->is_cut = true;
        return NULL;
    }
    machine->at += count;
    return machine->at - count;
}

// Little-endian, as every supported host is.
static inline uint64_t take_number(struct machine *machine, size_t size) {
    uint64_t number = 0;
    const uint8_t *bytes = take_bytes(machine, size);
    if (bytes)
        memcpy(&number, bytes, size);
    return number;
}

static inline bool push_new(struct machine *machine, struct pickle_value value) {
    size_t id = machine->pickle->values.count;
    vec_push(&machine->pickle->values, value);
    vec_push(&machine->stack, (pickle_id)id);
    return id < UINT32_MAX;
}

static inline bool push_integer(struct machine *machine, int64_t number) {
    return push_new(machine, (struct pickle_value){PICKLE_INTEGER, .integer = number});
}

static bool push_long(struct machine *machine, size_t size) {
    if (size > sizeof(int64_t))
        return take_bytes(machine, size) && push_integer(machine, UNKNOWN);
    unsigned spare = size ? 64 - 8 * (unsigned)size : 0;
    return push_integer(machine, (int64_t)(take_number(machine, size) << spare) >> spare);
}

static bool push_real(struct machine *machine) {
    struct pickle_value value = {PICKLE_REAL};
    value.integer = (int64_t)__builtin_bswap64(take_number(machine, sizeof(double)));
    return push_new(machine, value);
}

static bool push_string(struct machine *machine, size_t length) {
    const uint8_t *bytes = length <= LONGEST_STRING ? take_bytes(machine, length) : NULL;
    if (!bytes)
        return false;
    string_id id = pool_intern(&machine->pickle->strings, bytes, length);
    return push_new(machine, (struct pickle_value){PICKLE_STRING, .string = id});
}

static inline bool recall(struct machine *machine, size_t index) {
    if (index >= machine->memo.count)
        return false;
    vec_push(&machine->stack, machine->memo.items[index]);
    return true;
}

// Python numbers its memo in order.
static inline bool memoize(struct machine *machine, size_t index) {
    if (machine->stack.count == 0 || index > machine->memo.count)
        return false;
    if (index == machine->memo.count)
        vec_push(&machine->memo, 0);
    machine->memo.items[index] = vec_last(&machine->stack);
    return true;
}

// How many values lie above the last mark, which is taken away. SIZE_MAX if there is none.
static size_t above_mark(struct machine *machine) {
    size_t mark = machine->marks.count ? machine->marks.items[--machine->marks.count] : SIZE_MAX;
    return mark <= machine->stack.count ? machine->stack.count - mark : SIZE_MAX;
}

// Most containers are filled at once, and get just the room that they need.
static bool move_items(struct machine *machine, struct pickle_value *container, size_t count) {
    size_t total = container->count + count;
    if (total > INT32_MAX)
        return false;
    if (count > 0 && (!container->capacity_log || total > (size_t)1 << container->capacity_log)) {
        container->capacity_log = container->count ? 64 - __builtin_clzll(total) : 0;
        size_t room = container->count ? (size_t)1 << container->capacity_log : total;
        pickle_id *items = arena_allocate(&machine->pickle->arena, room * sizeof *items);
        if (container->count)
            memcpy(items, container->items, container->count * sizeof *items);
        container->items = items;
    }
    machine->stack.count -= count;
    if (count > 0)
        memcpy(container->items + container->count, machine->stack.items + machine->stack.count,
               count * sizeof *container->items);
    container->count = (uint32_t)total;
    return true;
}

static bool extend(struct machine *machine, enum pickle_type type, size_t count) {
    if (count >= machine->stack.count || (type == PICKLE_DICT && count % 2))
        return false;
    pickle_id id = machine->stack.items[machine->stack.count - count - 1];
    struct pickle_value *container = &machine->pickle->values.items[id];
    return container->type == type && move_items(machine, container, count);
}

static bool push_tuple(struct machine *machine, size_t count) {
    struct pickle_value tuple = {PICKLE_LIST};
    return count <= machine->stack.count && move_items(machine, &tuple, count) &&
           push_new(machine, tuple);
}

static inline bool step(struct machine *machine, enum opcode opcode) {
    switch (opcode) {
    case BINGET:
        return recall(machine, take_number(machine, 1));
    case LONG_BINGET:
        return recall(machine, take_number(machine, 4));
    case MEMOIZE:
        return memoize(machine, machine->memo.count);
    case BINPUT:
        return memoize(machine, take_number(machine, 1));
    case LONG_BINPUT:
        return memoize(machine, take_number(machine, 4));
    case MARK:
        vec_push(&machine->marks, machine->stack.count);
        return true;
    case NONE:
        vec_push(&machine->stack, 0);
        return true;
    case NEWTRUE:
    case NEWFALSE:
        return push_integer(machine, opcode == NEWTRUE);
    case BININT1:
        return push_integer(machine, (int64_t)take_number(machine, 1));
    case BININT2:
        return push_integer(machine, (int64_t)take_number(machine, 2));
    case BININT:
        return push_integer(machine, (int32_t)take_number(machine, 4));
    case LONG1:
        return push_long(machine, take_number(machine, 1));
    case BINFLOAT:
        return push_real(machine);
    case SHORT_BINUNICODE:
        return push_string(machine, take_number(machine, 1));
    case BINUNICODE:
        return push_string(machine, take_number(machine, 4));
    case EMPTY_LIST:
    case EMPTY_TUPLE:
        return push_new(machine, (struct pickle_value){PICKLE_LIST});
    case EMPTY_DICT:
        return push_new(machine, (struct pickle_value){PICKLE_DICT});
    case TUPLE1:
    case TUPLE2:
    case TUPLE3:
        return push_tuple(machine, opcode - TUPLE1 + 1);
    case TUPLE:
        return push_tuple(machine, above_mark(machine));
    case APPEND:
    case APPENDS:
        return extend(machine, PICKLE_LIST, opcode == APPEND ? 1 : above_mark(machine));
    case SETITEM:
    case SETITEMS:
        return extend(machine, PICKLE_DICT, opcode == SETITEM ? 2 : above_mark(machine));
    case PROTO:
    case FRAME:
        return take_bytes(machine, opcode == PROTO ? 1 : 8);
    default:
        return false;
    }
}

static bool run(struct machine *machine, struct error *error) {
    enum opcode opcode;
    do
        opcode = (enum opcode)take_number(machine, 1);
    while (step(machine, opcode));
    size_t offset =
        machine->dropped + machine->window.length - (size_t)(machine->end - machine->at);
    if (machine->is_cut)
        return error_set(error, "the pickle is cut off; copy or write it again");
    if (refused_names[opcode])
        return error_set(error,
                         "near byte %zu: the pickle has the opcode %s, which is refused: gpuscope "
                         "reads only plain data, and runs nothing",
                         offset, refused_names[opcode]);
    if (opcode != STOP || machine->stack.count != 1)
        return error_set(error, "near byte %zu: the pickle is damaged; copy or write it again",
                         offset);
    machine->pickle->root = machine->stack.items[0];
    return true;
}

bool pickle_read(struct byte_stream *stream, struct pickle *pickle, struct error *error) {
    struct machine machine = {pickle, stream};
    vec_push(&pickle->values, (struct pickle_value){PICKLE_NONE});
    refill(&machine, 0);
    bool done = run(&machine, error);
    text_free(&machine.window);
    vec_free(&machine.stack);
    vec_free(&machine.memo);
    vec_free(&machine.marks);
    return done;
}

void pickle_free(struct pickle *pickle) {
    vec_free(&pickle->values);
    pool_free(&pickle->strings);
    arena_free(&pickle->arena);
}

string_id pickle_key(const struct pickle *pickle, const char *text) {
    return pool_find(&pickle->strings, text, strlen(text));
}

// A dict that is shared could be searched any number of times, so only so many keys are looked at.
pickle_id pickle_member(const struct pickle *pickle, pickle_id dict, string_id key) {
    enum { MOST_ITEMS = 2 * 64 };
    const struct pickle_value *values = pickle->values.items, *value = &values[dict];
    for (uint32_t i = 0; value->type == PICKLE_DICT && i < value->count && i < MOST_ITEMS; i += 2) {
        const struct pickle_value *name = &values[value->items[i]];
        if (name->type == PICKLE_STRING && name->string == key)
            return value->items[i + 1];
    }
    return 0;
}
