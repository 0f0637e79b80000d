// Asks a profile what a user could ask, and renders the answer in one of the formats.
#pragma once

#include "analysis/diff/diff.h"
#include "cli/parse.h"
#include "engine/engine.h"
#include "engine/load.h"
#include "fuzz.h"

enum { MOST_WORDS = 6 };

// Besides these, each verb that needs no argument is run bare.
static const char *const questions[][MOST_WORDS + 1] = {
    {"kernels", "--by", "config"},
    {"kernels", "--by", "family", "--step", "1-2"},
    {"ops", "--by", "shape"},
    {"ops", "--by", "module"},
    {"ops", "--by", "source"},
    {"trace", "aten::mm"},
    {"callers", "re:."},
    {"inspect", "re:.", "--pick", "1"},
    {"regions", "--tree"},
    {"gaps", "--after", "re:mm"},
    {"launches", "--outliers"},
    {"timeline", "--busiest", "1ms"},
    {"summary", "--from", "10us", "--to", "1s"},
    {"memory", "--host"},
    {"graphs", "--graph", "1"},
    {"whatif", "--speedup", "re:.=1.5"},
    {"whatif", "--speedup", "re:gemm=0.01", "--no-launch-overhead"},
    {"whatif", "--remove", "re:gemm", "--no-sync"},
    {"whatif", "--graphs"},
    {"summary", "--phase", "decode"},
    {"export", "--to", "chrome"},
    {"export", "--to", "folded"},
    {"sql", "SELECT * FROM launches"},
};

static inline void render_some_way(const struct result *result) {
    static __typeof__(render_text) *const ways[] = {render_text, render_json, render_csv,
                                                    render_markdown, render_arrow};
    ways[(input_hash >> 32) % COUNT_OF(ways)](
        stdout, result, &(struct render_options){.width = 80, .colour = true});
}

static inline void ask(const struct profile *profile, const char *const *words) {
    SCOPED(request_free) struct request request = {0};
    SCOPED(result_free) struct result result = {0};
    struct error error;
    size_t count = 0;
    while (words[count])
        count++;
    if (!request_parse(&request, words, count, true, &error)) {
        if (count > 1)
            abort(); // a question above is out of date
        return;
    }
    request.read.threads = 1;
    start_result(&request, &result);
    SCOPED(engine_free)
    struct engine engine = {.profile = *profile, .is_loaded = true, .parts = PARTS_ALL};
    if (engine_answer(&engine, &request, &result, &error))
        render_some_way(&result);
    dag_free(&engine.dag);
    engine.profile = (struct profile){0}; // it is the caller's
}

// Against itself without its first kernel, so that something differs.
static inline void ask_for_a_diff(const struct profile *profile) {
    SCOPED(aggregate_free) struct aggregate before = {0}, after = {0};
    SCOPED(selection_free) struct selection all = {0}, fewer = {0};
    SCOPED(result_free) struct result result = {.verb = "diff"};
    const char *ignored = profile->kernels.count ? text_of(profile, profile->kernels.name[0]) : "";
    const struct filter filter = {.ignored = {&ignored, 1}};
    struct error error;
    bool fails_gate = false;
    if (!selection_make(&all, profile, NULL, &error) ||
        !selection_make(&fewer, profile, &filter, &error))
        return;
    reduce_for_diff(&all, &before);
    reduce_for_diff(&fewer, &after);
    if (compare_sides(&before, &after, &(struct diff_options){0}, &result, &fails_gate, &error))
        render_some_way(&result);
}

// One of all the questions, since asking each would leave few inputs a second.
static inline void ask_a_question(const struct profile *profile) {
    static bool is_silenced;
    if (!is_silenced && !(is_silenced = freopen("/dev/null", "w", stdout)))
        abort();
    const struct verb *const *verbs = all_verbs();
    size_t verb_count = 0;
    while (verbs[verb_count])
        verb_count++;
    size_t choice = input_hash % (verb_count + COUNT_OF(questions));
    const struct verb *verb = choice < verb_count ? verbs[choice] : NULL;
    if ((input_hash >> 40) % 256 == 0) // it takes as long as forty others
        ask(profile, (const char *[]){"report", "--output", "-", NULL});
    else if (!verb)
        ask(profile, questions[choice - verb_count]);
    else if (equals(verb->name, "diff"))
        ask_for_a_diff(profile);
    else if (!verb->run && verb->group != GROUP_SHARE && !equals(verb->name, "pm"))
        ask(profile, (const char *[]){verb->name, NULL}); // the others would write files
}
