// Samples in Prometheus's text format.
#pragma once

#include "base/text.h"
#include "gpuscope.h"

// `samples` has one for each device. A reading that is unknown has no series.
void add_exposition(struct text *out, const struct gpuscope *scope,
                    const struct gpuscope_sample *samples);
// The same under dcgm-exporter's names, labels and units.
void add_dcgm_exposition(struct text *out, const struct gpuscope *scope,
                         const struct gpuscope_sample *samples);
