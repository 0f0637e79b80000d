#include "engine/engine.h"

#include "analysis/totals/totals.h"
#include "engine/job.h"
#include "engine/load.h"
#include "store/cache.h"

enum { MOST_TEXT_ROWS = 200, MOST_CAPTURES_SHOWN = 4 };

// What was loaded is found again, since the new files may change what the earlier ones are.
bool engine_open(struct engine *engine, const struct request *request, word_list paths,
                 struct error *error) {
    if (engine->is_loaded && engine->captures.has_pipes)
        return error_set(error, "what is loaded came from a pipe, so nothing can be added to it");
    engine->paths.count = engine->is_loaded ? engine->paths.count : 0;
    VEC_EACH(path, &paths)
        vec_push(&engine->paths, arena_string(&engine->arena, *path));
    capture_list_free(&engine->captures);
    return find_captures(engine->paths.items, engine->paths.count,
                         request->verb ? request->verb->when_no_capture : NULL, &engine->captures,
                         error);
}

static void forget_derived(struct engine *engine) {
    dag_free(&engine->dag);
    selection_free(&engine->everything);
}

bool engine_load(struct engine *engine, const struct request *request, unsigned parts,
                 struct error *error) {
    engine->parts = parts;
    forget_derived(engine);
    profile_free(&engine->profile);
    engine->is_loaded = load_listed(&engine->captures, request, parts, &engine->profile, error);
    if (engine->captures.files.count != 1 || request->origins.count > 0)
        engine->profile.cache_key = 0;
    return engine->is_loaded;
}

static const struct derived_cache *cache_of(const struct engine *engine) {
    static const struct derived_cache cache = {cache_fetch_derived, cache_keep_derived};
    return engine->profile.cache_key ? &cache : NULL;
}

void engine_derive(struct engine *engine, unsigned threads) {
    struct error impossible;
    if (engine->dag.profile ||
        !selection_make(&engine->everything, &engine->profile, NULL, &impossible))
        return;
    engine->everything.threads = threads;
    engine->everything.cache = cache_of(engine);
    dag_build(&engine->dag, &engine->everything, true);
}

void engine_free(struct engine *engine) {
    forget_derived(engine);
    profile_free(&engine->profile);
    capture_list_free(&engine->captures);
    vec_free(&engine->paths);
    arena_free(&engine->arena);
    *engine = (struct engine){0};
}

unsigned request_parts(const struct request *request) {
    const struct verb *verb = request->verb;
    return verb->parts | filter_parts(&request->filter) |
           (verb->more_parts ? verb->more_parts(request) : 0);
}

void start_result(const struct request *request, struct result *result) {
    *result = (struct result){.verb = request->verb->name,
                              .text_width = request->text_width,
                              .filters = request->filter_words.bytes};
    if (!request->sort && request->limit != UNKNOWN)
        result->row_budget = (size_t)request->limit;
    else if (!request->sort && request->format == FORMAT_TEXT)
        result->row_budget = MOST_TEXT_ROWS;
    if (request->captures.count == 0 || request->captures.count > MOST_CAPTURES_SHOWN)
        return;
    SCOPED(text_free) struct text captures = {0};
    VEC_EACH(capture, &request->captures) {
        text_add(&captures, captures.length ? " " : "");
        text_add_shell_word(&captures, *capture);
    }
    result->captures = arena_string(&result->arena, text_string(&captures));
}

bool engine_select(const struct engine *engine, const struct request *request,
                   struct selection *selection, struct error *error) {
    bool done = selection_make(selection, &engine->profile, &request->filter, error);
    selection->threads = request->read.threads;
    selection->cache = cache_of(engine);
    selection->dag = engine->dag.profile ? &engine->dag : NULL;
    return done;
}

static void explain_missing_timeline(const struct verb *verb, enum timing timing,
                                     struct result *result) {
    static const char *const holds[] = {[TIMING_NONE] = "no GPU work of its own",
                                        [TIMING_TOTALS] = "only totals",
                                        [TIMING_DURATIONS] = "durations but no start times"};
    result_note(result,
                "`%s` needs a timeline, and this capture holds %s. Record one with "
                "`gpuscope record -- COMMAND`, torch.profiler, nsys or rocprofv3.",
                verb->name, holds[timing]);
}

bool answer_selection(const struct request *request, struct selection *selection,
                      struct result *result, struct error *error) {
    const struct verb *verb = request->verb;
    enum timing timing = profile_timing(selection->profile);
    bool lacks_timeline = verb->flags & VERB_TIMELINE && timing != TIMING_TIMELINE;
    if (lacks_timeline)
        selection_void(selection);
    else if (selection->work.count == 0 && selection->profile->work.count > 0)
        result_note(result, "No GPU work passes the filters.");
    size_t earlier_notes = result->notes.count;
    if (verb->conclude) {
        SCOPED(aggregate_free) struct aggregate aggregate = {0};
        verb->reduce(request, selection, &aggregate);
        verb->conclude(request, &aggregate, result);
    } else if (!verb->answer(request, selection, result, error)) {
        return false;
    }
    if (lacks_timeline) {
        result->notes.count = earlier_notes; // the verb's own would guess at the cause
        explain_missing_timeline(verb, timing, result);
    }
    return true;
}

bool engine_reduce(struct engine *engine, const struct request *request,
                   struct aggregate *aggregate, struct error *error) {
    if (!engine->is_loaded && is_a_job(&engine->captures) &&
        !reduce_job(request, &engine->captures, aggregate, error))
        return false;
    if (!engine->is_loaded && is_a_job(&engine->captures))
        return true;
    SCOPED(selection_free) struct selection selection = {0};
    if ((!engine->is_loaded && !engine_load(engine, request, request_parts(request), error)) ||
        !engine_select(engine, request, &selection, error))
        return false;
    reduce_selection(request, &selection, aggregate);
    return true;
}

void report_reduced_losses(const struct request *request, struct aggregate *aggregate,
                           struct result *result) {
    if (conclude_losses(aggregate, result) && request->strict)
        result->exit_status = EXIT_GATE;
}

void report_losses(const struct request *request, const struct profile *profile, unsigned parts,
                   struct result *result) {
    SCOPED(aggregate_free) struct aggregate aggregate = {0};
    reduce_losses(profile, parts, &aggregate);
    report_reduced_losses(request, &aggregate, result);
}

bool engine_answer(struct engine *engine, const struct request *request, struct result *result,
                   struct error *error) {
    const struct verb *verb = request->verb;
    if (verb->run)
        return verb->run(request, result, error);
    if (request_parts(request) & ~engine->parts)
        engine_free(engine);
    if (!engine->is_loaded && !engine_open(engine, request, request->captures, error))
        return false;
    if (verb->ask)
        return verb->ask(engine, request, result, error);
    if (verb->conclude && !engine->is_loaded && is_a_job(&engine->captures) &&
        !names_one_rank(&request->filter)) {
        SCOPED(aggregate_free) struct aggregate aggregate = {0};
        if (!reduce_job(request, &engine->captures, &aggregate, error))
            return false;
        if (is_a_job(&engine->captures)) {
            verb->conclude(request, &aggregate, result);
            report_reduced_losses(request, &aggregate, result);
            return true;
        }
    }
    SCOPED(selection_free) struct selection selection = {0};
    if ((!engine->is_loaded && !engine_load(engine, request, request_parts(request), error)) ||
        !engine_select(engine, request, &selection, error) ||
        !answer_selection(request, &selection, result, error))
        return false;
    report_losses(request, &engine->profile, request_parts(request), result);
    return true;
}
