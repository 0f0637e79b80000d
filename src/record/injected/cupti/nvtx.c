// NVTX's ranges. They do not go through CUPTI, which would have to start at the first of them,
// perhaps before a fork, and whose records do not tell a push from a start.
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

#include "base/hash.h"
#include "record/injected/cupti/recorder.h"

EXPORTED int InitializeInjectionNvtx2(const void *(*get_export)(uint32_t which));

enum { EXPORT_CALLBACKS = 1, MODULE_CORE = 1, MODULE_DOMAINS = 5, NO_DEPTH = -2 };
enum { MESSAGE_NARROW = 1, MESSAGE_WIDE, MESSAGE_REGISTERED, LONGEST_WIDE = 512 };

typedef void (*any_function)(void);
struct callbacks {
    size_t size;
    int (*get_module)(int module, any_function ***slots, unsigned *count);
};

struct attributes {
    uint32_t skipped[8];
    int32_t message_type;
    const void *message;
};

struct narrowed {
    char text[LONGEST_WIDE];
};

static struct narrowed narrow(const wchar_t *wide) {
    struct narrowed out = {""};
    char *at = out.text;
    for (; wide && *wide && at + 4 < out.text + sizeof out.text; wide++) {
        uint32_t code = (uint32_t)*wide & 0x1FFFFF;
        int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
        *at++ = (char)((more ? 0xFF80 >> more : 0) | code >> 6 * more);
        while (more-- > 0)
            *at++ = (char)(0x80 | (code >> 6 * more & 0x3F));
    }
    return out;
}

// The handle of a domain or a registered string is its text, kept once however often it is given.
static const char *keep(const char *text) {
    static struct kept {
        struct kept *next;
        char text[];
    } * buckets[1024];
    if (!text)
        return NULL;
    size_t length = strlen(text);
    struct kept **place = &buckets[hash_bytes(text, length) % COUNT_OF(buckets)];
    log_take_turn();
    while (*place && strcmp((*place)->text, text) != 0)
        place = &(*place)->next;
    if (!*place && (*place = calloc(1, sizeof **place + length + 1)))
        memcpy((*place)->text, text, length + 1);
    const char *kept = *place ? (*place)->text : NULL;
    log_end_turn();
    return kept;
}

static void log_range(int type, const char *domain, uint64_t id, const char *name) {
    struct cupti_range range = {.thread = this_thread(), .time = log_time(), .id = id};
    if (log_window(range.time) != WINDOW_OPEN)
        return;
    log_take_turn();
    process_record();
    range.domain = log_name(domain);
    range.name = log_name(name);
    log_append(type, &range.record, sizeof range, NULL);
    log_end_turn();
}

static uint64_t open_range(int type, const char *domain, const struct attributes *about) {
    static _Atomic uint64_t last_id;
    uint64_t id = type == CUPTI_START ? ++last_id : 0;
    int message_type = about ? about->message_type : 0;
    if (message_type == MESSAGE_WIDE)
        log_range(type, domain, id, narrow(about->message).text);
    else if (message_type == MESSAGE_NARROW || message_type == MESSAGE_REGISTERED)
        log_range(type, domain, id, about->message);
    else
        log_range(type, domain, id, NULL);
    return id;
}

#define MESSAGE(type, text)                                                                        \
    &(struct attributes) {                                                                         \
        .message_type = (type), .message = (text)                                                  \
    }

static uint64_t start_in(const char *domain, const struct attributes *about) {
    return open_range(CUPTI_START, domain, about);
}

static uint64_t start(const struct attributes *about) {
    return start_in(NULL, about);
}

static uint64_t start_narrow(const char *text) {
    return start(MESSAGE(MESSAGE_NARROW, text));
}

static uint64_t start_wide(const wchar_t *text) {
    return start(MESSAGE(MESSAGE_WIDE, text));
}

static void end_in(const char *domain, uint64_t id) {
    log_range(CUPTI_END, domain, id, NULL);
}

static void end(uint64_t id) {
    end_in(NULL, id);
}

// These return what they do when no tool is there.
static int push_in(const char *domain, const struct attributes *about) {
    open_range(CUPTI_PUSH, domain, about);
    return NO_DEPTH;
}

static int push(const struct attributes *about) {
    return push_in(NULL, about);
}

static int push_narrow(const char *text) {
    return push(MESSAGE(MESSAGE_NARROW, text));
}

static int push_wide(const wchar_t *text) {
    return push(MESSAGE(MESSAGE_WIDE, text));
}

static int pop_in(const char *domain) {
    log_range(CUPTI_POP, domain, 0, NULL);
    return NO_DEPTH;
}

static int pop(void) {
    return pop_in(NULL);
}

static const char *keep_wide(const wchar_t *text) {
    return keep(narrow(text).text);
}

static const char *keep_in(const char *domain, const char *text) {
    (void)domain;
    return keep(text);
}

static const char *keep_wide_in(const char *domain, const wchar_t *text) {
    (void)domain;
    return keep_wide(text);
}

static void fill(const struct callbacks *callbacks, int module, const any_function *ours,
                 unsigned count) {
    any_function **slots = NULL;
    unsigned slot_count = 0;
    if (!callbacks->get_module(module, &slots, &slot_count))
        return;
    for (unsigned i = 0; i < count && i < slot_count; i++)
        if (ours[i] && slots[i])
            *slots[i] = ours[i];
}

int InitializeInjectionNvtx2(const void *(*get_export)(uint32_t which)) {
#define F(function) (any_function)(function)
    static const any_function core[] = {[4] = F(start), F(start_narrow), F(start_wide), F(end),
                                        F(push),        F(push_narrow),  F(push_wide),  F(pop)};
    static const any_function domains[] = {[2] = F(start_in), F(end_in),         F(push_in),
                                           F(pop_in),         [10] = F(keep_in), F(keep_wide_in),
                                           F(keep),           F(keep_wide)};
    const struct callbacks *callbacks = get_export(EXPORT_CALLBACKS);
    if (!callbacks || !process_configure())
        return 0;
    fill(callbacks, MODULE_CORE, core, COUNT_OF(core));
    fill(callbacks, MODULE_DOMAINS, domains, COUNT_OF(domains));
    return 1;
}
