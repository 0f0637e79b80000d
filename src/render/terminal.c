#include "render/terminal.h"

#include <pthread.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

#include "base/file.h"
#include "base/number.h"
#include "base/utf8.h"
#include "render/fit.h"
#include "table/result.h"

size_t terminal_width(void) {
    enum { NARROWEST = 40, WITHOUT_TERMINAL = 120, WIDEST = 2000 };
    const char *columns = getenv("COLUMNS");
    int64_t width = WITHOUT_TERMINAL;
    struct winsize size;
    if (!(columns && parse_integer(columns, &width)) &&
        ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0)
        width = size.ws_col;
    return (size_t)min_i64(max_i64(width, NARROWEST), WIDEST);
}

static bool is_capable_terminal(int descriptor) {
    const char *kind = getenv("TERM");
    return isatty(descriptor) && !(kind && equals(kind, "dumb"));
}

bool wants_colour(int descriptor) {
    const char *refusal = getenv("NO_COLOR");
    return is_capable_terminal(descriptor) && !(refusal && *refusal);
}

void print_message(const char *label, const char *message) {
    SCOPED(text_free) struct text line = {0};
    text_add(&line, "gpuscope: ");
    if (label)
        text_format(&line, wants_colour(STDERR_FILENO) ? "\033[33m%s:\033[0m " : "%s: ", label);
    utf8_add_printable(&line, message);
    fprintf(stderr, "%s\n", line.bytes);
}

int report_error(const struct error *error) {
    print_message(NULL, error->message);
    return error->is_usage ? EXIT_USAGE : EXIT_COULD_NOT;
}

static struct {
    pthread_mutex_t lock;
    int64_t next_time; // 0 until reading starts
    bool shown;
} progress = {.lock = PTHREAD_MUTEX_INITIALIZER};

static void draw_progress(const char *path, double done) {
    SCOPED(text_free) struct text name = {0};
    SCOPED(text_free) struct text line = {0};
    utf8_add_printable(&name, path_name(path));
    add_cut(&line, text_string(&name), terminal_width() - 20, 0.5);
    text_format(&line, done < 0 ? "…" : "… %.0f%%", done * 100);
    fprintf(stderr, "\r\033[Kreading %s", line.bytes);
}

void show_progress(const char *path, double done) {
    const int64_t second = 1000000000;
    struct timespec clock;
    clock_gettime(CLOCK_MONOTONIC, &clock);
    int64_t now = clock.tv_sec * second + clock.tv_nsec;
    pthread_mutex_lock(&progress.lock);
    if (!path) {
        fputs(progress.shown ? "\r\033[K" : "", stderr);
        progress.shown = false;
        progress.next_time = 0;
    } else if (progress.next_time == 0) {
        progress.next_time = is_capable_terminal(STDERR_FILENO) ? now + second : INT64_MAX;
    } else if (now >= progress.next_time) {
        progress.next_time = now + second / 5;
        progress.shown = true;
        draw_progress(path, done);
    }
    pthread_mutex_unlock(&progress.lock);
}
