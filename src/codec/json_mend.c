#include "codec/json_mend.h"

#include <ctype.h>

#include "base/utf8.h"

// A string that runs over this many objects has lost its end. The limit keeps mending linear.
enum { MOST_OBJECTS_IN_STRING = 64, LONGEST_KEY = 200 };

enum container { IN_NOTHING, IN_ARRAY, IN_OBJECT };

struct mender {
    const struct json_damaged *text;
    struct text *out;
    enum json_fault fault;
    bool saw_end; // some decision looked at the end of the text
    uint32_t keys_seen;
};

static const char *fail(struct mender *mender, enum json_fault fault) {
    mender->fault = fault;
    return NULL;
}

static const char *skip_space(struct mender *mender, const char *at) {
    at = json_skip_space(at);
    mender->saw_end |= at >= mender->text->end;
    return at;
}

// If `at` is a plain key and its colon, the position after them.
static const char *after_key(struct mender *mender, const char *at) {
    if (*at != '"')
        return NULL;
    const char *end = at + 1;
    while (end - at <= LONGEST_KEY && *end != '"' && (unsigned char)*end >= ' ')
        end++;
    mender->saw_end |= end >= mender->text->end;
    if (*end != '"')
        return NULL;
    end = skip_space(mender, end + 1);
    return *end == ':' ? end + 1 : NULL;
}

// The bit of a likely key at `at`, or 0.
static uint32_t likely_key(const struct mender *mender, const char *at) {
    const char *const *keys = mender->text->keys;
    for (size_t i = 0; keys && keys[i]; i++)
        if (starts_with(at + 1, keys[i]) && at[1 + strlen(keys[i])] == '"')
            return 1U << i;
    return 0;
}

// Whether what follows a closing bracket could follow one outside a string.
static bool goes_on_as_json(struct mender *mender, const char *at, bool closes_outermost) {
    at = skip_space(mender, at);
    for (int closed = 0; !closes_outermost && closed < 8 && (*at == '}' || *at == ']'); closed++)
        at = skip_space(mender, at + 1);
    if (*at == ',') {
        at = skip_space(mender, at + 1);
        return at >= mender->text->end || *at == '{' ||
               (!closes_outermost && (*at == '[' || after_key(mender, at)));
    }
    return at >= mender->text->end || *at == ']' || (*at == '}' && !closes_outermost);
}

// Whether the quote before `at` ends a string in which `bare` quotes came before it.
static bool ends_string(struct mender *mender, const char *at, enum container container, int depth,
                        size_t bare) {
    at = skip_space(mender, at);
    if (at >= mender->text->end || container == IN_NOTHING)
        return true;
    if (*at == (container == IN_ARRAY ? ']' : '}'))
        return goes_on_as_json(mender, at + 1, depth == 1);
    if (*at != ',')
        return bare == 0 && container == IN_OBJECT && json_is_space(at[-1]) &&
               after_key(mender, at);
    const char *next = skip_space(mender, at + 1);
    if (container == IN_ARRAY)
        return bare % 2 == 0 && *next && strchr("\"[]{-0123456789tfn", *next);
    if (*next == '}')
        return goes_on_as_json(mender, next + 1, depth == 1);
    if (!after_key(mender, next))
        return next >= mender->text->end;
    return bare == 0 || (depth == 1 && mender->text->keys ? likely_key(mender, next) : true);
}

static bool is_valid_escape(const char *at) {
    enum json_fault ignored;
    return json_scan_special(at, at, &ignored) != NULL;
}

// With `literal_backslashes`, the writer escaped nothing: \n in a Windows path is no newline.
static void add_string(struct text *out, const char *at, const char *end,
                       bool literal_backslashes) {
    if (end - at >= 2 && *at == '"' && end[-1] == '"' &&
        !memchr(at + 1, '"', (size_t)(end - at - 2))) {
        at++; // a value that was quoted twice
        end--;
    }
    text_add_char(out, '"');
    while (at < end) {
        if (*at == '\\' && !literal_backslashes && at + 1 < end) {
            text_append(out, at, 2);
            at += 2;
            continue;
        }
        uint32_t character = utf8_next(&at, end);
        if (character < ' ' || character == '"' || character == '\\')
            text_format(out, "\\u%04x", character);
        else
            utf8_add(out, character);
    }
    text_add_char(out, '"');
}

