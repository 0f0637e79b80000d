// A timeline's events, sorted into tracks, and each track's into lanes that do not overlap.
"use strict";

const MOST_STREAM_LANES = 6;
const MOST_THREAD_LANES = 200;
const DEEP_STACK = 24; // Python frames start hidden where they would make a thread this deep
const HEIGHTS = { heading: 24, stream: 22, thread: 17, path: 18, steps: 20, series: 30 };

// Events share their name, so a search tests each once. The shade tells neighbours apart.
function makeName(kind, text, inputs = null, colour = kind) {
  let hash = 0;
  for (let i = 0; i < (text?.length ?? 0); i++) hash = (hash * 31 + text.charCodeAt(i)) >>> 0;
  return { kind, colour, text, inputs, shade: hash % 3, matches: false };
}

// All have the same fields, which keeps loops over them fast.
function makeEvent(track, name, start, duration, count = 1) {
  const event = {
    track,
    name,
    start,
    end: start + duration,
    count,
    busy: null,
    bytes: null,
    origin: null,
    isCritical: false,
    call: null,
    launched: null,
    lane: null,
  };
  track.events.push(event);
  return event;
}

// In start order. `reaches` holds the latest end so far, for a binary search.
class Lane {
  constructor() {
    this.events = [];
    this.reaches = [];
  }

  get reach() {
    return this.reaches.at(-1) ?? -Infinity;
  }

  add(event) {
    this.reaches.push(Math.max(this.reach, event.end));
    this.events.push(event);
    event.lane = this;
  }

  firstAfter(time) {
    return firstAbove(this.reaches, time);
  }

  nearest(time) {
    const at = this.firstAfter(time);
    const [before, after] = [this.events[at - 1], this.events[at]];
    return !after || (before && time - before.end < after.start - time) ? before : after;
  }
}

function addToLane(lanes, at, event) {
  lanes[at] ??= new Lane();
  lanes[at].add(event);
}

// Work that overlaps takes the first free lane.
function packLanes(events, most) {
  const lanes = [];
  for (const event of events) {
    let at = 0;
    while (at < Math.min(lanes.length, most - 1) && lanes[at].reach > event.start) at++;
    addToLane(lanes, at, event);
  }
  return lanes;
}

// Host events stand under those that are open when they start.
function nestLanes(events, most) {
  const lanes = [];
  const open = [];
  for (const event of events) {
    while (open.length > 0 && open.at(-1).end <= event.start) open.pop();
    if (open.length < most) addToLane(lanes, open.length, event);
    open.push(event);
  }
  return lanes;
}

const isSilent = (thread) => thread.launches === 0 && !thread.isMain;
const busyTime = (track) => total(track.events.map((e) => e.busy ?? e.end - e.start));

class Tracks {
  // `steps` are records of the steps verb, and `series` those that share the timeline's clock.
  constructor(section, steps, series) {
    this.origins = section.table("origins");
    this.windows = section.records("windows");
    this.names = section
      .records("names")
      .map(({ kind, name, inputs, family }) =>
        makeName(kind, name, inputs, family ? familyColour(family) : kind),
      );
    this.all = section
      .records("tracks")
      .map((track) => ({ ...track, events: [], critical: new Lane() }));
    this.series = series;
    this.readEvents(section);
    this.arrange(steps);
  }

  readEvents(section) {
    const read = (table, names, nameColumn, finish) => {
      const at = table.positions;
      return table.rows.map((row) => {
        const [track, name] = [this.all[row[at.track]], names[row[at[nameColumn]]]];
        const event = makeEvent(track, name, row[at.start_ns], row[at.duration_ns], row[at.events]);
        finish?.(event, row, at);
        return event;
      });
    };
    this.host = read(section.table("host"), this.names, "name");
    this.work = read(section.table("work"), this.names, "name", (event, row, at) => {
      event.isCritical = row[at.critical] === 1;
      event.origin = row[at.origin] ?? null;
      event.busy = row[at.busy_ns] ?? null;
      event.bytes = row[at.size_bytes] ?? null;
      event.call = this.host[row[at.call] ?? -1] ?? null;
      if (event.call) event.call.launched ??= [];
      event.call?.launched.push(event);
    });
    const parts = section
      .records("parts")
      .map(({ part, words }) => makeName(PATH_KINDS[part], words));
    for (const part of parts) part.shade = 0;
    read(section.table("path"), parts, "part", (piece, row, at) => {
      this.all[row[at.thread] ?? -1]?.critical.add({ start: piece.start, end: piece.end });
    });
  }

