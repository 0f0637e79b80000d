// The documented tables as SQLite virtual tables over a profile in memory.
#pragma once

#include <sqlite3.h>

#include "link/selection.h"

// Returns SQLite's status. The selection must outlive the database.
int add_virtual_tables(sqlite3 *database, const struct selection *selection);
