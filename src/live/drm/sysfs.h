// The small files of sysfs and procfs.
#pragma once

#include <dirent.h>
#include <sys/types.h>

#include "base/common.h"

// Reads `folder`/`name` as text without its final white space. Empty, and false, on failure.
bool read_small_file(const char *folder, const char *name, char *text, size_t size);

// Copies the rest of the line that starts with `key`; empty without one.
void take_value(const char *lines, const char *key, char *value, size_t size);
// The number that a folder's entry is named by, or -1.
int entry_number(const struct dirent *entry);

// A file that is read again and again, and so is kept open. A zeroed one gives nothing.
struct attribute {
    char *path;
    int descriptor;
    bool is_open;
};

// Names the file, if there is one and none was named before. Returns whether one is named now.
bool attribute_find(struct attribute *attribute, const char *folder, const char *format, ...)
    PRINTF_LIKE(3);
// Returns the length, or -1: a file may exist and still fail to read.
ssize_t attribute_read(struct attribute *attribute, void *bytes, size_t size);
// UNKNOWN for a failure, for anything but one integer, and for all ones.
int64_t attribute_integer(struct attribute *attribute);
// The integer divided by `divisor`, or NAN.
double attribute_real(struct attribute *attribute, double divisor);
void attribute_free(struct attribute *attribute);
