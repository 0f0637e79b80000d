#include "link/batch.h"

#include "base/number.h"

// The count that follows the first `label` that has one.
static int64_t count_after(const char *text, const char *label) {
    enum { MOST_DIGITS = 15 };
    for (const char *at = text; at && (at = strstr(at, label)); at++) {
        const char *digits = at + strlen(label);
        size_t length = strspn(digits, "0123456789");
        int64_t count;
        if (length > 0 && length <= MOST_DIGITS && parse_scaled(digits, digits + length, 0, &count))
            return count;
    }
    return UNKNOWN;
}

// "3 ctx reqs"
static int64_t count_before(const char *text, const char *label) {
    const char *end = strstr(text, label), *start = end;
    while (start && start > text && start[-1] >= '0' && start[-1] <= '9')
        start--;
    return start == end ? UNKNOWN : count_after(start, "");
}

static int64_t sum_if_known(int64_t a, int64_t b) {
    return a == UNKNOWN || b == UNKNOWN ? UNKNOWN : a + b;
}

static struct batch_sums sums_of(int64_t requests, int64_t tokens) {
    return requests == 0 ? (struct batch_sums){0}
                         : (struct batch_sums){requests, tokens, UNKNOWN, UNKNOWN, UNKNOWN};
}

static bool add_up_phases(struct step_batch *batch) {
    batch->requests = sum_if_known(batch->prefill.requests, batch->decode.requests);
    batch->tokens = sum_if_known(batch->prefill.q, batch->decode.q);
    batch->phase = batch->prefill.requests > 0
                       ? batch->decode.requests > 0 ? PHASE_MIXED : PHASE_PREFILL
                   : batch->decode.requests > 0 ? PHASE_DECODE
                                                : PHASE_UNKNOWN;
    return batch->requests != UNKNOWN;
}

// "context_2(512)" or "context_2(sq512sk640sqsq131072sqsk163840)"
static struct batch_sums vllm_sums(const char *name, const char *label) {
    const char *part = strstr(name, label), *open = part ? strchr(part, '(') : NULL;
    if (!open)
        return sums_of(UNKNOWN, UNKNOWN);
    OWNED char *inside = format_string("%.*s", (int)strcspn(open, ")"), open);
    int64_t requests = count_after(part, label);
    if (!starts_with(inside, "(sq"))
        return sums_of(requests, count_after(inside, "("));
    return (struct batch_sums){requests, count_after(inside, "(sq"), count_after(inside, "sk"),
                               count_after(inside, "sqsq"), count_after(inside, "sqsk")};
}

static bool parse_vllm(const char *name, struct step_batch *batch) {
    if (starts_with(name, "execute_new_")) {
        batch->prefill = sums_of(count_after(name, "_new_"), UNKNOWN);
        batch->decode = sums_of(count_after(name, "_cached_"), UNKNOWN);
        batch->assumes_decode = batch->decode.requests > 0;
    } else {
        batch->prefill = vllm_sums(name, "_context_");
        batch->decode = vllm_sums(name, "_generation_");
    }
    return add_up_phases(batch);
}

// " c_sq=5 c_sk=8 c_sqsq=25 c_sqsk=40", where `side` is 'c' or 'g'.
static struct batch_sums sglang_sums(const char *name, char side, int64_t requests,
                                     int64_t tokens) {
    static const char *const labels[] = {"", "_sq", "_sk", "_sqsq", "_sqsk"};
    struct batch_sums sums = sums_of(requests, tokens);
    int64_t *const counts[] = {&sums.requests, &sums.q, &sums.k, &sums.qq, &sums.qk};
    for (size_t i = 0; i < COUNT_OF(labels); i++) {
        OWNED char *label = format_string(" %c%s=", side, labels[i]);
        int64_t count = count_after(name, label);
        *counts[i] = count == UNKNOWN ? *counts[i] : count;
    }
    return sums;
}

// Drafting and verifying are decoding, with several tokens a request.
static bool parse_sglang(const char *name, struct step_batch *batch) {
    const char *mode = name + strlen("step[");
    int64_t requests = count_after(name, " bs="), tokens = count_after(name, " toks=");
    bool is_prefill = starts_with(mode, "EXTEND") || starts_with(mode, "SPLIT_PREFILL");
    if (starts_with(mode, "MIXED")) {
        batch->prefill = sglang_sums(name, 'c', UNKNOWN, UNKNOWN);
        batch->decode = sglang_sums(name, 'g', UNKNOWN, UNKNOWN);
        batch->phase = PHASE_MIXED;
        batch->requests = requests;
        batch->tokens = max_i64(tokens, sum_if_known(batch->prefill.q, batch->decode.q));
        return requests != UNKNOWN;
    }
    if (is_prefill)
        batch->prefill = sglang_sums(name, 'c', requests, tokens);
    else if (!starts_with(mode, "IDLE"))
        batch->decode =
            sglang_sums(name, 'g', requests, starts_with(mode, "DECODE") ? requests : tokens);
    return add_up_phases(batch);
}

static bool parse_tensorrt(const char *name, struct step_batch *batch) {
    int64_t decoding = count_before(name, " gen reqs");
    int64_t decoded = count_before(name, " gen tokens");
    batch->number = count_after(name, "_forward_step ");
    batch->prefill = sums_of(count_before(name, " ctx reqs"), count_before(name, " ctx tokens"));
    batch->decode = sums_of(decoding, decoded == UNKNOWN ? decoding : decoded);
    return add_up_phases(batch);
}

bool parse_batch(const char *name, struct step_batch *batch) {
    static const struct {
        const char *prefix;
        bool (*parse)(const char *name, struct step_batch *batch);
    } engines[] = {{"execute_", parse_vllm},
                   {"step[", parse_sglang},
                   {"[Executor] _forward_step", parse_tensorrt}};
    for (size_t i = 0; name && i < COUNT_OF(engines); i++) {
        if (starts_with(name, engines[i].prefix)) {
            *batch = (struct step_batch){.number = UNKNOWN};
            return engines[i].parse(name, batch);
        }
    }
    return false;
}

int64_t captured_size(const char *name) {
    return name && starts_with(name, "bs_") ? count_after(name, "bs_")
                                            : count_after(name, "capture_");
}

bool batch_of_step(const struct profile *profile, row_id step, struct step_batch *batch) {
    return step != NO_ROW &&
           parse_batch(range_name(profile, profile->steps.annotation[step]), batch);
}
