// Read-only SQL over a profile. docs/sql.md describes the tables.
#pragma once

#include "link/selection.h"
#include "table/result.h"

// Compiles the query without any data, and says which parts it needs. Faults are usage errors.
bool sql_examine(const char *query, unsigned *parts, struct error *error);
// Adds the table "result".
bool sql_run(const char *query, const struct selection *selection, struct result *result,
             struct error *error);
