#include "read/annotation.h"

#include "base/number.h"

// What PyTorch appends to an operator's name: ", seq = 7, op_id = 9, sizes = [[2, 3], []]".
struct operator_suffix {
    const char *start, *sizes;
    int64_t sequence;
};

static struct operator_suffix find_suffix(const char *text) {
    struct operator_suffix suffix = {NULL, NULL, UNKNOWN};
    for (const char *at = text; (at = strchr(at, ',')); at++) {
        if (starts_with(at, ", seq = "))
            parse_scaled(at + strlen(", seq = "), at + strlen(at), 0, &suffix.sequence);
        else if (starts_with(at, ", sizes = ["))
            suffix.sizes = at + strlen(", sizes = ");
        else if (!starts_with(at, ", op_id = ") && !starts_with(at, ", input_op_ids = "))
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
    const char *hlo_op = starts_with(text, "Thunk:#") ? strstr(text, "hlo_op=") : NULL;
    if (hlo_op) { // XLA writes "Thunk:#name=jit(f)/mul,hlo_op=fusion.3#"
        hlo_op += strlen("hlo_op=");
        ranges->kind[row] = RANGE_OPERATOR;
        ranges->name[row] = profile_bytes(profile, hlo_op, strcspn(hlo_op, ",#"));
        return;
    }
    struct operator_suffix suffix = find_suffix(text);
    ranges->kind[row] = suffix.start ? RANGE_OPERATOR : RANGE_REGION;
    ranges->name[row] =
        profile_bytes(profile, text, suffix.start ? (size_t)(suffix.start - text) : strlen(text));
    ranges->sequence[row] = suffix.sequence;
    if (suffix.sizes && known_inputs)
        ranges->inputs[row] = inputs_with_sizes(profile, known_inputs, suffix.sizes);
}