static const char *mend_string(struct mender *mender, const char *start, enum container container,
                               int depth) {
    size_t bare = 0, objects = 0;
    bool literal_backslashes = false;
    for (const char *at = start + 1; at < mender->text->end; at++) {
        if (at - start > JSON_LONGEST_STRING + 1)
            return fail(mender, JSON_TOO_LONG);
        if (*at == '\\' && at[1] == '"' && ends_string(mender, at + 2, container, depth, bare) &&
            json_skip_space(at + 2) < mender->text->end) {
            add_string(mender->out, start + 1, at + 1, true);
            return at + 2;
        }
        if (*at == '\\') {
            bool is_escape = is_valid_escape(at);
            literal_backslashes |= !is_escape;
            at += is_escape;
        } else if (*at == '"' && ends_string(mender, at + 1, container, depth, bare++)) {
            add_string(mender->out, start + 1, at, literal_backslashes);
            return at + 1;
        } else if (*at == '{' && *json_skip_space(at + 1) == '"' &&
                   ++objects > MOST_OBJECTS_IN_STRING) {
            return fail(mender, JSON_INVALID);
        }
    }
    return fail(mender, JSON_INCOMPLETE);
}

static const char *mend_scalar(struct mender *mender, const char *at, enum container container) {
    static const char *const not_numbers[] = {"infinity", "inf", "nan(ind)", "nan", "none"};
    enum json_fault ignored;
    mender->saw_end |= mender->text->end - at < 16;
    const char *word = at + (*at == '-' || *at == '+'), *end = json_scan_scalar(at, &ignored);
    for (size_t i = 0; !end && i < COUNT_OF(not_numbers); i++) {
        if (strncasecmp(word, not_numbers[i], strlen(not_numbers[i])) == 0) {
            text_add(mender->out, "null");
            return word + strlen(not_numbers[i]);
        }
    }
    if (!end && container == IN_OBJECT && (*at == ',' || *at == '}')) {
        text_add(mender->out, "null");
        return at;
    }
    if (!end) {
        bool is_cut = at + strspn(at, "+-.0123456789EINaefilnrstuy") >= mender->text->end;
        return fail(mender, is_cut ? JSON_INCOMPLETE : JSON_INVALID);
    }
    text_append(mender->out, at, (size_t)(end - at));
    // Among an object's members, a comma between digits can only be a decimal comma.
    bool is_whole = word + strspn(word, "0123456789") == end;
    const char *fraction = end + 1;
    if (container == IN_OBJECT && is_whole && *end == ',' && isdigit((unsigned char)*fraction)) {
        end = json_scan_scalar(fraction, &ignored);
        if (!end || memchr(fraction, '.', (size_t)(end - fraction)))
            end = fraction + strspn(fraction, "0123456789");
        text_format(mender->out, ".%.*s", (int)(end - fraction), fraction);
    }
    return end;
}

static const char *mend_value(struct mender *mender, const char *at, enum container container,
                              int depth);

static const char *mend_key(struct mender *mender, const char *at, int depth) {
    const char *end = after_key(mender, at);
    if (!end)
        return fail(mender, mender->saw_end ? JSON_INCOMPLETE : JSON_INVALID);
    uint32_t bit = depth == 1 ? likely_key(mender, at) : 0;
    if (mender->keys_seen & bit)
        return fail(mender, JSON_INVALID); // we have run into the next object
    mender->keys_seen |= bit;
    add_string(mender->out, at + 1, strchr(at + 1, '"'), true);
    text_add_char(mender->out, ':');
    return end;
}

static const char *mend_container(struct mender *mender, const char *at, int depth) {
    enum container container = *at == '[' ? IN_ARRAY : IN_OBJECT;
    char closer = container == IN_ARRAY ? ']' : '}';
    if (depth > JSON_DEEPEST)
        return fail(mender, JSON_TOO_DEEP);
    text_add_char(mender->out, *at++);
    for (bool first = true;; first = false) {
        at = skip_space(mender, at);
        while (*at == ',')
            at = skip_space(mender, at + 1);
        if (*at == closer) {
            text_add_char(mender->out, closer);
            return at + 1;
        }
        text_add(mender->out, first ? "" : ",");
        if (container == IN_OBJECT && !(at = mend_key(mender, at, depth)))
            return NULL;
        if (!(at = mend_value(mender, at, container, depth)))
            return NULL;
    }
}

static const char *mend_value(struct mender *mender, const char *at, enum container container,
                              int depth) {
    at = skip_space(mender, at);
    if (at >= mender->text->end)
        return fail(mender, JSON_INCOMPLETE);
    if (*at == '[' || *at == '{')
        return mend_container(mender, at, depth + 1);
    return *at == '"' ? mend_string(mender, at, container, depth)
                      : mend_scalar(mender, at, container);
}

const char *json_mend(const char *at, const struct json_damaged *text, struct text *out,
                      enum json_fault *fault) {
    struct mender mender = {text, out};
    at = mend_value(&mender, at, IN_NOTHING, 0);
    if (mender.saw_end && !text->is_final && (at || mender.fault == JSON_INVALID))
        at = fail(&mender, JSON_INCOMPLETE);
    *fault = mender.fault;
    return at;
}
