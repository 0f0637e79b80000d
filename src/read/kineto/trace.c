// PyTorch (Kineto) traces: a JSON object with an array of events, or that array alone.
#include "base/number.h"
#include "read/dialects.h"
#include "read/kineto/builder.h"
#include "read/kineto/header.h"
#include "read/kineto/pipeline.h"
#include "read/range_counters.h"

enum { HEAD_STEP = 64 << 10, LONGEST_HEAD = JSON_LONGEST_STRING + (8 << 20) };

// The first member of a large object may be anything, and may fill the head.
static bool is_unfinished_object(const struct input *input) {
    SCOPED(text_free) struct text head = {0};
    text_append(&head, input->head, input->head_length);
    json_pad(&head);
    enum json_fault fault;
    return input->head_length > HEAD_STEP - 8 && !json_scan_nested(head.bytes, 0, &fault);
}

static bool is_bare_array(const char *text) {
    text = json_skip_space(text);
    return *text == '[' && *json_skip_space(text + 1) == '{';
}

static bool recognize(struct input *input) {
    if (unread_dialect(input))
        return false;
    if (is_bare_array(input->head))
        return input_mentions(input, "\"ph\"");
    if (*json_skip_space(input->head) != '{')
        return input_mentions(input, "\"traceEvents\"") && strlen(input->head) > 16;
    return input_mentions(input, "\"traceEvents\"") ||
           input_mentions(input, "\"deviceProperties\"") || is_unfinished_object(input);
}

// Reads into `head` until the array of events opens, and returns the length up to there, or 0.
static size_t read_to_events(struct input *input, struct text *head, bool is_bare) {
    enum { OVERLAP = 4096 };
    for (size_t count = HEAD_STEP; count == HEAD_STEP && head->length < LONGEST_HEAD;) {
        size_t from = head->length > OVERLAP ? head->length - OVERLAP : 0;
        count = stream_read(input->stream, text_reserve(head, HEAD_STEP), HEAD_STEP);
        head->length += count;
        json_pad(head);
        const char *at = head->bytes + from, *end = head->bytes + head->length;
        if (is_bare)
            return (size_t)(json_skip_space(at) + 1 - head->bytes);
        while ((at = find_member(at, end, "traceEvents")))
            if (*at == '[')
                return (size_t)(at + 1 - head->bytes);
    }
    return 0;
}

static bool ends_with_brace(const struct text *text) {
    size_t length = text->length;
    while (length > 0 && json_is_space(text->bytes[length - 1]))
        length--;
    return length > 0 && text->bytes[length - 1] == '}';
}

static int64_t count_events(const struct text *text) {
    const char *at = text_string(text), *end = at + text->length;
    int64_t count = 0;
    while ((at = find_member(at, end, "ph")))
        count++;
    return count;
}

// Reads what stands around the events, and counts what is wrong with it.
static void read_surroundings(struct text *head, const struct event_array *array, bool is_bare,
                              struct profile *profile) {
    const struct text *tail = &array->tail;
    int64_t strays = count_events(tail);
    bool is_cut = array->cuts_event || (!is_bare && !ends_with_brace(tail));
    text_add_char(head, ']');
    text_append(head, text_string(tail), tail->length);
    json_pad(head);
    bool is_valid = read_header(head, profile);
    profile_loss(profile, LOSS_DAMAGE, 0, "truncated", is_cut && !(is_valid && array->is_closed),
                 "the file ends early, as when a job is killed; its whole events were read");
    if (!is_valid && strays > 0)
        profile_loss(profile, LOSS_DAMAGE, 0, "repaired", strays,
                     "%s or more events follow the end of the trace, and were skipped; give "
                     "several traces as separate files",
                     show_count(strays).text);
    else
        profile_loss(profile, LOSS_DAMAGE, 0, "repaired", !is_valid && !is_cut,
                     "the JSON around the events is invalid; what could be found in it was used");
}

static bool read_trace(struct input *input, const struct read_options *options,
                       struct profile *profile, struct error *error) {
    SCOPED(text_free) struct text head = {0};
    bool is_bare = is_bare_array(input->head);
    size_t head_length = read_to_events(input, &head, is_bare);
    if (head_length == 0) {
        enum json_fault fault = JSON_INVALID;
        if (!json_scan_nested(head.bytes, 0, &fault) && fault >= JSON_TOO_DEEP)
            return json_explain(fault, 0, error);
        return error_set(error, "this JSON has no \"traceEvents\": it was cut off before its first "
                                "event, or it is not a trace");
    }
    SCOPED(builder_free) struct builder builder;
    builder_start(&builder, profile);
    struct event_array array = {input, options, .offset = head_length, .take = builder_take,
                                .context = &builder};
    text_append(&array.ahead, head.bytes + head_length, head.length - head_length);
    text_truncate(&head, head_length);
    bool done = read_event_array(&array, error);
    if (done && builder.tally.unknown > 0 && builder.tally.first_start == INT64_MAX &&
        profile->work.count == 0 &&
        !find_member(head.bytes, head.bytes + head.length, "schemaVersion"))
        done = error_set(
            error,
            "this is a Chrome trace in a dialect that gpuscope does not read: none of its "
            "%s events has one of PyTorch's categories; give the recorder's own file",
            show_count(builder.tally.unknown).text);
    if (done) {
        profile->sources.timing[0] = has_only_counters(profile) ? TIMING_NONE : TIMING_TIMELINE;
        builder_finish(&builder);
        read_surroundings(&head, &array, is_bare, profile);
    }
    text_free(&array.tail);
    return done;
}

static int64_t stated_rank(const struct input *input) {
    const char *end = input->head + input->head_length;
    const char *job = find_member(input->head, end, "distributedInfo");
    const char *number = job ? find_member(job, end, "rank") : NULL;
    int64_t rank;
    return number && parse_scaled(number, end, 0, &rank) && rank >= 0 ? rank : UNKNOWN;
}

const struct format kineto_format = {"PyTorch trace", recognize, read_trace,
                                     .stated_rank = stated_rank};
