#include "analysis/aggregate/cells.h"

#include <stdio.h>

#include "catalog/data_types.h"

void table_kernel_name(struct table *table, const struct profile *profile, row_id kernel) {
    const struct kernels *kernels = &profile->kernels;
    table_text(table, kernel == NO_ROW ? NULL : text_of(profile, kernels->name[kernel]));
    table_text(table, kernel == NO_ROW ? NULL : text_of(profile, kernels->short_name[kernel]));
}

void table_split(struct table *table, const struct time_split *split) {
    table_int(table, split->compute);
    table_int(table, split->exposed_comm);
    table_int(table, split->exposed_transfer);
    table_int(table, split->idle);
}

struct spread table_durations(struct table *table, struct durations *durations, int64_t whole) {
    struct spread spread = durations_spread(durations);
    table_int(table, spread.total);
    table_real(table, percent_of(spread.total, whole));
    const int64_t figures[] = {spread.count, spread.mean, spread.median, spread.p95,
                               spread.min,   spread.max,  spread.stddev};
    for (size_t i = 0; i < COUNT_OF(figures); i++)
        table_int(table, figures[i]);
    return spread;
}

static const char *add_dimensions(char *text, int64_t x, int64_t y, int64_t z) {
    if (x == UNKNOWN || y == UNKNOWN || z == UNKNOWN)
        return NULL;
    snprintf(text, DIMENSIONS_LENGTH, "%lldx%lldx%lld", (long long)x, (long long)y, (long long)z);
    return text;
}

void describe_shape(struct shape_text *shape, const struct config *config) {
    shape->grid = add_dimensions(shape->room[0], config->grid_x, config->grid_y, config->grid_z);
    shape->block =
        add_dimensions(shape->room[1], config->block_x, config->block_y, config->block_z);
    if (!shape->grid && config->work_items != UNKNOWN) {
        snprintf(shape->room[0], DIMENSIONS_LENGTH, "%lld items", (long long)config->work_items);
        shape->grid = shape->room[0];
    }
}

void table_shape(struct table *table, const struct profile *profile, row_id config) {
    struct config dimensions = config_at(profile, config);
    struct shape_text shape;
    describe_shape(&shape, &dimensions);
    table_text(table, shape.grid);
    table_text(table, shape.block);
}

// Steps over the next item of a minified JSON array, and returns its length; 0 at the end.
static size_t next_item(const char **cursor, const char **item) {
    const char *at = *cursor;
    if (!at || (*at != '[' && *at != ','))
        return 0;
    *item = ++at;
    bool quoted = false;
    for (int depth = 0; *at && (quoted || depth > 0 || (*at != ',' && *at != ']')); at++) {
        quoted ^= *at == '"';
        depth += quoted ? 0 : (*at == '[') - (*at == ']');
    }
    *cursor = at;
    return (size_t)(at - *item);
}

static void add_type(struct text *out, const char *quoted, size_t length) {
    if (length < 2)
        return;
    const char *type = quoted + 1;
    length -= 2;
    const struct data_type *element = find_data_type(type, length);
    if (element || starts_with(type, "TensorList\"")) {
        text_add(out, element ? element->name : "");
        return;
    }
    size_t scope = length > 5 && starts_with(type, "c10::") ? 5 : 0;
    text_append(out, type + scope, length - scope);
}

bool add_inputs(struct text *out, const struct profile *profile, row_id op) {
    row_id row = op == NO_ROW ? NO_ROW : rare_at(profile->ranges.inputs, op);
    const char *shapes = row == NO_ROW ? NULL : text_of(profile, profile->inputs.shapes[row]);
    if (!shapes)
        return false;
    const char *types = text_of(profile, profile->inputs.types[row]), *shape = "", *type = "";
    size_t start = out->length;
    for (size_t length; (length = next_item(&shapes, &shape));) {
        size_t type_length = next_item(&types, &type);
        if (length <= strlen("[]"))
            continue; // a scalar, an option or nothing
        text_add(out, out->length > start ? " " : "");
        add_type(out, type, type_length);
        text_append(out, shape, length);
    }
    text_add(out, out->length > start ? "" : "scalars");
    return true;
}

void table_inputs(struct table *table, const struct profile *profile, row_id op) {
    SCOPED(text_free) struct text inputs = {0};
    table_text(table, add_inputs(&inputs, profile, op) ? text_string(&inputs) : NULL);
}
