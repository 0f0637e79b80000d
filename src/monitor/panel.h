// Live sparklines on the last lines of the terminal. Other output scrolls above them, untouched.
#pragma once

#include "base/text.h"
#include "gpuscope.h"

enum { PANEL_HISTORY = 256 };

// A zeroed panel shows nothing.
struct panel {
    const struct gpuscope *scope;
    double (*history)[PANEL_HISTORY]; // each GPU's utilization, newest last
    size_t rounds;
    int64_t last_drawn;
    unsigned screen_rows, screen_columns, lines; // as they were when the lines were set aside
    struct text out;
};

// Does nothing unless standard error is a terminal that can do it. One may be open at a time.
void panel_open(struct panel *panel, const struct gpuscope *scope);
void panel_add(struct panel *panel, const struct gpuscope_sample *const *samples, size_t count);
// Gives the lines back.
void panel_close(struct panel *panel);
