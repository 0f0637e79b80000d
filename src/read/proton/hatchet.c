// Proton's .hatchet files: a tree of scopes with totals at its kernels, then the devices.
// The tree becomes nested ranges on a made-up clock, which only keeps the nesting.
#include "base/number.h"
#include "codec/json_mend.h"
#include "codec/json_tree.h"
#include "model/registry.h"
#include "read/format.h"

struct tree_reader {
    struct profile *profile;
    struct registry registry;
    const struct json *devices; // by type, then by number
    row_id process, thread;
    int64_t now, untimed;
};

// Older versions write "Time (ns)" and "DeviceId".
static const struct json *metric(const struct json *metrics, const char *key, const char *older) {
    const struct json *value = json_member(metrics, key);
    return value ? value : json_member(metrics, older);
}

// It may be quoted.
static int64_t amount_of(const struct json *value) {
    int64_t amount;
    return json_string(value) && parse_integer(value->text, &amount) ? amount : json_integer(value);
}

static int64_t scaled_member(const struct json *object, const char *key, int scale) {
    int64_t value = json_scaled(json_member(object, key), scale);
    return value > 0 ? value : UNKNOWN;
}

static void describe_device(struct profile *profile, row_id row, const struct json *device) {
    const struct json *architecture = json_member(device, "arch");
    if (architecture && architecture->text) {
        bool is_amd = starts_with(architecture->text, "gfx");
        OWNED char *name = format_string("%s%.*s", is_amd ? "" : "sm_",
                                         (int)strcspn(architecture->text, ":"), architecture->text);
        profile->devices.architecture[row] = profile_string(profile, name);
        // Memory moves data twice a cycle; AMD's clock does not say how often.
        int64_t clock = scaled_member(device, "memory_clock_rate", 3), bits_a_cycle;
        if (!is_amd && clock > 0 && scaled_member(device, "bus_width", 0) > 0 &&
            !__builtin_mul_overflow(clock, scaled_member(device, "bus_width", 0), &bits_a_cycle))
            profile->devices.memory_bandwidth[row] = bits_a_cycle / 4;
    }
    profile->devices.multiprocessors[row] = scaled_member(device, "num_sms", 0);
    profile->devices.clock_hz[row] = scaled_member(device, "clock_rate", 3);
}

static row_id stream_of(struct tree_reader *reader, const struct json *metrics) {
    const struct json *id = metric(metrics, "device_id", "DeviceId");
    const char *type = json_string(metric(metrics, "device_type", "DeviceType"));
    int64_t number;
    if (!id || !id->text || !parse_integer(id->text, &number))
        number = UNKNOWN;
    size_t known = reader->profile->devices.count;
    row_id device = registry_device(&reader->registry, reader->process, number);
    if (device == known && type && number != UNKNOWN)
        describe_device(reader->profile, device,
                        json_member(json_member(reader->devices, type), id->text));
    return registry_stream(&reader->registry, device, UNKNOWN);
}

static void add_kernel(struct tree_reader *reader, const char *name, const struct json *metrics,
                       int64_t count, int64_t total) {
    struct profile *profile = reader->profile;
    if (!is_usable_time(reader->now, total) || count <= 0 || count >= LONGEST_DURATION) {
        reader->untimed++;
        return;
    }
    row_id stream = stream_of(reader, metrics);
    row_id work = add_row(profile, work), call = add_row(profile, calls);
    profile->calls.start[call] = profile->calls.end[call] = profile->work.start[work] = reader->now;
    profile->calls.correlation[call] = profile->work.correlation[work] = work;
    profile->calls.name[call] = profile_string(profile, "launch");
    profile->calls.kind[call] = CALL_LAUNCH;
    profile->calls.thread[call] = reader->thread;
    profile->work.end[work] = reader->now += total;
    profile->work.name[work] = profile_string(profile, name);
    profile->work.stream[work] = stream;
    set_rare(profile, work, repeats, work, count);
}

// "flops", and "flops16" and the like for each width, which add up. NAN if there is none.
static double declared(const struct json *metrics, const char *word) {
    double total = 0;
    bool is_object = metrics && metrics->type == JSON_OBJECT;
    for (const struct json *item = is_object ? metrics->first : NULL; item; item = item->next) {
        if (strncasecmp(item->key, word, strlen(word)) != 0)
            continue;
        const char *width = item->key + strlen(word);
        if (!width[strspn(width, "0123456789")] && json_real(item) > 0)
            total += json_real(item);
    }
    return total > 0 && isfinite(total) ? total : NAN;
}

// With context="python", nodes are frames: "file.py:12@function", or earlier "file.py:function@12".
static char *frame_name(const char *name) {
    const char *file_end = strstr(name, ".py:"), *at = file_end ? strrchr(file_end, '@') : NULL;
    if (!at)
        return NULL;
    const char *first = file_end + strlen(".py:"), *second = at + 1;
    int file = (int)(first - name) - 1, length = (int)(at - first);
    if (strspn(first, "0123456789") == (size_t)length)
        return format_string("%.*s(%.*s): %s", file, name, length, first, second);
    return format_string("%.*s(%s): %.*s", file, name, second, length, first);
}

