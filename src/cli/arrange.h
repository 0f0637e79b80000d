// What --table, --sort, --limit and --columns do to a result.
#pragma once

#include "engine/request.h"
#include "table/result.h"

// `*only` becomes the table that --table names, or NULL. Fails with a usage error.
bool arrange_result(const struct request *request, struct result *result, struct table **only,
                    struct error *error);
