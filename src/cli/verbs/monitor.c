#include <errno.h>

#include "base/file.h"
#include "base/words.h"
#include "engine/engine.h"
#include "engine/load.h"
#include "engine/verb.h"
#include "live/threads.h"
#include "model/schema.h"
#include "monitor/summary.h"
#include "monitor/watch.h"
#include "read/telemetry/log.h"

#define USUAL_INTERVAL (500 * NS_PER_MS)
#define USUAL_DURATION (15 * NS_PER_S)

// A row at a time, so that a log of any length takes the same memory.
static bool stream_log(struct input *input, const char *columns, struct log_tallies *tallies,
                       struct profile *profile, struct error *error) {
    const struct telemetry_options options = {columns, log_tallies_add, tallies};
    row_id source = add_row(profile, sources);
    profile->sources.path[source] = profile_string(profile, input->path);
    bool done = read_telemetry_log(input, &options, profile, error);
    if ((errno = stream_errno(input->stream)))
        return error_system(error, "%s: cannot read", input->path);
    if (!done)
        return error_prefix(error, "%s", input->path);
    const char *damage = stream_damage(input->stream);
    profile_loss(profile, LOSS_DAMAGE, 0, "truncated", damage != NULL,
                 "%s; what came before it was read", damage);
    return true;
}

// Anything else, such as a folder or a saved profile, may hold telemetry too.
static bool read_one(const struct request *request, const char *path, struct log_tallies *tallies,
                     struct profile *profile, struct error *error) {
    SCOPED(input_close) struct input input = {0};
    SCOPED(profile_free) struct profile loaded = {0};
    const char *columns = request_option(request, "--columns");
    bool is_folder = path_is_folder(path);
    if (!is_folder && !input_open(&input, path, error))
        return false;
    if (!is_folder && (columns || telemetry_log_format.recognize(&input)))
        return stream_log(&input, columns, tallies, profile, error);
    if (is_folder ? !load_captures(&path, 1, request, 0, &loaded, error)
                  : !load_file(&input, request, 0, &loaded, error))
        return false;
    if (loaded.telemetry.count == 0)
        return error_set(error, "%s: holds no telemetry; `gpuscope summary` reads such a capture",
                         path);
    profile_absorb(profile, &loaded);
    log_tallies_add(tallies, profile);
    set_clear(profile, SET_telemetry);
    return true;
}

static bool summarize_logs(const struct request *request, int64_t interval_ns,
                           struct result *result, struct error *error) {
    SCOPED(profile_free) struct profile profile = {0};
    SCOPED(log_tallies_free) struct log_tallies tallies = {interval_ns};
    VEC_EACH(path, &request->captures)
        if (!read_one(request, *path, &tallies, &profile, error))
            return false;
    log_tallies_report(&tallies, &profile, NULL, result);
    report_losses(request, &profile, 0, result);
    return true;
}

static enum telemetry_syntax syntax_for(const char *path, const struct request *request) {
    bool is_json = equals(path, "-") ? request->format == FORMAT_JSON
                                     : ends_with(path, ".jsonl") || ends_with(path, ".ndjson") ||
                                           ends_with(path, ".json");
    return is_json ? TELEMETRY_JSON_LINES : TELEMETRY_CSV;
}

static bool split_command(const char *line, struct arena *arena, word_list *words,
                          struct error *error) {
    if (!split_words(line, arena, words, error))
        return error_prefix(error, "--run");
    vec_push(words, NULL);
    return words->count > 1 || error_usage(error, "--run names no command");
}

