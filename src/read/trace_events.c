#include "read/trace_events.h"

#include "base/number.h"

bool names_its_processes(const struct input *input) {
    char first = *json_skip_space(input->head);
    return (first == '{' || first == '[') && input_mentions(input, "\"process_name\"") &&
           !input_mentions(input, "\"schemaVersion\"");
}

bool finish_walk(struct json_walk *walk, struct profile *profile, struct error *error) {
    if (walk->has_fault && walk->fault != JSON_INCOMPLETE)
        return json_walk_explain(walk, error);
    profile_loss(profile, LOSS_DAMAGE, 0, "truncated", walk->has_fault,
                 "the file ends early, as when a job is killed; its whole events were read");
    profile_loss(profile, LOSS_DAMAGE, 0, "repaired", walk->mended,
                 "%s %s invalid JSON, which was mended", show_count(walk->mended).text,
                 plural(walk->mended, "event had", "events had"));
    profile_loss(profile, LOSS_DAMAGE, 0, "repaired", json_peek(walk) != 0,
                 "text follows the end of the JSON, and was skipped; give several captures as "
                 "separate files");
    return true;
}

bool read_trace_events(struct input *input, const char *const *paths, size_t path_count,
                       void (*take)(void *context, const struct json_record *event), void *context,
                       struct profile *profile, struct error *error) {
    SCOPED(json_walk_free) struct json_walk walk = {.stream = input->stream};
    struct json_record event;
    json_record_start(&event, paths, path_count);
    bool is_wrapped = json_peek(&walk) == '{' && json_enter(&walk, '{'), has_events = !is_wrapped;
    while (!has_events && json_next(&walk))
        if (!(has_events = equals(walk.key, "traceEvents")))
            json_skip(&walk);
    if (!has_events || !json_enter(&walk, '['))
        return walk.has_fault ? json_walk_explain(&walk, error)
                              : error_set(error, "this JSON has no array \"traceEvents\"");
    while (json_next(&walk) && json_take_record(&walk, &event))
        take(context, &event);
    if (walk.has_fault)
        return finish_walk(&walk, profile, error);
    while (is_wrapped && json_next(&walk))
        json_skip(&walk);
    bool is_invalid = walk.has_fault && walk.fault == JSON_INVALID;
    profile_loss(profile, LOSS_DAMAGE, 0, "repaired", is_invalid,
                 "the JSON after the events is invalid, and was skipped");
    return is_invalid || finish_walk(&walk, profile, error);
}
