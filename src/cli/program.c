#include "cli/program.h"

#include <signal.h>

#include "base/file.h"
#include "base/temporary.h"
#include "cli/help.h"
#include "cli/parse.h"
#include "cli/run.h"
#include "engine/engine.h"
#include "read/database.h"
#include "record/relay.h"
#include "render/terminal.h"

static void end_tidily(int signal_number) {
    temporary_remove_all();
    raise(signal_number); // the default action is back, so the parent sees the real cause
}

static void carry_on(int signal_number) {
    (void)signal_number;
}

// Handlers, unlike ignoring, are not inherited by the programs that we run.
static void handle_unless_ignored(int signal_number, void (*handler)(int), int flags) {
    struct sigaction action = {.sa_handler = handler, .sa_flags = flags}, inherited;
    if (sigaction(signal_number, NULL, &inherited) == 0 && inherited.sa_handler != SIG_IGN)
        sigaction(signal_number, &action, NULL);
}

static void handle_signals(void) {
    static const int endings[] = {SIGINT, SIGTERM, SIGHUP};
    for (size_t i = 0; i < COUNT_OF(endings); i++)
        handle_unless_ignored(endings[i], end_tidily, (int)SA_RESETHAND);
    // The write then fails like any other.
    handle_unless_ignored(SIGPIPE, carry_on, SA_RESTART);
    handle_unless_ignored(SIGXFSZ, carry_on, SA_RESTART);
}

int run_command_line(int argc, char **argv,
                     void (*run_pass)(const struct request *request, struct pass *pass)) {
    if (argc > 2 && equals(argv[1], RELAY_OPTION))
        return relay_program((const char *const *)argv + 2);
    memory_start();
    handle_signals();
    database_check_allocations();
    SCOPED(request_free) struct request request = {0};
    struct error error;
    if (!request_parse(&request, (const char *const *)argv + 1, (size_t)argc - 1, false, &error))
        return report_error(&error);
    SCOPED(engine_free) struct engine engine = {0};
    request.run_pass = run_pass;
    if (!request.wants_help && !request.wants_version)
        return run_request(&engine, &request);
    if (request.wants_version)
        puts("gpuscope " GPUSCOPE_VERSION);
    else
        print_help(argc > 1 ? stdout : stderr, request.verb);
    if (!flush_all(stdout)) {
        error_system(&error, "cannot write");
        return report_error(&error);
    }
    return argc > 1 ? EXIT_DONE : EXIT_USAGE;
}