  arrange(steps) {
    const ofKind = (kind) => this.all.filter((track) => track.kind === kind);
    const streams = ofKind("stream").sort((a, b) => a.rank - b.rank || a.device - b.device);
    const hasRanks = hasSeveralRanks(streams);
    this.path = ofKind("path")[0];
    if (this.path) this.path.title = "Critical path";

    const devices = grouped(streams, (stream) => deviceName(stream, hasRanks));
    this.devices = [...devices].map(([title, own]) => {
      for (const stream of own) {
        stream.label = stream.number === null ? "stream" : `stream ${stream.number}`;
        stream.title = `${title}, ${stream.label}`;
        stream.busy = busyTime(stream);
      }
      own.sort((a, b) => b.busy - a.busy);
      return { title, streams: own, kept: devices.size > 2 ? 2 : 4, isFolded: true };
    });

    // A rank's main thread comes first, and threads that launch nothing come last.
    this.threads = ofKind("thread");
    for (const thread of this.threads)
      thread.isMain = thread.events.some((e) => e.name.kind === "step");
    this.threads.sort((a, b) => a.rank - b.rank || b.isMain - a.isMain || b.launches - a.launches);
    this.threads.sort((a, b) => isSilent(a) - isSilent(b));
    this.threads.forEach((thread, i) => {
      const name = thread.name?.startsWith("thread") ? capitalized(thread.name) : thread.name;
      const rank = hasRanks && thread.rank !== null ? `Rank ${thread.rank}, ` : "";
      thread.title = rank + (name || `Thread ${thread.number ?? ""}`);
      thread.isFolded = i > 0 && isSilent(thread);
    });
    this.hasFrames = this.names.some((name) => name.kind === "frame");
    this.showsFrames =
      this.hasFrames &&
      this.threads.every((t) => nestLanes(t.events, DEEP_STACK).length < DEEP_STACK);

    this.rank = streams[0]?.rank ?? null;
    this.steps = { kind: "steps", title: "Steps", events: [] };
    for (const step of steps.filter(({ rank }) => rank === this.rank)) {
      const batch = [step.phase, step.tokens !== null && plural(step.tokens, "token")];
      const title = [`Step ${step.step}`, ...batch].filter(Boolean).join(", ");
      const name = makeName("step", title, null, step.phase ?? "step");
      name.shade = step.step % 2 ? 1 : 0;
      // An engine's range only launches its step, which the GPU runs later.
      if (step.phase) makeEvent(this.steps, name, step.period_start_ns, step.period_ns);
      else makeEvent(this.steps, name, step.start_ns, step.duration_ns);
    }
  }

  deviceRows(device) {
    const canFold = device.streams.length > device.kept + 1;
    const shown =
      canFold && device.isFolded ? device.streams.slice(0, device.kept) : device.streams;
    const rest = device.streams.slice(shown.length);
    const folds = canFold ? device : null;
    const rows = [{ type: "heading", label: device.title, detail: device.streams[0].name, folds }];
    for (const stream of shown) {
      const lanes = packLanes(stream.events, MOST_STREAM_LANES);
      rows.push(
        ...lanes.map((lane, i) => ({ type: "stream", lane, label: i ? "" : stream.label })),
      );
    }
    if (rest.length > 0) {
      const events = rest.flatMap((stream) => stream.events).sort((a, b) => a.start - b.start);
      const label = `${rest.length} more streams`;
      rows.push({ type: "stream", lane: packLanes(events, 1)[0], label, folds });
    }
    return rows;
  }

  threadRows(thread) {
    for (const event of thread.events) event.lane = null;
    const isShown = (event) => this.showsFrames || event.name.kind !== "frame" || event.count > 1;
    const lanes = nestLanes(thread.events.filter(isShown), thread.isFolded ? 1 : MOST_THREAD_LANES);
    return [
      { type: "heading", label: thread.title, folds: thread, critical: thread.critical },
      lanes.map((lane) => ({ type: "thread", lane, label: "" })),
    ];
  }

  seriesRows() {
    return [...grouped(this.series, (series) => series.heading)].map(([label, members]) => [
      { type: "heading", label },
      members.map((series) => ({ type: "series", series, label: series.label })),
    ]);
  }

  // The rows from top to bottom, each with its `y` and `height`.
  layOut() {
    const single = (track, type) =>
      track?.events.length ? { type, lane: packLanes(track.events, 1)[0], label: track.title } : [];
    const rows = [
      single(this.steps, "steps"),
      single(this.path, "path"),
      this.devices.map((device) => this.deviceRows(device)),
      this.seriesRows(),
      this.threads.map((thread) => this.threadRows(thread)),
    ].flat(Infinity);
    let y = 4;
    for (const row of rows) {
      Object.assign(row, { y, height: HEIGHTS[row.type] });
      y += row.height;
    }
    return rows;
  }

  // Unfolds whatever hides an event.
  reveal(event) {
    event.track.isFolded = false;
    this.showsFrames ||= event.name.kind === "frame";
  }

  // The events whose name holds the text, in time order.
  search(text) {
    const wanted = text.toLowerCase();
    for (const name of this.names)
      name.matches = !!wanted && !!name.text?.toLowerCase().includes(wanted);
    const found = [this.work, this.host].flatMap((events) => events.filter((e) => e.name.matches));
    return found.sort((a, b) => a.start - b.start);
  }
}
