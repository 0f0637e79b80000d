// A row per series, all on one axis of time.
#include <math.h>

#include "base/text.h"
#include "render/plot/canvas.h"
#include "render/plot/plot.h"

enum {
    PAGE_WIDTH = 1040,
    LEFT = 272, // of the rows' plots
    RIGHT = 912,
    TOP = HEADING_HEIGHT + 16,
    AXIS_HEIGHT = 58,
    GROUP_HEIGHT = 24, // its name, above its rows
    ROW_GAP = 4,
    SHORTEST_ROW = 26,
    TALLEST_ROW = 56,
    ROWS_HEIGHT = 520, // rows grow until together they are this high
    COLUMNS = 2 * (RIGHT - LEFT),
};

struct figure {
    struct canvas canvas;
    const struct series_chart *chart;
    double row_height, bottom;
};

static bool starts_group(const struct series_chart *chart, size_t index) {
    const struct series *series = &chart->series.items[index];
    return index == 0 || !equals(series->group, series[-1].group);
}

// A group has the same colour in every picture.
static colour colour_of_group(const char *group) {
    static const char *const usual[] = {"Overview", "SM", "L1", "L2", "DRAM", "Interconnect"};
    size_t index = 0;
    while (index < COUNT_OF(usual) && !equals(group, usual[index]))
        index++;
    return palette_colour(index);
}

static double x_of(const struct series_chart *chart, int64_t time) {
    return LEFT + (RIGHT - LEFT) * (double)(time - chart->from) / (double)(chart->to - chart->from);
}

// Steps through the columns, leaving gaps where there is no value. `closes` makes areas of them.
static void trace_columns(cairo_context *context, const double *heights, double base, bool closes) {
    for (size_t first = 0, end; first < COLUMNS; first = end) {
        for (end = first + 1; end < COLUMNS && heights[end] == heights[first];)
            end++;
        if (isnan(heights[first]))
            continue;
        double left = LEFT + (double)first * (RIGHT - LEFT) / COLUMNS;
        double right = LEFT + (double)end * (RIGHT - LEFT) / COLUMNS;
        if (first == 0 || isnan(heights[first - 1]))
            cairo.move_to(context, left, closes ? base : base - heights[first]);
        cairo.line_to(context, left, base - heights[first]);
        cairo.line_to(context, right, base - heights[first]);
        if (closes && (end == COLUMNS || isnan(heights[end])))
            cairo.line_to(context, right, base);
    }
}

static void draw_row(const struct figure *figure, const struct series *series, double top) {
    const struct canvas *canvas = &figure->canvas;
    double height = figure->row_height - ROW_GAP, full = series_top(series), heights[COLUMNS];
    colour rgb = colour_of_group(series->group), ink = series->peak > 0 ? INK : FADED_INK;
    series_resample(series, figure->chart->from, figure->chart->to, heights, COLUMNS);
    for (size_t i = 0; i < COLUMNS; i++)
        if (!isnan(heights[i]))
            heights[i] = full > 0 ? height * fmax(0, fmin(heights[i] / full, 1)) : 0;
    canvas_box(canvas, (struct box){LEFT, top, RIGHT - LEFT, height}, rgb, 0.07);
    trace_columns(canvas->context, heights, top + height, true);
    canvas_colour(canvas, rgb, 0.6);
    cairo.fill(canvas->context);
    trace_columns(canvas->context, heights, top + height, false);
    canvas_stroke(canvas, (struct pen){rgb, 1});
    if (isnan(series->peak))
        canvas_text(canvas, (struct point){(LEFT + RIGHT) / 2.0, top + height / 2},
                    "no valid sample of this launch",
                    (struct lettering){10, FADED_INK, ANCHOR_MIDDLE});
    canvas_text(canvas, (struct point){PAGE_MARGIN + 10, top + height / 2}, series->label,
                (struct lettering){12, ink, .most_width = LEFT - PAGE_MARGIN - 18});
    canvas_text(canvas, (struct point){PAGE_WIDTH - PAGE_MARGIN, top + height / 2},
                show_amount(series->peak, series->unit).text,
                (struct lettering){12, ink, ANCHOR_END,
                                   .most_width = PAGE_WIDTH - PAGE_MARGIN - RIGHT - 6});
}

static void draw_rows(const struct figure *figure) {
    const struct series_chart *chart = figure->chart;
    double y = TOP;
    for (size_t i = 0; i < chart->series.count; i++) {
        const struct series *series = &chart->series.items[i];
        colour rgb = colour_of_group(series->group);
        if (starts_group(chart, i)) {
            canvas_text(&figure->canvas, (struct point){PAGE_MARGIN, y + GROUP_HEIGHT * 0.55},
                        series->group, (struct lettering){13, rgb, .is_bold = true});
            y += GROUP_HEIGHT;
        }
        canvas_box(&figure->canvas, (struct box){PAGE_MARGIN, y, 3, figure->row_height}, rgb, 1);
        draw_row(figure, series, y + ROW_GAP / 2.0);
        y += figure->row_height;
    }
}

