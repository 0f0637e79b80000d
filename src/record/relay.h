// `gpuscope --relay PROGRAM...` stands between us and every program that we record. It outlives us
// if we are killed, and then ends the program and all that it started.
//
// It also keeps the program's input, output, signals and exit status intact under a tool that does
// not. nsys prints into the program's output, turns its terminal into a pipe, takes its Ctrl-C, and
// returns before it when a window closes. So the tool runs apart and starts the relay, which gives
// the program our own streams back and reports to us.
#pragma once

#include "record/launch.h"

#define RELAY_OPTION "--relay"

// Runs the tool, with its output in `log_path`, until both it and the program have ended. Without
// a `log_path`, `argv` is the program.
bool run_through_relay(const char *const *argv, const char *const *environment,
                       const char *log_path, struct outcome *outcome, struct error *error);
// The relay's main function. Started by hand, it only runs the program.
int relay_program(const char *const *argv);