static row_id open_scope(struct tree_reader *reader, const char *name, double flops, double bytes) {
    struct profile *profile = reader->profile;
    OWNED char *frame = frame_name(name);
    row_id row = add_row(profile, ranges);
    profile->ranges.start[row] = reader->now++;
    profile->ranges.kind[row] = frame ? RANGE_FRAME : RANGE_OPERATOR;
    profile->ranges.name[row] = profile_string(profile, frame ? frame : name);
    profile->ranges.thread[row] = reader->thread;
    if (!isnan(flops) || !isnan(bytes)) {
        row_id inputs = add_row(profile, inputs);
        set_rare(profile, ranges, inputs, row, inputs);
        profile->inputs.flops[inputs] = flops;
        profile->inputs.bytes[inputs] = bytes;
    }
    return row;
}

// A kernel that declares its own work, as with Triton's launch hook, is its own operator.
// The parser limits the depth.
static void read_node(struct tree_reader *reader, const struct json *node, bool is_root) {
    const struct json *metrics = json_member(node, "metrics");
    const struct json *children = json_member(node, "children");
    const struct json *child = children && children->type == JSON_ARRAY ? children->first : NULL;
    const char *name = json_string(json_member(json_member(node, "frame"), "name"));
    const struct json *time = metric(metrics, "time (ns)", "Time (ns)");
    int64_t count = amount_of(metric(metrics, "count", "Count")), total = amount_of(time);
    double flops = declared(metrics, "flops"), bytes = declared(metrics, "bytes");
    bool is_kernel = time && (total != 0 || count > 0);
    bool is_scope = (!is_root && (child || !is_kernel)) || !isnan(flops) || !isnan(bytes);
    name = name ? name : "(unnamed)";
    row_id scope = is_scope ? open_scope(reader, name, flops, bytes) : NO_ROW;
    if (is_kernel)
        add_kernel(reader, name, metrics, count, total);
    for (; child; child = child->next)
        read_node(reader, child, false);
    if (is_scope)
        reader->profile->ranges.end[scope] = ++reader->now;
}

// Python writes NaN and Infinity for a metric without a value, and those are no JSON.
static const struct json *parse_with_nan(const struct text *text, struct arena *arena,
                                         struct error *error) {
    const struct json *document = json_parse(text->bytes, text->length, arena, error);
    if (document || (!strcasestr(text->bytes, "nan") && !strcasestr(text->bytes, "inf")))
        return document;
    SCOPED(text_free) struct text padded = {0};
    SCOPED(text_free) struct text mended = {0};
    text_append(&padded, text->bytes, text->length);
    json_pad(&padded);
    enum json_fault fault;
    struct json_damaged damaged = {padded.bytes + padded.length, true};
    return json_mend(padded.bytes + strspn(padded.bytes, " \t\r\n"), &damaged, &mended, &fault)
               ? json_parse(mended.bytes, mended.length, arena, error)
               : NULL;
}

static bool read_tree(struct input *input, const struct read_options *options,
                      struct profile *profile, struct error *error) {
    (void)options;
    SCOPED(arena_free) struct arena arena = {0};
    const struct json *document = parse_with_nan(input_whole(input), &arena, error);
    if (!document)
        return error_prefix(error, "the Proton profile is cut off or damaged; record it again");
    const struct json *root = document->type == JSON_ARRAY ? document->first : NULL;
    if (!root || !json_member(root, "frame"))
        return error_set(error, "this is no Proton profile: its first item has no \"frame\"");
    struct tree_reader reader = {profile, {.profile = profile}, root->next};
    profile->sources.timing[0] = TIMING_TOTALS;
    reader.process = registry_process(&reader.registry, UNKNOWN);
    reader.thread = registry_thread(&reader.registry, reader.process, UNKNOWN);
    read_node(&reader, root, true);
    registry_free(&reader.registry);
    profile_loss(profile, LOSS_DAMAGE, 0, "untimed", reader.untimed,
                 "%s %s no usable time or count, and %s left out", show_count(reader.untimed).text,
                 plural(reader.untimed, "kernel has", "kernels have"),
                 plural(reader.untimed, "is", "are"));
    profile_loss(
        profile, LOSS_WARNING, 0, "no_gpu_activity", profile->work.count == 0,
        "the profile holds no kernel with a time; record it with Proton's default backend");
    return true;
}

// An array whose first object starts with one of a node's keys.
static bool recognize(struct input *input) {
    static const char space[] = " \t\r\n";
    const char *at = input->head + strspn(input->head, space);
    for (const char *opener = "[{"; *opener; opener++, at += 1 + strspn(at + 1, space))
        if (*at != *opener)
            return false;
    return starts_with(at, "\"children\"") || starts_with(at, "\"frame\"") ||
           (starts_with(at, "\"metrics\"") && input_mentions(input, "\"frame\""));
}

const struct format proton_format = {"Proton profile", recognize, read_tree};