// 1, 2 or 5 times a power of ten, for about eight ticks.
static int64_t tick_step(int64_t span) {
    int64_t power = 1, least = span / 10;
    while (power * 5 <= least)
        power *= 10;
    return power > least ? power : power * 2 > least ? power * 2 : power * 5;
}

static void draw_axis(const struct figure *figure) {
    static const char *const units[] = {"ns", "µs", "ms", "s"};
    const struct canvas *canvas = &figure->canvas;
    const struct series_chart *chart = figure->chart;
    int64_t step = tick_step(chart->to - chart->from), per_unit = 1;
    size_t unit = 0;
    for (; unit + 1 < COUNT_OF(units) && per_unit * 1000 <= step * 10; unit++)
        per_unit *= 1000;
    for (int64_t time = chart->from / step * step; time <= chart->to; time += step) {
        if (time < chart->from)
            continue;
        double x = x_of(chart, time);
        OWNED char *number = format_string("%g", (double)time / (double)per_unit);
        canvas_line(canvas, (struct point){x, TOP + GROUP_HEIGHT},
                    (struct point){x, figure->bottom + 5}, (struct pen){RULE, 0.5});
        canvas_text(canvas, (struct point){x, figure->bottom + 15}, number,
                    (struct lettering){12, INK, ANCHOR_MIDDLE});
    }
    OWNED char *caption = format_string("Time since the %s (%s)",
                                        chart->origin
                                            ?: chart->start == UNKNOWN ? "first sample"
                                                                       : "kernel's start",
                                        units[unit]);
    canvas_text(canvas, (struct point){(LEFT + RIGHT) / 2.0, figure->bottom + 36}, caption,
                (struct lettering){12, INK, ANCHOR_MIDDLE});
    canvas_text(canvas, (struct point){PAGE_MARGIN, figure->bottom + 22},
                "Percentages are drawn on 0–100,", (struct lettering){10, FADED_INK});
    canvas_text(canvas, (struct point){PAGE_MARGIN, figure->bottom + 36},
                "and other rows up to their peak.", (struct lettering){10, FADED_INK});
    canvas_text(canvas, (struct point){PAGE_WIDTH - PAGE_MARGIN, TOP + GROUP_HEIGHT * 0.55}, "Peak",
                (struct lettering){13, INK, ANCHOR_END, true});
}

static void mark_kernel(const struct figure *figure) {
    const struct canvas *canvas = &figure->canvas;
    const struct series_chart *chart = figure->chart;
    double start = x_of(chart, chart->start), end = x_of(chart, chart->end), y = TOP + 6;
    const char *name = chart->is_estimated ? "kernel (estimated)" : "kernel";
    struct pen pen = {INK, 1, true};
    canvas_line(canvas, (struct point){start, y}, (struct point){start, figure->bottom}, pen);
    canvas_line(canvas, (struct point){end, y}, (struct point){end, figure->bottom}, pen);
    canvas_box(canvas, (struct box){start - 0.5, y, end - start + 1, 3}, INK, 1);
    canvas_text(canvas, (struct point){(start + end) / 2, y - 10}, name,
                (struct lettering){12, INK, ANCHOR_MIDDLE, true});
    canvas_text(canvas, (struct point){start - 5, y + 8}, "start",
                (struct lettering){10, FADED_INK, ANCHOR_END});
    canvas_text(canvas, (struct point){end + 5, y + 8}, "end", (struct lettering){10, FADED_INK});
}

static void figure_free(struct figure *figure) {
    canvas_free(&figure->canvas);
}

bool plot_series(const struct series_chart *chart, const char *path, struct error *error) {
    SCOPED(figure_free) struct figure figure = {.chart = chart, .bottom = TOP};
    figure.row_height =
        fmax(SHORTEST_ROW, fmin(floor(ROWS_HEIGHT / (double)chart->series.count), TALLEST_ROW));
    for (size_t i = 0; i < chart->series.count; i++)
        figure.bottom += figure.row_height + (starts_group(chart, i) ? GROUP_HEIGHT : 0);
    if (!canvas_open(&figure.canvas, path, PAGE_WIDTH, figure.bottom + AXIS_HEIGHT, error))
        return false;
    canvas_heading(&figure.canvas, chart->title, chart->subtitle, PAGE_WIDTH);
    draw_axis(&figure);
    draw_rows(&figure);
    if (chart->start != UNKNOWN)
        mark_kernel(&figure);
    return canvas_commit(&figure.canvas, error);
}
