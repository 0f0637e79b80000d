// One result of a report: a kernel, a range, a command list or a graph.
#include "read/ncu/report.h"

// The four kinds hold the same things under different numbers; 0 is a field that a kind lacks.
static const struct layout {
    const char *default_name;
    uint32_t name, function, symbol, grid, block, metric, rule, nvtx, stream, code;
} layouts[] = {
    [MEASURED_KERNEL] = {"(unnamed)", 7, 6, 5, 10, 11, .metric = 13, 19, 21, 23, 15},
    [MEASURED_RANGE] = {"range", .metric = 4, 20, 10},
    [MEASURED_COMMAND_LIST] = {"cmdlist", 18, .metric = 4, 21, 10, 12},
    [MEASURED_GRAPH] = {"graph", .metric = 4, 22, 10, 12},
};

enum { RESULT_THREAD = 1 };
enum { METRIC_NAME = 1, METRIC_VALUE, METRIC_INSTANCE, METRIC_CATEGORY, CATEGORY_SAMPLED = 1 };
enum { INSTANCE_KEY = 1, INSTANCE_VALUE };
enum { RULE_ID = 1, RULE_TITLE, RULE_BODY, ITEM_MESSAGE = 1, ITEM_GAIN = 10 };
enum { MESSAGE_TEXT = 1, MESSAGE_TYPE = 2, MESSAGE_TITLE = 4, GAIN_SCOPE = 1, GAIN_PERCENT = 2 };
enum { TYPE_WARNING = 2, TYPE_ERROR, TYPE_OPTIMIZATION };
enum { NVTX_THREAD = 2, NVTX_SPAN_DOMAIN = 3, THREAD_ID = 1, THREAD_DOMAIN = 2, DOMAIN_RANGE = 3 };
enum { NVTX_PUSH_SCOPE = 5, SCOPE_PROCESS = 1 };
enum { PUSHED_NAME = 1, SPAN_NAME = 2 };

struct value {
    int64_t integer;
    double real;
    string_id text;
};

// It has one field, whose wire type says all that is needed.
static struct value read_value(struct profile *profile, struct wire message) {
    struct value value = {UNKNOWN, NAN};
    struct wire_field field;
    if (!wire_next(&message, &field))
        return value;
    if (field.type == WIRE_BYTES)
        value.text = profile_bytes(profile, field.bytes, field.length);
    else if (field.type == WIRE_VARINT && field.integer <= INT64_MAX)
        value.integer = (int64_t)field.integer;
    else if (field.type == WIRE_VARINT)
        value.real = (double)field.integer;
    else if (isfinite(wire_real(&field)))
        value.real = wire_real(&field);
    return value;
}

static void read_instances(struct profile *profile, row_id counter, struct wire metric) {
    struct counter_instances *instances = &profile->counter_instances;
    struct wire_field field;
    while (wire_next(&metric, &field)) {
        if (field.number != METRIC_INSTANCE)
            continue;
        struct wire instance = wire_inner(&metric, &field);
        struct value key = read_value(profile, wire_find_inner(instance, INSTANCE_KEY));
        struct value value = read_value(profile, wire_find_inner(instance, INSTANCE_VALUE));
        row_id row = add_row(profile, counter_instances);
        instances->counter[row] = counter;
        instances->key[row] = fabs(key.real) < 0x1p62 ? llround(key.real) : key.integer;
        instances->label[row] = key.text;
        instances->integer[row] = value.integer;
        instances->real[row] = value.real;
        instances->text[row] = value.text;
    }
}

// Series cannot be placed without the sampler's lists of passes and context switches, and older
// reports count tensor operations only by opcode. Where the name is yet to come, any list as short
// as those is kept.
static bool may_be_always_needed(const struct report *report, uint64_t name, int64_t instances) {
    enum { SHORT_LIST = 256 };
    const struct metric_name *known =
        name < report->names.count ? &report->names.items[name] : NULL;
    return known ? known->describes_sampling || known->counts_opcodes : instances <= SHORT_LIST;
}

