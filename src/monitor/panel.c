// The terminal's scrolling region is made to end above the panel. So a command keeps the real
// terminal, and its output never passes through us.
#include "monitor/panel.h"

#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/file.h"
#include "base/number.h"
#include "base/utf8.h"
#include "live/sample.h"
#include "live/threads.h"
#include "table/drawing.h"

#define SAVE_CURSOR "\0337"
#define RESTORE_CURSOR "\0338"
#define DOWN_OR_SCROLL "\033D"
#define ERASE_LINE "\033[2K"
#define ERASE_BELOW "\033[J"
#define SCROLL_ALL SAVE_CURSOR "\033[r" RESTORE_CURSOR
#define WRAP_OFF "\033[?7l"
#define WRAP_ON "\033[?7h"

#define REDRAW_EVERY (90 * NS_PER_MS)
enum { FEWEST_ROWS = 6, FIGURES_WIDTH = 44 };

static atomic_bool has_lines;
static struct sigaction earlier_stop_action;

static void give_lines_back(void) {
    static const char reset[] = SCROLL_ALL ERASE_BELOW;
    if (atomic_exchange(&has_lines, false))
        (void)!write(STDERR_FILENO, reset, sizeof reset - 1);
}

// Ctrl-Z must leave the shell a whole screen. The next sample takes the lines again.
static void on_stop(int number) {
    int saved = errno;
    struct sigaction own;
    give_lines_back();
    sigaction(number, &earlier_stop_action, &own);
    raise(number);
    sigaction(number, &own, NULL);
    errno = saved;
}

void panel_open(struct panel *panel, const struct gpuscope *scope) {
    const char *terminal = getenv("TERM");
    if (!isatty(STDERR_FILENO) || !terminal || !*terminal || equals(terminal, "dumb"))
        return;
    *panel = (struct panel){scope,
                            allocate_zeroed(gpuscope_device_count(scope), sizeof *panel->history)};
    const struct sigaction action = {.sa_handler = on_stop, .sa_flags = SA_RESTART | SA_NODEFER};
    sigaction(SIGTSTP, &action, &earlier_stop_action);
}

static void set_lines_aside(struct panel *panel, const struct winsize *size, unsigned lines) {
    text_add(&panel->out, SCROLL_ALL ERASE_BELOW);
    text_repeat(&panel->out, DOWN_OR_SCROLL, lines);
    text_format(&panel->out, "\033[%uA" SAVE_CURSOR "\033[1;%ur" RESTORE_CURSOR, lines,
                size->ws_row - lines);
    panel->screen_rows = size->ws_row;
    panel->screen_columns = size->ws_col;
    panel->lines = lines;
    has_lines = true;
}

static void add_gpu_line(struct panel *panel, const struct gpuscope_sample *sample, int id_width) {
    struct text *out = &panel->out;
    int64_t room = (int64_t)panel->screen_columns - id_width - FIGURES_WIDTH - 2;
    size_t width = (size_t)min_i64(max_i64(room, 0), PANEL_HISTORY);
    size_t shown = min_size(width, panel->rounds);
    text_format(out, "%-*s ", id_width,
                gpuscope_get_device(panel->scope, (size_t)sample->device)->id);
    text_repeat(out, " ", width - shown);
    add_sparkline(out, panel->history[sample->device] + PANEL_HISTORY - shown, shown, 100);
    text_format(out, " %6s %9s", show_percent(sample->util_pct).text,
                show_bytes(sample->memory_used_bytes).text);
    text_format(out, isnan(sample->power_w) ? "       " : " %4.0f W", sample->power_w);
    text_format(out, isnan(sample->temperature_c) ? "       " : " %3.0f °C", sample->temperature_c);
    if (sample->state != GPUSCOPE_STATE_OK)
        text_format(out, "  %s", gpuscope_state_name(sample->state));
    else if (sample->throttles > 0)
        text_add(out, "  throttled");
}

static void draw(struct panel *panel, const struct gpuscope_sample *const *samples, size_t count) {
    size_t shown = panel->lines - 1;
    int id_width = 0;
    for (size_t i = 0; i < shown; i++)
        id_width =
            (int)max_size((size_t)id_width, strlen(gpuscope_get_device(panel->scope, i)->id));
    SCOPED(text_free) struct text title = {0};
    text_add(&title, "── GPU utilization ");
    if (shown < count)
        text_format(&title, "(%zu of %zu) ", shown, count);
    text_format(&panel->out, SAVE_CURSOR WRAP_OFF "\033[0m\033[%u;1H" ERASE_LINE "%s",
                panel->screen_rows - panel->lines + 1, title.bytes);
    text_repeat(&panel->out, "─",
                panel->screen_columns - min_size(utf8_width(title.bytes), panel->screen_columns));
    for (size_t i = 0; i < shown; i++) {
        text_format(&panel->out, "\033[%zu;1H" ERASE_LINE, panel->screen_rows - shown + i + 1);
        add_gpu_line(panel, samples[i], id_width);
    }
    text_add(&panel->out, WRAP_ON RESTORE_CURSOR);
}

static bool is_in_background(void) {
    pid_t foreground = tcgetpgrp(STDERR_FILENO);
    return foreground > 0 && foreground != getpgrp();
}

void panel_add(struct panel *panel, const struct gpuscope_sample *const *samples, size_t count) {
    if (!panel->history || count == 0)
        return;
    for (size_t i = 0; i < count; i++) {
        memmove(panel->history[i], panel->history[i] + 1, sizeof(double) * (PANEL_HISTORY - 1));
        panel->history[i][PANEL_HISTORY - 1] = samples[i]->util_pct;
    }
    panel->rounds++;
    struct winsize size;
    if (steady_now() - panel->last_drawn < REDRAW_EVERY || is_in_background() ||
        ioctl(STDERR_FILENO, TIOCGWINSZ, &size) != 0)
        return;
    if (size.ws_row == 0 && size.ws_col == 0) // a serial line, or a terminal nobody has sized
        size = (struct winsize){24, 80};
    if (size.ws_row < FEWEST_ROWS) {
        give_lines_back();
        return;
    }
    panel->last_drawn = steady_now();
    text_truncate(&panel->out, 0);
    if (!has_lines || size.ws_row != panel->screen_rows || size.ws_col != panel->screen_columns)
        set_lines_aside(panel, &size, (unsigned)min_size(count + 1, size.ws_row / 2));
    draw(panel, samples, count);
    // One write, so that nothing of the command's lands inside it.
    write_all(STDERR_FILENO, panel->out.bytes, panel->out.length);
}

void panel_close(struct panel *panel) {
    if (!panel->history)
        return;
    give_lines_back();
    sigaction(SIGTSTP, &earlier_stop_action, NULL);
    free(panel->history);
    text_free(&panel->out);
    *panel = (struct panel){0};
}
