// nsys writes a .qdstrm, of which its importer makes the report. Where that cannot run, nsys
// leaves the .qdstrm, which nothing else reads, and still exits with 0.
#pragma once

#include "base/text.h"

// Whether a recording with this nsys will end in a report. If not, `cause` says why.
bool nsys_makes_reports(const char *nsys, struct text *cause);
// Writes NAME.nsys-rep beside NAME.qdstrm, with an importer that nsys itself failed to run.
bool nsys_import(const char *nsys, const char *stream, struct text *cause);
