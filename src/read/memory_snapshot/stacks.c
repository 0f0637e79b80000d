#include "read/memory_snapshot/stacks.h"

enum { MOST_FRAMES = 128, LONGEST_PART = 256 };

struct frame {
    enum { FRAME_OTHER, FRAME_PYTHON, FRAME_OPERATOR, FRAME_BACKWARD } kind;
    string_id text; // in `texts`
};

struct stacks stacks_start(const struct pickle *pickle, struct profile *profile) {
    return (struct stacks){pickle,
                           profile,
                           pickle_key(pickle, "filename"),
                           pickle_key(pickle, "line"),
                           pickle_key(pickle, "name"),
                           NEW(uint32_t, pickle->values.count)};
}

void stacks_free(struct stacks *stacks) {
    free(stacks->known);
    pool_free(&stacks->texts);
    pool_free(&stacks->lists);
    vec_free(&stacks->frames);
    vec_free(&stacks->stacks);
    text_free(&stacks->scratch);
}

// Notebooks name their cells "<ipython-input-3>", and compiled modules "<eval_with_key>.1".
static bool is_python(const char *file, size_t length) {
    return *file == '<' || (length > 3 && memcmp(file + length - 3, ".py", 3) == 0);
}

// "at::_ops::add_Tensor::call(…)" is aten::add, and "…::generated::MulBackward0::apply(…)" a node
// of autograd. An overload's name follows its operator's, and starts with a capital.
static int describe_native(struct text *out, const char *function) {
    static const char op[] = "at::_ops::", node[] = "torch::autograd::generated::";
    bool is_op = starts_with(function, op);
    if (!is_op && !starts_with(function, node))
        return FRAME_OTHER;
    const char *name = function + (is_op ? strlen(op) : strlen(node));
    size_t length = 0;
    while (length < LONGEST_PART && name[length] && name[length] != ':')
        length++;
    if (!starts_with(name + length, is_op ? "::call" : "::apply") || starts_with(name, "empty") ||
        starts_with(name, "new_empty") || starts_with(name, "resize_"))
        return FRAME_OTHER;
    for (size_t i = 1; is_op && i + 1 < length; i++)
        length = name[i] == '_' && name[i + 1] >= 'A' && name[i + 1] <= 'Z' ? i : length;
    text_format(out, "%s%.*s", is_op ? "aten::" : "", (int)length, name);
    return is_op ? FRAME_OPERATOR : FRAME_BACKWARD;
}

static struct frame read_frame(struct stacks *stacks, pickle_id id) {
    const struct pickle *pickle = stacks->pickle;
    pickle_id path = pickle_member(pickle, id, stacks->filename);
    const char *file = pickle_string(pickle, path) ?: "";
    const char *function = pickle_string(pickle, pickle_member(pickle, id, stacks->name)) ?: "";
    size_t length = *file ? pool_length(&pickle->strings, pickle->values.items[path].string) : 0;
    struct text *text = &stacks->scratch;
    struct frame frame = {FRAME_PYTHON};
    text_truncate(text, 0);
    if (is_python(file, length) && !starts_with(file, "<invalid") && !starts_with(file, "<unknown"))
        text_format(
            text, "%s(%lld): %.*s", file + length - min_size(length, LONGEST_PART),
            (long long)max_i64(pickle_integer(pickle, pickle_member(pickle, id, stacks->line)), 0),
            LONGEST_PART, function);
    else
        frame.kind = describe_native(text, function);
    for (size_t i = 0; i < text->length; i++)
        text->bytes[i] = text->bytes[i] == ';' ? ',' : text->bytes[i];
    frame.text = text->length ? pool_intern(&stacks->texts, text->bytes, text->length) : NO_STRING;
    return frame;
}

static struct frame frame_of(struct stacks *stacks, pickle_id id) {
    if (stacks->pickle->values.items[id].type != PICKLE_DICT)
        return (struct frame){0};
    if (!stacks->known[id]) {
        vec_push(&stacks->frames, read_frame(stacks, id));
        stacks->known[id] = (uint32_t)stacks->frames.count;
    }
    return stacks->frames.items[stacks->known[id] - 1];
}

// Autograd's thread has no Python frames, and there the node says more than the operator.
static struct stack read_stack(struct stacks *stacks, struct pickle_list list) {
    string_id python[MOST_FRAMES], op = NO_STRING;
    size_t count = 0;
    for (size_t i = 0; i < list.count && count < MOST_FRAMES; i++) {
        struct frame frame = frame_of(stacks, list.items[i]);
        if (frame.kind == FRAME_PYTHON)
            python[count++] = frame.text;
        else if (count == 0 &&
                 (frame.kind == FRAME_BACKWARD || (frame.kind == FRAME_OPERATOR && !op)))
            op = frame.text;
    }
    text_truncate(&stacks->scratch, 0);
    for (size_t i = 0; i < count; i++) {
        text_add(&stacks->scratch, i ? ";" : "");
        text_add(&stacks->scratch, pool_string(&stacks->texts, python[i]));
    }
    return (struct stack){count ? profile_string(stacks->profile, stacks->scratch.bytes)
                                : NO_STRING,
                          profile_string(stacks->profile, pool_string(&stacks->texts, op))};
}

struct stack stack_of(struct stacks *stacks, pickle_id frames) {
    struct pickle_list list = pickle_list(stacks->pickle, frames);
    if (list.count == 0)
        return (struct stack){0};
    uint32_t *known = &stacks->known[frames];
    *known = *known ?: pool_intern(&stacks->lists, list.items, list.count * sizeof *list.items);
    if (*known > stacks->stacks.count)
        vec_push(&stacks->stacks, read_stack(stacks, list));
    return stacks->stacks.items[*known - 1];
}
