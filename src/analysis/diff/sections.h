// What a diff keeps of each side, beside each device's time.
#pragma once

#include "analysis/aggregate/shared.h"

enum item_kind { ITEM_KERNEL, ITEM_OTHER_WORK, ITEM_OP, ITEM_STAGE };

// Single launches, calls or samples. The shape is that of a launch, or an operator's inputs.
GROUP(item_samples, NUMBERS(kind), TEXTS(name, shape), DURATIONS(durations));
// An item, while a step is added up. Operators have one by name, and one by shape.
GROUP(step_item, NUMBERS(kind, by_shape), TEXTS(name, shape),
      KEPT(int64_t, time, launches, is_listed));
// Its time in each steady step where it ran.
GROUP(item_steps, NUMBERS(kind, by_shape, phase, size), TEXTS(name, shape), DURATIONS(durations),
      SUMS(launches));
// Steady steps that are alike: an engine's by phase and size of batch, and all others as one.
GROUP(like_steps, NUMBERS(phase, size), SUMS(steps, tokens));

enum part_of_time {
    TIME_WHOLE, // the step, or the span
    TIME_COMPUTE,
    TIME_COMMUNICATION,
    TIME_TRANSFER,
    TIME_IDLE,
    TIME_WORK, // the durations of all GPU work, added up
    TIME_PARTS,
};

// That part of each steady step.
GROUP(step_part, NUMBERS(part, phase, size), DURATIONS(durations));
// How the steps were found, and the marker of inferred ones.
GROUP(step_origin, NUMBERS(basis), TEXTS(marker));
// A GPU's name, or for captures that give none what the launch calls tell: "a GPU under HIP".
GROUP(gpu_model, NUMBERS(is_by_runtime), TEXTS(name));
// A metric's value in each launch.
GROUP(metric_samples, TEXTS(kernel, metric, unit, file), LIST(double, values));

GROUP(facts,
      SUMS(steps,         // steady ones, over all processes
           processes,     // those that have steps
           steps_skipped, // warm-up and partial ones
           devices),      // those with selected work on a timeline
      SUMS(has_shapes, has_stacks,
           is_under_counters, // durations come from a counter collector
           is_unserialized)); // a log that did not wait for each launch
