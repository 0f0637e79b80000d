#include "live/drm/sysfs.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"

static bool join(char path[PATH_MAX], const char *folder, const char *name) {
    return snprintf(path, PATH_MAX, "%s/%s", folder, name) < PATH_MAX;
}

bool read_small_file(const char *folder, const char *name, char *text, size_t size) {
    char path[PATH_MAX];
    int descriptor = join(path, folder, name) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    ssize_t length = descriptor < 0 ? -1 : read(descriptor, text, size - 1);
    int failure = errno;
    if (descriptor >= 0)
        close(descriptor);
    while (length > 0 && strchr(" \t\n", text[length - 1]))
        length--;
    text[length > 0 ? length : 0] = '\0';
    errno = failure;
    return length >= 0;
}

void take_value(const char *lines, const char *key, char *value, size_t size) {
    const char *line = lines;
    while (line && !starts_with(line, key))
        line = (line = strchr(line, '\n')) ? line + 1 : NULL;
    line = line ? line + strlen(key) : "";
    snprintf(value, size, "%.*s", (int)strcspn(line, "\n"), line);
}

int entry_number(const struct dirent *entry) {
    char *end;
    long number = strtol(entry->d_name, &end, 10);
    return end == entry->d_name || *end || number > INT_MAX ? -1 : (int)number;
}

bool attribute_find(struct attribute *attribute, const char *folder, const char *format, ...) {
    char name[128], path[PATH_MAX];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(name, sizeof name, format, arguments);
    va_end(arguments);
    if (!attribute->path && *folder && join(path, folder, name) && access(path, R_OK) == 0)
        attribute->path = strdup(path);
    return attribute->path != NULL;
}

static void shut(struct attribute *attribute) {
    if (attribute->is_open)
        close(attribute->descriptor);
    attribute->is_open = false;
}

ssize_t attribute_read(struct attribute *attribute, void *bytes, size_t size) {
    // A copy of sysfs is kept fresh by replacing its files.
    struct stat status;
    if (attribute->is_open && (fstat(attribute->descriptor, &status) != 0 || !status.st_nlink))
        shut(attribute);
    if (!attribute->is_open && attribute->path) {
        attribute->descriptor = open(attribute->path, O_RDONLY | O_CLOEXEC);
        attribute->is_open = attribute->descriptor >= 0;
    }
    ssize_t length = attribute->is_open ? pread(attribute->descriptor, bytes, size, 0) : -1;
    if (length < 0)
        shut(attribute);
    return length;
}

int64_t attribute_integer(struct attribute *attribute) {
    char text[32], *end;
    ssize_t length = attribute_read(attribute, text, sizeof text - 1);
    if (length <= 0)
        return UNKNOWN;
    text[length] = '\0';
    long long value = strtoll(text, &end, 10);
    bool is_all_ones = value == -1 || value == UINT32_MAX || value == LLONG_MAX;
    return end == text || (*end && *end != '\n') || is_all_ones ? UNKNOWN : value;
}

double attribute_real(struct attribute *attribute, double divisor) {
    int64_t value = attribute_integer(attribute);
    return value == UNKNOWN ? NAN : (double)value / divisor;
}

void attribute_free(struct attribute *attribute) {
    shut(attribute);
    free(attribute->path);
    attribute->path = NULL;
}
