#include "read/annotation.h"

#include "base/number.h"

// What PyTorch appends to an operator's name: ", seq = 7, op_id = 9, sizes = [[2, 3], []]".
struct operator_suffix {
    const char *start, *sizes;
    int64_t sequence;
};

// What follows `label` at `at`, or NULL. Inlined, it takes no call for a constant.
ALWAYS_INLINE const char *after(const char *label, const char *at, const char *end) {
    size_t length = strlen(label);
    return (size_t)(end - at) >= length && memcmp(at, label, length) == 0 ? at + length : NULL;
}

static struct operator_suffix find_suffix(const char *text, const char *end) {
    struct operator_suffix suffix = {NULL, NULL, UNKNOWN};
    for (const char *at = text, *value; (at = memchr(at, ',', (size_t)(end - at))); at++) {
        if ((value = after(", seq = ", at, end)))
            parse_scaled(value, end, 0, &suffix.sequence);
        else if ((value = after(", sizes = [", at, end)))
            suffix.sizes = value - 1;
        else if (!after(", op_id = ", at, end) && !after(", input_op_ids = ", at, end))
            continue;
        suffix.start = suffix.start ? suffix.start : at;
    }
    return suffix;
}

static row_id inputs_with_sizes(struct profile *profile, struct map *known, const char *sizes) {
    SCOPED(text_free) struct text shapes = {0};
    for (int depth = 0; *sizes && (depth > 0 || shapes.length == 0); sizes++) {
        depth += (*sizes == '[') - (*sizes == ']');
        if (*sizes != ' ')
            text_add_char(&shapes, *sizes);
    }
    string_id text = profile_string(profile, text_string(&shapes));
    row_id *row = map_at(known, text);
    if (*row == NO_ROW) {
        *row = add_row(profile, inputs);
        profile->inputs.shapes[*row] = text;
    }
    return *row;
}

void name_annotation(struct profile *profile, row_id row, const char *text,
                     struct map *known_inputs) {
    struct ranges *ranges = &profile->ranges;
    const char *end = text + strlen(text);
    const char *hlo_op = after("Thunk:#", text, end) ? strstr(text, "hlo_op=") : NULL;
    if (hlo_op) { // XLA writes "Thunk:#name=jit(f)/mul,hlo_op=fusion.3#"
        hlo_op += strlen("hlo_op=");
        ranges->kind[row] = RANGE_OPERATOR;
        ranges->name[row] = profile_bytes(profile, hlo_op, strcspn(hlo_op, ",#"));
        return;
    }
    struct operator_suffix suffix = find_suffix(text, end);
    ranges->kind[row] = suffix.start ? RANGE_OPERATOR : RANGE_REGION;
    ranges->name[row] = profile_bytes(profile, text, (size_t)((suffix.start ?: end) - text));
    set_rare(profile, ranges, sequence, row, suffix.sequence);
    if (suffix.sizes && known_inputs)
        set_rare(profile, ranges, inputs, row,
                 inputs_with_sizes(profile, known_inputs, suffix.sizes));
}