static bool watch(const struct request *request, int64_t interval_ns, struct result *result,
                  struct error *error) {
    const char *line = request_option(request, "--run"), *at = request_option(request, "--listen");
    struct listen_address address;
    struct watch_plan plan = {
        .interval_ns = interval_ns,
        .duration_ns = line || at || request->command.count ? UNKNOWN : USUAL_DURATION,
        .keeps_stdout = request->format != FORMAT_TEXT,
        .log_path = request_option(request, "--output"),
        .address = at ? &address : NULL,
        .has_dcgm_names = request_option(request, "--dcgm-names") != NULL,
    };
    plan.log_syntax = plan.log_path ? syntax_for(plan.log_path, request) : TELEMETRY_CSV;
    word_list words = {0};
    bool done = request_duration(request, "--duration", &plan.duration_ns, error) &&
                (plan.duration_ns != 0 || error_usage(error, "--duration must be more than 0")) &&
                (!at || parse_listen_address(at, &address, error)) &&
                (!line || split_command(line, &result->arena, &words, error));
    plan.command = request->command.count ? request->command.items : words.items;
    done = done && watch_gpus(&plan, result, error);
    vec_free(&words);
    return done;
}

static bool check(const struct request *request, struct error *error) {
    static const char *const only_live[] = {"--duration", "--run", "--output", "--listen"};
    const char *columns = request_option(request, "--columns");
    bool has_logs = request->captures.count > 0;
    for (size_t i = 0; has_logs && i < COUNT_OF(only_live); i++)
        if (request_option(request, only_live[i]))
            return error_usage(error,
                               "%s is for live GPUs, but '%s' was taken as a log; a command goes "
                               "after --",
                               only_live[i], request->captures.items[0]);
    if (request->command.count > 0 && (has_logs || request_option(request, "--run")))
        return error_usage(error, "give one of a log, --run and -- COMMAND");
    if (request_option(request, "--dcgm-names") && !request_option(request, "--listen"))
        return error_usage(error, "--dcgm-names needs --listen");
    if (columns && !has_logs)
        return error_usage(error, "--columns describes a log, and none is named");
    return !columns || check_telemetry_columns(columns, error);
}

static bool run(const struct request *request, struct result *result, struct error *error) {
    int64_t interval_ns = request->captures.count ? 0 : USUAL_INTERVAL;
    if (!request_duration(request, "--interval", &interval_ns, error))
        return false;
    if (request_option(request, "--interval") && interval_ns < NS_PER_MS)
        return error_usage(error, "--interval must be at least 1ms");
    return (request->captures.count ? summarize_logs : watch)(request, interval_ns, result, error);
}

static const struct option_spec options[] = {
    {"--interval", "DURATION", "the time between samples (0.5s); also for a log without times"},
    {"--duration", "DURATION", "stop after this long (15s, or never with a command or --listen)"},
    {"--run", "COMMAND", "a command in one string, split as a shell would but run without one"},
    {"--output", "FILE", "stream the samples: JSON Lines to *.jsonl, else CSV; - is stdout"},
    {"--listen", "[HOST]:PORT", "serve Prometheus metrics, on the loopback unless HOST is given"},
    {"--dcgm-names", NULL, "with --listen, also serve dcgm-exporter's metric and label names"},
    {"--columns", "NAMES", "what a log with no header holds, as given to --query-gpu"},
    {0},
};

const struct verb monitor_verb = {
    .name = "monitor",
    .group = GROUP_LIVE,
    .operands = "[LOG... | -- COMMAND...]",
    .brief = "is the GPU busy at all? live, beside a command, or from a log",
    .description =
        "Samples every GPU, and gives each one's peak and mean utilization, peak memory, throttles "
        "and energy, with a verdict by its peak: busy from 80%, moderate from 30%, else idle. "
        "It also reports PCIe and NVLink traffic, ECC and XID errors, and GPUs that were lost. "
        "Ctrl-C ends it early, with the summary.\n"
        "A command is watched for as long as it runs, and its exit status is passed on. It is "
        "stopped early only if --duration is given.\n"
        "A LOG is one that --output wrote, or one of nvidia-smi's --query-gpu or dmon.",
    .examples = "gpuscope monitor -- python train.py\n"
                "gpuscope monitor --duration 10m --output gpus.csv\n"
                "gpuscope monitor gpus.csv\n"
                "gpuscope monitor --listen :9400",
    .options = options,
    .flags = VERB_COMMAND,
    .check = check,
    .run = run,
};
