// From words to a request.
#pragma once

#include "cli/commands.h"

// `words` are the arguments without the program's name. With `captures_are_loaded`, as in the
// shell, a verb that would read captures takes none. Free the request also after a failure.
bool request_parse(struct request *request, const char *const *words, size_t count,
                   bool captures_are_loaded, struct error *error);
