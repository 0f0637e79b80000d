// The frames of a snapshot, as the model's stacks.
#pragma once

#include "codec/pickle.h"
#include "model/profile.h"

struct stack {
    string_id frames; // Python's
    string_id op;     // as the C++ frames tell
};

// Start one with stacks_start.
struct stacks {
    const struct pickle *pickle;
    struct profile *profile;
    string_id filename, line, name; // keys
    uint32_t *known;                // by pickle id: for a frame or a list, its index + 1
    struct string_pool texts, lists;
    VEC(struct frame) frames;
    VEC(struct stack) stacks; // by id in `lists` - 1
    struct text scratch;
};

struct stacks stacks_start(const struct pickle *pickle, struct profile *profile);
// Nothing is worked out twice, however often the pickle refers to it.
struct stack stack_of(struct stacks *stacks, pickle_id frames);
void stacks_free(struct stacks *stacks);
