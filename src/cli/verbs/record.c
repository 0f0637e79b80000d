#include "cli/record/session.h"
#include "engine/engine.h"
#include "engine/load.h"

// The profile ends with the session, and a result may borrow its strings.
static void own_cells(struct result *result) {
    VEC_EACH(table, &result->tables)
        VEC_EACH(cell, &(*table)->cells)
            if (cell->kind == CELL_TEXT)
                cell->text = arena_string(&result->arena, cell->text);
}

static bool summarize(struct record_session *session, struct error *error) {
    struct result *result = session->result;
    struct request summary = *session->request;
    summary.verb = find_verb("summary");
    summary.options.count = 0;
    SCOPED(text_free) struct text name = {0};
    text_add_shell_word(&name, session->is_saved ? session->output : session->folder);
    result->captures = arena_string(&result->arena, text_string(&name));
    int status = result->exit_status;
    SCOPED(selection_free) struct selection selection = {0};
    bool is_quiet = request_option(session->request, "--quiet");
    if (!is_quiet && (!selection_make(&selection, &session->profile, NULL, error) ||
                      !answer_selection(&summary, &selection, result, error)))
        return false;
    report_losses(&summary, &session->profile, PARTS_USUAL, result);
    own_cells(result);
    result->exit_status = status ? status : result->exit_status;
    return true;
}

static bool run(const struct request *request, struct result *result, struct error *error) {
    SCOPED(session_free) struct record_session session = {request, result};
    if (!session_plan(&session, error))
        return false;
    if (request_option(request, "--dry-run"))
        return session_describe(&session, error);
    if (!session_run(&session, error))
        return false;
    if (session.profile.sources.count > 0 && !summarize(&session, error))
        return false;
    if (request->strict && session.is_short && result->exit_status == EXIT_DONE)
        result->exit_status = EXIT_GATE;
    if (request_option(request, "--quiet")) {
        result->notes.count = 0;
        return true;
    }
    if (session.is_saved)
        result_note(result, "Saved as %s, with the raw files in %s.", session.output,
                    session.folder);
    else if (session.has_raw_files)
        result_note(result, "No profile was saved. The raw files are in %s.", session.folder);
    return true;
}

static const struct option_spec options[] = {
    {"--output", "FILE", "the profile to save (run.gpuscope); raw files go beside it, in run.raw"},
    {"--force", NULL, "replace an earlier profile and its raw files"},
    {"--with", "COLLECTORS",
     "pytorch, nsys, cupti, rocprofv3 or proton, and opencl, joined by commas"},
    {"--delay", "DURATION", "start recording this long after the program starts"},
    {"--duration", "DURATION", "record for this long; the program runs on"},
    {"--steps", "A-B",
     "record these steps of PyTorch's optimizer, or else these replays of graphs"},
    {"--signal", "NAME", "start recording when gpuscope gets this signal, and stop at the next",
     .choices = "USR1|USR2"},
    {"--max-size", "SIZE",
     "each process's bound: on its log (1G), or on the memory of torch.profiler (4G)"},
    {"--stacks", NULL, "also record Python stacks and modules, which slows the host"},
    {"--memory", NULL, "also record allocations"},
    {"--counters", "N", "run the program again under ncu, for the N hottest kernels (5)",
     .value_is_optional = true},
    {"--lock-clocks", NULL, "let ncu lock the GPU's clocks, which slows its other users"},
    {"--dry-run", NULL, "print the commands, and run none"},
    {"--quiet", NULL, "print no summary, so that the output is the program's alone"},
    {0},
};

const struct verb record_verb = {
    .name = "record",
    .group = GROUP_LIVE,
    .operands = "-- COMMAND...",
    .brief = "run a program under a profiler, save one profile and summarize it",
    .description = "Runs an unmodified program under the best collector on this machine, with GPU "
                   "telemetry beside it: torch.profiler for PyTorch, else nsys or gpuscope's own "
                   "CUPTI recorder on NVIDIA, or "
                   "rocprofv3 on AMD, and gpuscope's own layer for OpenCL. A .cu file is compiled "
                   "with nvcc first.\n"
                   "The program keeps its input, output, signals and exit status. After a crash "
                   "or Ctrl-C, what was recorded is kept. It runs twice only with --counters.",
    .examples = "gpuscope record -- python train.py\n"
                "gpuscope record --steps 10-15 --stacks -- torchrun train.py\n"
                "gpuscope record --signal USR1 --duration 5 -- vllm serve MODEL\n"
                "gpuscope record --counters=3 --output gemm.gpuscope -- gemm.cu 4096",
    .options = options,
    .flags = VERB_COMMAND,
    .run = run,
};
