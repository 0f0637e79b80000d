// What a click on a kernel or on another event shows.
"use strict";

const KIND_WORDS = {
  compute: "Kernel",
  communication: "Communication kernel",
  transfer: "Copy or memset",
  operator: "Operator",
  module: "Module",
  frame: "Python frame",
  region: "Region",
  step: "Step",
  call: "API call",
  wait: "API call that waits for the GPU",
};

const MOST_MEASURED_KERNELS = 100; // as in sections.c
const MERGED_NOUNS = { stream: "GPU event", thread: "host event", path: "piece" };

function eventTitle(event) {
  if (event.count > 1) return `${plural(event.count, MERGED_NOUNS[event.track.kind])}, summarised`;
  return event.name.text ?? "(unnamed)";
}

function eventKind(event) {
  if (event.track.kind !== "path") return event.count > 1 ? null : KIND_WORDS[event.name.kind];
  return event.count > 1 ? `Critical path, mostly ${event.name.text}` : "Critical path";
}

function eventFacts(event) {
  const duration = event.end - event.start;
  const rate =
    event.bytes && duration > 0 ? `, ${showRate((event.bytes * 1e9) / duration, "B/s")}` : "";
  return [
    ["duration", showDuration(duration)],
    ["start", showMoment(event.start)],
    event.busy !== null && ["busy", showDuration(event.busy)],
    event.bytes !== null && ["size", showBytes(event.bytes) + rate],
    event.name.inputs && ["inputs", event.name.inputs],
    event.isCritical && ["critical path", "on it"],
  ].filter(Boolean);
}

const block = (title, ...content) => make("div.block", make("h4", title), content);

function originBlock(title, origins, event) {
  const origin = origins.records[event?.origin];
  const isKnown = origin && Object.values(origin).some(Boolean);
  const advice =
    "The capture does not say who launched it. torch.profiler with with_stack=True does.";
  const known =
    isKnown && recordFacts(shownColumns(origins), { ...origin, backward: origin.backward || null });
  return block(
    title,
    known,
    !origin?.op && !origin?.source && !origin?.region && make("p.muted", advice),
  );
}

function statisticsBlock(kernels, kernel) {
  const columns = shownColumns(kernels).filter((c) =>
    ["total_ns", "share_pct", "launches", "median_ns", "p95_ns"].includes(c.name),
  );
  return block("All its launches", recordFacts(columns, kernel));
}

function countersView(name) {
  const counters = sectionOf("counters", name);
  if (counters.tables.length > 0)
    return make("div.counters", tableViews(counters), notesOf(counters));
  if (sectionsNamed("counters").length >= MOST_MEASURED_KERNELS)
    return make(
      "p.muted",
      prose("The page has the counters of the costliest kernels only; see `gpuscope inspect`."),
    );
  const advice =
    "No hardware counters for this kernel. Record them with `gpuscope record --counters -- COMMAND` " +
    "or `ncu --set full`, and name the result beside this capture.";
  return make("p.muted", prose(advice));
}

// What a row of the table of kernels has no room for.
function kernelDetails({ name, short_name }) {
  return [name !== short_name && make("p.whole-name", name), countersView(short_name)];
}

// `select` is called with an event that the reader goes on to.
function eventDetails(event, origins, select) {
  const link = (other) => make("button.link", { onclick: () => select(other) }, eventTitle(other));
  const { call, launched } = event;
  const delay =
    call && event.start >= call.end && `, ${showDuration(event.start - call.end)} earlier`;
  const others = launched?.length > 1 && ` and ${showCount(launched.length - 1)} more`;
  const own = block(
    eventKind(event) ?? "Summary",
    facts([
      ...eventFacts(event),
      ["track", event.track.title],
      call && ["launched by", [link(call), delay]],
      launched && ["launched", [link(launched[0]), others]],
    ]),
  );
  const heading = make("h3", swatch(event.name.colour), eventTitle(event));
  if (event.track.kind !== "stream" || event.count > 1) return [heading, own];
  const kernels = widest("kernels").table("kernels");
  const kernel = kernels.records.find((record) => record.short_name === event.name.text);
  const origin = originBlock("Origin", origins, event);
  return [
    heading,
    make("div.blocks", own, origin, kernel && statisticsBlock(kernels, kernel)),
    kernel && kernelDetails(kernel),
  ];
}
