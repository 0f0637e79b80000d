// A shell that is asked by the Python package, over a socket. The protocol is private to the two.
//
// GPUSCOPE_CHANNEL names the socket's descriptor. A message to the shell is a 32-bit length, and
// then words that each end with a NUL. The first has the folders to keep inside, or none. Each
// later one has the working folder and a command. After loading, and after each command, the shell
// sends the exit status as one byte; by then all output is written. SIGINT cancels a command.
#pragma once

#include "cli/shell/session.h"

// Sets the session's channel, if there is one, and follows the first message.
bool open_channel(struct session *session, struct error *error);
// Until the other end closes it.
void follow_channel(struct session *session);
