// The library keeps quotes, commas and backslashes out of its strings, so none needs escaping.
#include "record/telemetry_writer.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "live/sample.h"
#include "live/threads.h"

// A word comes last, so that no line that is cut short can pass off part of a number.
#define HEADING(name) #name ","
#define HEADER                                                                                     \
    "time,gpu,name,uuid," BASIC_READINGS(HEADING, HEADING) "throttles,state," FURTHER_READINGS(    \
        HEADING, HEADING) "xids,vendor\n"

bool telemetry_writer_open(struct telemetry_writer *writer, const char *path,
                           enum telemetry_syntax syntax, const struct gpuscope *scope,
                           struct error *error) {
    bool is_stdout = equals(path, "-"), is_new = !is_stdout && !path_exists(path);
    int descriptor = is_stdout ? fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 3)
                               : open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
    if (descriptor < 0)
        return error_system(error, "%s: cannot write", path);
    *writer = (struct telemetry_writer){path, scope, syntax, descriptor, is_new};
    return true;
}

static void begin(struct telemetry_writer *writer) {
    struct stat status;
    if (!equals(writer->path, "-") && fstat(writer->descriptor, &status) == 0 &&
        S_ISREG(status.st_mode) && ftruncate(writer->descriptor, 0) != 0)
        writer->failure = errno;
    text_add(&writer->lines, writer->syntax == TELEMETRY_CSV ? HEADER : "");
    writer->has_begun = true;
}

// Returns whether the value follows.
static bool start_field(struct telemetry_writer *writer, const char *key, bool is_known) {
    text_add_char(&writer->lines, ',');
    if (writer->syntax == TELEMETRY_JSON_LINES) {
        text_add_char(&writer->lines, '"');
        text_add(&writer->lines, key);
        text_add(&writer->lines, is_known ? "\":" : "\":null");
    }
    return is_known;
}

static void add_string(struct telemetry_writer *writer, const char *string) {
    const char *quote = writer->syntax == TELEMETRY_CSV ? "" : "\"";
    text_add(&writer->lines, quote);
    text_add(&writer->lines, string);
    text_add(&writer->lines, quote);
}

static void put_text(struct telemetry_writer *writer, const char *key, const char *text) {
    if (start_field(writer, key, text != NULL))
        add_string(writer, text);
}

static void put_integer(struct telemetry_writer *writer, const char *key, int64_t value) {
    if (start_field(writer, key, value != UNKNOWN))
        text_format(&writer->lines, "%lld", (long long)value);
}

// To three decimals, which is finer than any sensor.
static void put_real(struct telemetry_writer *writer, const char *key, double value) {
    if (!start_field(writer, key, fabs(value) < 1e15))
        return;
    long long thousandths = llround(fabs(value) * 1000), fraction = thousandths % 1000;
    int digits = 3;
    for (; digits > 0 && fraction % 10 == 0; digits--)
        fraction /= 10;
    text_format(&writer->lines, "%s%lld%s%.*lld", value < 0 ? "-" : "", thousandths / 1000,
                digits ? "." : "", digits, fraction);
}

static void put_throttles(struct telemetry_writer *writer, int64_t throttles) {
    bool is_csv = writer->syntax == TELEMETRY_CSV;
    const char *names[GPUSCOPE_THROTTLE_BITS];
    size_t count = throttle_names(throttles, names);
    if (!start_field(writer, "throttles", throttles != UNKNOWN))
        return;
    text_add(&writer->lines, !is_csv ? "[" : count ? "" : "none");
    for (size_t i = 0; i < count; i++) {
        text_add(&writer->lines, i == 0 ? "" : is_csv ? " " : ",");
        add_string(writer, names[i]);
    }
    text_add(&writer->lines, is_csv ? "" : "]");
}

static void put_xids(struct telemetry_writer *writer, const struct gpuscope_sample *sample) {
    bool is_csv = writer->syntax == TELEMETRY_CSV;
    if (!start_field(writer, "xids", sample->xid_errors != UNKNOWN))
        return;
    text_add(&writer->lines, is_csv ? "" : "[");
    for (size_t i = 0; i < xid_count(sample->xids); i++)
        text_format(&writer->lines, "%s%d", i == 0 ? "" : is_csv ? " " : ",", sample->xids[i]);
    text_add(&writer->lines, is_csv ? "" : "]");
}

static void add_line(struct telemetry_writer *writer, const struct gpuscope_sample *sample,
                     const char *date) {
    const struct gpuscope_device *device =
        gpuscope_get_device(writer->scope, (size_t)sample->device);
    bool is_csv = writer->syntax == TELEMETRY_CSV;
    text_add(&writer->lines, is_csv ? "" : "{\"time\":");
    add_string(writer, date);
    put_text(writer, "gpu", device->id);
    put_text(writer, "name", device->name);
    put_text(writer, "uuid", device->uuid);
#define PUT_REAL(name) put_real(writer, #name, sample->name);
#define PUT_INTEGER(name) put_integer(writer, #name, sample->name);
    BASIC_READINGS(PUT_REAL, PUT_INTEGER)
    put_throttles(writer, sample->throttles);
    put_text(writer, "state", gpuscope_state_name(sample->state));
    FURTHER_READINGS(PUT_REAL, PUT_INTEGER)
    put_xids(writer, sample);
    put_text(writer, "vendor", device->vendor);
    text_add(&writer->lines, is_csv ? "\n" : "}\n");
}

static void format_date(int64_t time_ns, char *date, size_t size) {
    struct timespec time = as_timespec(time_ns);
    struct tm parts;
    size_t length = strftime(date, size, "%Y-%m-%dT%H:%M:%S", gmtime_r(&time.tv_sec, &parts));
    snprintf(date + length, size - length, ".%06ldZ", time.tv_nsec / 1000);
}

void telemetry_writer_add(void *context, const struct gpuscope_sample *const *samples,
                          size_t count) {
    struct telemetry_writer *writer = context;
    char date[64];
    text_truncate(&writer->lines, 0);
    if (!writer->has_begun)
        begin(writer);
    if (count > 0) // a round has one time
        format_date(samples[0]->time_ns, date, sizeof date);
    for (size_t i = 0; i < count; i++)
        add_line(writer, samples[i], date);
    if (!writer->failure &&
        !write_all(writer->descriptor, text_string(&writer->lines), writer->lines.length))
        writer->failure = errno;
}

void telemetry_writer_abandon(struct telemetry_writer *writer) {
    if (!writer->path)
        return;
    if (close(writer->descriptor) != 0 && !writer->failure)
        writer->failure = errno;
    if (writer->is_new && !writer->has_begun)
        unlink(writer->path);
    text_free(&writer->lines);
    writer->path = NULL;
}

bool telemetry_writer_finish(struct telemetry_writer *writer, struct error *error) {
    const char *path = writer->path;
    telemetry_writer_add(writer, NULL, 0);
    telemetry_writer_abandon(writer);
    errno = writer->failure;
    return errno == 0 || error_system(error, "%s: cannot write", path);
}
