// What process 0 and the others say to each other. All run the same binary on like machines.
#pragma once

#include "engine/pass.h"

// NULL tells the process that there is no more to do.
void send_share(const struct pass *share, int process);
// False once there is no more to do. The share's paths point into `message`.
bool receive_share(struct pass *share, struct text *message);

void send_bytes(const struct text *bytes, int process);
// To process 0.
void send_aggregate(struct aggregate *aggregate);
// Merges it in.
void receive_aggregate(struct aggregate *into, int process);