static void read_metric(struct report *report, row_id launch, struct wire metric) {
    struct profile *profile = report->launches.profile;
    struct counters *counters = &profile->counters;
    struct wire_field field, total = {0};
    uint64_t name = UINT32_MAX;
    int64_t instances = 0;
    bool is_sampled = false, wants_all = report->parts & PART_COUNTERS;
    for (struct wire rest = metric; wire_next(&rest, &field);) {
        if (field.number == METRIC_NAME)
            name = min_size(field.integer, UINT32_MAX);
        else if (field.number == METRIC_VALUE)
            total = field;
        else if (field.number == METRIC_CATEGORY)
            is_sampled = field.integer == CATEGORY_SAMPLED;
        instances += field.number == METRIC_INSTANCE;
    }
    if (!wants_all && name < report->names.count && !report->names.items[name].describes_launch)
        return;
    struct value value = read_value(profile, wire_inner(&metric, &total));
    row_id row = add_row(profile, counters);
    counters->measured[row] = launch;
    counters->metric[row] = (string_id)name;
    counters->integer[row] = value.integer;
    counters->real[row] = value.real;
    counters->text[row] = value.text;
    counters->instances[row] = instances;
    counters->is_series[row] = is_sampled;
    if (instances > 0 && wants_all &&
        (is_sampled || report->parts & PART_INSTANCES ||
         may_be_always_needed(report, name, instances)))
        read_instances(profile, row, metric);
}

// Messages hold links such as @section:ID:words@ and @url:words:address@. The words stay.
static const char *add_link_words(struct text *out, const char *at) {
    static const char *const kinds[] = {"@section:", "@source:", "@metric:", "@url:"};
    const char *end = strchr(at + 1, '@');
    for (size_t i = 0; end && i < COUNT_OF(kinds); i++) {
        if (!starts_with(at, kinds[i]))
            continue;
        const char *first = at + strlen(kinds[i]),
                   *colon = memchr(first, ':', (size_t)(end - first));
        if (colon && !starts_with(at, "@url:"))
            text_append(out, colon + 1, (size_t)(end - colon - 1));
        else
            text_append(out, first, (size_t)((colon ? colon : end) - first));
        return end + 1;
    }
    text_add_char(out, '@');
    return at + 1;
}

static string_id plain_message(struct profile *profile, struct wire_field field) {
    OWNED char *marked = format_string("%.*s", (int)min_size(field.length, INT32_MAX), field.bytes);
    SCOPED(text_free) struct text plain = {0};
    for (const char *at = marked; *at;) {
        size_t length = strcspn(at, "@");
        text_append(&plain, at, length);
        at = at[length] ? add_link_words(&plain, at + length) : at + length;
    }
    return profile_string(profile, text_string(&plain));
}

static void read_rule_item(struct profile *profile, row_id launch, struct wire rule,
                           struct wire item) {
    struct rule_results *results = &profile->rule_results;
    struct wire message = wire_find_inner(item, ITEM_MESSAGE);
    struct wire gain = wire_find_inner(item, ITEM_GAIN);
    struct wire_field text = wire_find(message, MESSAGE_TEXT);
    struct wire_field title = wire_find(message, MESSAGE_TITLE);
    struct wire_field percent = wire_find(gain, GAIN_PERCENT);
    uint64_t type = wire_find(message, MESSAGE_TYPE).integer;
    uint64_t scope = wire_find(gain, GAIN_SCOPE).integer;
    if (text.length == 0)
        return;
    row_id row = add_row(profile, rule_results);
    results->measured[row] = launch;
    results->rule[row] = wire_string(profile, wire_find(rule, RULE_ID));
    results->title[row] = wire_string(profile, title.length ? title : wire_find(rule, RULE_TITLE));
    results->message[row] = plain_message(profile, text);
    results->level[row] = type == TYPE_OPTIMIZATION ? RULE_ADVICE
                          : type == TYPE_WARNING    ? RULE_WARNING
                          : type == TYPE_ERROR      ? RULE_FAILED
                                                    : RULE_INFO;
    results->scope[row] = scope <= GAIN_OF_KERNEL ? (uint8_t)scope : GAIN_UNKNOWN;
    results->gain[row] = isfinite(wire_real(&percent)) ? wire_real(&percent) : NAN;
}

