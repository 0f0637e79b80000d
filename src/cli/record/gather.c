// From the collectors' files to one profile.
#include "cli/record/session.h"
#include "engine/load.h"
#include "record/raw_folder.h"

void session_fail(struct record_session *session, const char *code, const char *phase,
                  const char *cause) {
    result_warn(session->result, code, 1, "%s failed: %s", phase, cause);
    session->has_failed = true;
}

bool session_load(struct record_session *session, const char *path, struct profile *profile,
                  struct error *error) {
    struct request reading = *session->request;
    reading.no_cache = true; // the saved profile serves as one
    reading.is_one_run = true;
    return load_captures(&path, 1, &reading, PARTS_ALL, profile, error);
}

static bool check(struct record_session *session, const struct collector *collector,
                  const char *folder) {
    SCOPED(text_free) struct text message = {0};
    bool is_sound = !collector->check || collector->check(&session->recording, folder, &message);
    if (!is_sound)
        session_fail(session, "collector_failed", collector->name, text_string(&message));
    else if (message.length > 0)
        result_warn(session->result, "recording_cut_short", 1, "%s: %s", collector->name,
                    text_string(&message));
    session->is_short |= message.length > 0;
    return is_sound && message.length == 0;
}

// One timeline owns the times: that of the best collector that saw GPU work, else that of the best.
static void gather_timeline(struct record_session *session, const struct collector *collector) {
    OWNED char *folder = format_string("%s/%s", session->folder, collector->name);
    bool is_whole = check(session, collector, folder);
    if (!raw_folder_has_files(session->folder, collector->name))
        return;
    if (session->profile.work.count > 0) {
        result_note(session->result, "The %s collector recorded this run too, in %s.",
                    collector->name, folder);
        return;
    }
    SCOPED(profile_free) struct profile found = {0};
    struct error error;
    if (!session_load(session, folder, &found, &error)) {
        if (is_whole) // else the cause has been given
            session_fail(session, "collector_failed", collector->name, error.message);
    } else if (found.work.count > 0 || session->profile.sources.count == 0) {
        struct profile lesser = session->profile;
        session->profile = found;
        found = lesser;
    }
}

static void explain_nothing(struct record_session *session) {
    SCOPED(text_free) struct text message = {0};
    for (size_t i = 0; i < session->collectors.count; i++)
        text_format(&message, "%s records a program only if %s; ",
                    session->collectors.items[i]->name, session->collectors.items[i]->needs);
    const struct recording *recording = &session->recording;
    const char *when =
        recording->signal && !session->was_signalled ? ", and no signal came to open the window"
        : recording->last_step ? " in those steps, which an optimizer or graph replays must mark"
        : recording->signal || recording->delay_ns > 0 || recording->duration_ns != UNKNOWN
            ? " within the window"
            : "";
    result_warn(session->result, "nothing_recorded", 1,
                "no timeline was recorded%s: %s`gpuscope doctor` shows what --with can choose here",
                when, text_string(&message));
    session->is_short = true;
}

void session_gather(struct record_session *session) {
    for (size_t i = 0; i < session->collectors.count; i++)
        gather_timeline(session, session->collectors.items[i]);
    if (session->profile.sources.count == 0 && !session->has_failed)
        explain_nothing(session);
    OWNED char *telemetry = format_string("%s/telemetry", session->folder);
    struct error error;
    if (raw_folder_has_files(session->folder, "telemetry") &&
        !session_load(session, telemetry, &session->profile, &error))
        session_fail(session, "telemetry_failed", "telemetry", error.message);
}
