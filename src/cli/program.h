// The whole program, from its arguments to its exit status.
#pragma once

#include "engine/pass.h"

// `run_pass` may be NULL.
int run_command_line(int argc, char **argv,
                     void (*run_pass)(const struct request *request, struct pass *pass));