static void read_rule(struct profile *profile, row_id launch, struct wire rule) {
    struct wire body = wire_find_inner(rule, RULE_BODY);
    struct wire_field item;
    while (wire_next(&body, &item))
        read_rule_item(profile, launch, rule, wire_inner(&body, &item));
}

static void add_regions(struct profile *profile, row_id launch, struct wire domain,
                        uint32_t name_field) {
    struct wire_field field;
    while (wire_next(&domain, &field)) {
        if (field.number != DOMAIN_RANGE)
            continue;
        string_id name = wire_string(profile, wire_find(wire_inner(&domain, &field), name_field));
        if (name == NO_STRING)
            continue;
        row_id row = add_row(profile, measured_regions);
        profile->measured_regions.measured[row] = launch;
        profile->measured_regions.name[row] = name;
    }
}

// The ranges that are open in the whole process, then those that the launching thread pushed, or
// with ncu's --nvtx-push-pop-scope process any thread.
static void read_nvtx(struct profile *profile, row_id launch, int64_t tid, struct wire state) {
    struct wire_field field, domain;
    bool takes_all = wire_find(state, NVTX_PUSH_SCOPE).integer == SCOPE_PROCESS;
    for (struct wire rest = state; wire_next(&rest, &field);)
        if (field.number == NVTX_SPAN_DOMAIN)
            add_regions(profile, launch, wire_inner(&state, &field), SPAN_NAME);
    while (wire_next(&state, &field)) {
        struct wire thread = wire_inner(&state, &field);
        if (field.number != NVTX_THREAD ||
            (!takes_all && (uint32_t)wire_find(thread, THREAD_ID).integer != tid))
            continue;
        while (wire_next(&thread, &domain))
            if (domain.number == THREAD_DOMAIN)
                add_regions(profile, launch, wire_inner(&thread, &domain), PUSHED_NAME);
    }
}

static void read_size(struct wire size, int64_t *x, int64_t *y, int64_t *z) {
    *x = (uint32_t)wire_find(size, 1).integer;
    *y = (uint32_t)wire_find(size, 2).integer;
    *z = (uint32_t)wire_find(size, 3).integer;
}

void read_result(struct report *report, enum measured_kind kind, struct wire result) {
    const struct layout *layout = &layouts[kind];
    struct profile *profile = report->launches.profile;
    row_id launch = add_launch(&report->launches, kind);
    struct launch_facts *facts = &vec_last(&report->launches.facts);
    struct config *config = &facts->config;
    struct wire_field field, name = {0}, function = {0}, symbol = {0}, nvtx = {0};
    facts->pid = report->pid;
    facts->process_name = report->process_name;
    while (wire_next(&result, &field)) {
        struct wire inner = wire_inner(&result, &field);
        if (field.number == layout->metric)
            read_metric(report, launch, inner);
        else if (field.number == layout->rule && report->parts & PART_COUNTERS)
            read_rule(profile, launch, inner);
        else if (field.number == layout->grid)
            read_size(inner, &config->grid_x, &config->grid_y, &config->grid_z);
        else if (field.number == layout->block)
            read_size(inner, &config->block_x, &config->block_y, &config->block_z);
        else if (field.number == RESULT_THREAD)
            facts->tid = (uint32_t)field.integer;
        else if (field.number == layout->stream)
            facts->stream = (uint32_t)field.integer;
        else if (field.number == layout->name)
            name = field;
        else if (field.number == layout->function)
            function = field;
        else if (field.number == layout->symbol)
            symbol = field;
        else if (field.number == layout->nvtx)
            nvtx = field;
        else if (field.number == layout->code && report->parts & PART_INSTANCES)
            note_module(report, launch, inner);
    }
    string_id named = wire_string(profile, name.length ? name : symbol.length ? symbol : function);
    profile->measured.name[launch] = named ? named : profile_string(profile, layout->default_name);
    profile->measured.symbol[launch] = wire_string(profile, symbol);
    read_nvtx(profile, launch, facts->tid, wire_inner(&result, &nvtx));
}
