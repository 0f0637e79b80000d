#include "analysis/flops/arguments.h"

#include "base/number.h"
#include "codec/json_tree.h"

static const struct json *first_item(const struct profile *profile, string_id array,
                                     struct arena *arena) {
    struct error ignored;
    const char *text = text_of(profile, array);
    const struct json *json = text ? json_parse(text, strlen(text), arena, &ignored) : NULL;
    return json && json->type == JSON_ARRAY ? json->first : NULL;
}

static const struct json *next_item(const struct json *item) {
    return item ? item->next : NULL;
}

// Leaves a list of tensors, or a shape that makes no sense, as no tensor.
static void read_shape(struct argument *argument, const struct json *shape,
                       const struct json *strides) {
    struct argument tensor = {.elements = 1, .stored = 1, .type = argument->type};
    const struct json *stride = strides ? strides->first : NULL;
    for (const struct json *axis = shape->first; axis; axis = axis->next) {
        int64_t size = json_integer(axis);
        if (size < 0 || tensor.rank == MOST_AXES)
            return;
        tensor.size[tensor.rank++] = (double)size;
        tensor.elements *= (double)size;
        tensor.stored *= json_integer(stride) == 0 && size > 0 ? 1 : (double)size;
        stride = next_item(stride);
    }
    if (tensor.rank > 0 || tensor.type)
        *argument = tensor;
}

bool parse_arguments(struct arguments *arguments, const struct profile *profile, row_id inputs,
                     struct arena *arena) {
    const struct json *shape = first_item(profile, profile->inputs.shapes[inputs], arena);
    const struct json *type = first_item(profile, profile->inputs.types[inputs], arena);
    const struct json *strides = first_item(profile, profile->inputs.strides[inputs], arena);
    const struct json *value = first_item(profile, profile->inputs.values[inputs], arena);
    *arguments = (struct arguments){0};
    size_t count = 0;
    for (; shape && count < MOST_ARGUMENTS; shape = shape->next) {
        struct argument *argument = &arguments->at[count++];
        const char *type_name = json_string(type), *text = json_string(value);
        argument->type = type_name ? find_data_type(type_name, strlen(type_name)) : NULL;
        read_shape(argument, shape, strides);
        argument->value = text && *text ? text : NULL;
        type = next_item(type), strides = next_item(strides), value = next_item(value);
    }
    return count > 0;
}

double bytes_like(const struct argument *argument, double elements) {
    return argument->type ? elements * argument->type->bytes : NAN;
}

double stored_bytes(const struct argument *argument) {
    return argument->elements > 0 ? bytes_like(argument, argument->stored) : 0;
}

int argument_integers(const struct argument *argument, int64_t values[MOST_AXES]) {
    const char *at = argument->value ? argument->value : "", *end = at + strlen(at);
    int count = 0;
    for (; *(at += strspn(at, "[], ")); count++) {
        if (count == MOST_AXES)
            return 0;
        if (starts_with(at, "True") || starts_with(at, "False")) {
            values[count] = *at == 'T';
            at += strcspn(at, ",]");
        } else if (!(at = parse_scaled(at, end, 0, &values[count]))) {
            return 0;
        }
    }
    return count;
}

int64_t argument_integer(const struct argument *argument) {
    int64_t values[MOST_AXES];
    return argument_integers(argument, values) ? values[0] : UNKNOWN;
}
