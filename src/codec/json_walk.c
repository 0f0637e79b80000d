#include "codec/json_walk.h"

#include "codec/json_mend.h"

enum { STEP_BYTES = 256 << 10, LOOK_AHEAD = 4096, LONGEST_VALUE = 2 * JSON_LONGEST_STRING };

static size_t bytes_left(const struct json_walk *walk) {
    return walk->at ? (size_t)(walk->window.bytes + walk->window.length - walk->at) : 0;
}

// At least doubles what is left, so that a long value is scanned again only a few times.
static void refill(struct json_walk *walk) {
    struct text *window = &walk->window;
    size_t kept = bytes_left(walk), wanted = max_size(STEP_BYTES, kept);
    if (kept > 0)
        memmove(window->bytes, walk->at, kept);
    walk->offset += window->length - kept;
    window->length = kept;
    size_t count = stream_read(walk->stream, text_reserve(window, wanted + JSON_PADDING), wanted);
    window->length += count;
    walk->drained = count < wanted;
    json_pad(window);
    walk->at = window->bytes;
}

static bool fail(struct json_walk *walk, enum json_fault fault) {
    walk->fault = walk->has_fault ? walk->fault : fault;
    walk->has_fault = true;
    return false;
}

static bool fail_here(struct json_walk *walk) {
    return fail(walk, bytes_left(walk) ? JSON_INVALID : JSON_INCOMPLETE);
}

char json_peek(struct json_walk *walk) {
    while (!walk->has_fault) {
        if (LIKELY(walk->at))
            walk->at = json_skip_space(walk->at);
        if (LIKELY(bytes_left(walk) >= LOOK_AHEAD) || (walk->at && walk->drained))
            return *walk->at;
        refill(walk);
    }
    return 0;
}

static const char *scan(const char *at, struct json_record *record, int depth,
                        enum json_fault *fault) {
    return record ? json_scan_record(at, record, depth, fault) : json_scan_nested(at, depth, fault);
}

// The strict scanner does not say why it stopped. The mender does: for want of text, or not.
static bool take_slowly(struct json_walk *walk, struct json_record *record,
                        struct json_span *value) {
    struct text *mended = &walk->mended_text;
    for (enum json_fault fault;;) {
        struct json_damaged text = {walk->window.bytes + walk->window.length, walk->drained};
        text_truncate(mended, 0);
        const char *end = json_mend(walk->at, &text, mended, &fault);
        if (end) {
            json_pad(mended);
            *value =
                (struct json_span){mended->bytes, scan(mended->bytes, record, walk->depth, &fault)};
            walk->at = end;
            walk->mended++;
            return value->end || fail(walk, fault);
        }
        if (fault != JSON_INCOMPLETE || walk->drained)
            return fail(walk, fault);
        if (bytes_left(walk) > LONGEST_VALUE)
            return fail(walk, JSON_TOO_LONG);
        refill(walk);
        if ((end = scan(walk->at, record, walk->depth, &fault))) {
            *value = (struct json_span){walk->at, end};
            walk->at = end;
            return true;
        }
    }
}

static bool take(struct json_walk *walk, struct json_record *record, struct json_span *value) {
    if (!json_peek(walk))
        return fail_here(walk);
    enum json_fault fault = JSON_INVALID;
    *value = (struct json_span){walk->at, scan(walk->at, record, walk->depth, &fault)};
    if (UNLIKELY(!value->end))
        return fault == JSON_INVALID ? take_slowly(walk, record, value) : fail(walk, fault);
    walk->at = value->end;
    return true;
}

bool json_take(struct json_walk *walk, struct json_span *value) {
    return take(walk, NULL, value);
}

bool json_take_record(struct json_walk *walk, struct json_record *record) {
    struct json_span whole;
    return take(walk, record, &whole);
}

bool json_enter(struct json_walk *walk, char opener) {
    if (json_peek(walk) != opener) {
        json_skip(walk);
        return false;
    }
    if (walk->depth == JSON_DEEPEST)
        return fail(walk, JSON_TOO_DEEP);
    walk->closers[walk->depth++] = opener == '[' ? ']' : '}';
    walk->is_first = true;
    walk->at++;
    return true;
}

static bool take_key(struct json_walk *walk) {
    struct json_span key;
    if (json_peek(walk) != '"' || !json_take(walk, &key))
        return fail_here(walk);
    size_t length = (size_t)(key.end - key.start) - 2;
    length = length < sizeof walk->key ? length : 0;
    memcpy(walk->key, key.start + 1, length);
    walk->key[length] = '\0';
    if (json_peek(walk) != ':')
        return fail_here(walk);
    walk->at++;
    return true;
}

bool json_next(struct json_walk *walk) {
    char next = json_peek(walk), closer = walk->closers[walk->depth - 1];
    bool is_first = walk->is_first;
    walk->is_first = false;
    if (next == closer) {
        walk->at++;
        walk->depth--;
        return false;
    }
    if (!next || (!is_first && next != ','))
        return fail_here(walk);
    walk->at += !is_first;
    return closer == ']' || take_key(walk);
}

// What lies wholly in the window is passed at once; the rest, piece by piece.
void json_skip(struct json_walk *walk) {
    enum { DEEPEST_ATTEMPT = 8 }; // each failed attempt costs a window
    char first = json_peek(walk);
    struct json_span value;
    enum json_fault fault;
    if (first != '[' && first != '{')
        json_take(walk, &value);
    else if (walk->depth < DEEPEST_ATTEMPT &&
             (value.end = json_scan_nested(walk->at, walk->depth, &fault)))
        walk->at = value.end;
    else if (json_enter(walk, first))
        while (json_next(walk))
            json_skip(walk);
}

bool json_walk_explain(const struct json_walk *walk, struct error *error) {
    return json_explain(walk->fault, walk->offset + walk->window.length - bytes_left(walk), error);
}

void json_walk_free(struct json_walk *walk) {
    text_free(&walk->window);
    text_free(&walk->mended_text);
}
