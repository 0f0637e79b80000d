// Counters that were collected by running a program several times.
#pragma once

#include "model/profile.h"

// Gives the nth measured launch of each kernel, shape and GPU in `profile` the counters that it
// lacks and that the nth in `pass` has. Nothing else of `pass` is kept, and it is left empty.
void join_counter_pass(struct profile *profile, struct profile *pass);
