#include "record/counters.h"

#include <ctype.h>

#include "base/file.h"
#include "base/vendor_tools.h"
#include "record/tool_log.h"

enum { MOST_WORDS = 4 }; // tells templates apart, and keeps the expression quick to match

// Demanglers differ over these.
static bool is_keyword(const char *word, size_t length) {
    static const char *const keywords[] = {
        "void",   "bool",     "char",   "short",     "int",       "long",
        "signed", "unsigned", "float",  "double",    "const",     "true",
        "false",  "operator", "lambda", "anonymous", "namespace", "unnamed"};
    for (size_t i = 0; i < COUNT_OF(keywords); i++)
        if (strlen(keywords[i]) == length && memcmp(keywords[i], word, length) == 0)
            return true;
    return false;
}

// Takes the function's name and the first names among its template arguments. ncu drops
// namespaces and respells parameters, and a colon would end the field of --kernel-id.
static void add_kernel_expression(struct text *out, const char *name) {
    int words = 0, depth = 0;
    for (const char *at = name; *at && words < MOST_WORDS;) {
        size_t length = 0;
        while (isalnum((unsigned char)at[length]) || at[length] == '_')
            length++;
        if (*at == '(' && depth == 0 && words > 0)
            break;
        depth += (*at == '<') - (*at == '>');
        if (length > 0 && !isdigit((unsigned char)*at) && at[length] != ':' &&
            !is_keyword(at, length))
            text_format(out, "%s\\b%.*s\\b", words++ ? ".*" : "", (int)length, at);
        at += length ? length : 1;
    }
}

// ncu's manual has it count invocations by launch shape, but on a report it counts them by name.
// With the first as well as the wanted one, the costliest shape is measured either way.
static void add_kernel_id(struct text *out, const struct counter_target *kernels, size_t count) {
    text_add(out, "::regex:.*(");
    for (size_t i = 0; i < count; i++) {
        text_add(out, i ? "|" : "");
        add_kernel_expression(out, kernels[i].name);
    }
    text_add(out, count ? ").*:^(1" : "HOTTEST_KERNELS).*:^(1|THEIR_LAUNCHES");
    for (size_t i = 0; i < count; i++) {
        size_t same = 0;
        while (kernels[same].launch != kernels[i].launch)
            same++;
        if (same == i && kernels[i].launch != 1)
            text_format(out, "|%lld", (long long)kernels[i].launch);
    }
    text_add(out, ")$");
}

bool prepare_counters(const struct recording *recording, const struct counter_target *kernels,
                      size_t count, struct launch *launch, struct error *error) {
    OWNED char *ncu = find_ncu();
    if (!ncu)
        return error_set(error, "--counters needs ncu, which was not found; install Nsight "
                                "Compute, or put it on PATH");
    SCOPED(text_free) struct text id = {0};
    add_kernel_id(&id, kernels, kernels ? count : 0);
    launch_add(launch, "%s", ncu);
    // The full set has PM sampling, which ncu leaves out on a chip that lacks it.
    launch_add_words(launch, "--set=full", "--target-processes=all",
                     "--kernel-name-base=demangled");
    launch_add(launch, "--kernel-id=%s", text_string(&id));
    launch_add(launch, "--launch-count=%zu", most_replays(count));
    if (!recording->locks_clocks) // which it would, for every user of the GPU
        launch_add_words(launch, "--clock-control=none");
    launch_add(launch, "--log-file=%s/ncu.log", recording->folder); // this one is not expanded
    launch_add(launch, "--export=%s/ncu/counters",
               escape_percent(&launch->arena, recording->folder));
    launch_add_all(launch, recording->program);
    return true;
}

char *find_counter_report(const struct recording *recording, struct error *error) {
    static const char *const endings[] = {"ncu-rep", "ncu-repz"};
    for (size_t i = 0; i < COUNT_OF(endings); i++) {
        char *report = format_string("%s/ncu/counters.%s", recording->folder, endings[i]);
        if (path_exists(report))
            return report;
        free(report);
    }
    OWNED char *log = format_string("%s/ncu.log", recording->folder);
    SCOPED(text_free) struct text output = {0};
    read_tool_log(log, &output);
    if (strstr(text_string(&output), "ERR_NVGPUCTRPERM"))
        error_set(error, "the driver refused access to the GPU's counters (ERR_NVGPUCTRPERM); %s",
                  COUNTER_PERMISSION_FIX);
    else
        error_set(error, "ncu wrote no report (%.400s)", tool_complaint(&output));
    return NULL;
}
