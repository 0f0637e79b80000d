// The timeline: its controls, and what the pointer and the keyboard do on it.
"use strict";

const TIMELINE_KEYS = [
  ["Drag", "pan"],
  ["Ctrl + wheel", "zoom"],
  ["Shift + drag", "measure and zoom"],
  ["W S A D", "zoom and pan"],
  ["Arrows", "select"],
  ["F", "fit"],
  ["C", "fold"],
  ["0", "all"],
];

const LEGEND_WORDS = {
  compute: "kernel",
  communication: "communication",
  transfer: "copy",
  region: "region",
  module: "module",
  frame: "Python",
  operator: "operator",
  call: "API call",
  wait: "waiting call",
};

function windowName({ purpose, number }) {
  const names = {
    typical: `the typical step (${number})`,
    slowest: `the slowest step (${number})`,
    finding: `the evidence of finding ${number}`,
    sample: "a stretch from the middle",
  };
  return names[purpose];
}

// What is summarised, in words; null if nothing is.
function summaryNotice([whole, ...windows]) {
  if (whole.resolution_ns === 0) return null;
  const list = (words) => new Intl.ListFormat("en").format(words);
  const full = windows.filter((window) => window.resolution_ns === 0).map(windowName);
  const finer = windows
    .filter((window) => window.resolution_ns > 0 && window.resolution_ns < whole.resolution_ns)
    .map((window) => `${windowName(window)} down to ${showDuration(window.resolution_ns)}`);
  return [
    `This capture is summarised: events shorter than ${showDuration(whole.resolution_ns)} are merged into hatched blocks.`,
    full.length > 0 && `Shown in full: ${list(full)}.`,
    finer.length > 0 && `Shown in more detail: ${list(finer)}.`,
    "The tables count everything. `--step N`, or `--from` and `--to`, give any other part in full.",
  ]
    .filter(Boolean)
    .join(" ");
}

class Timeline {
  constructor(
    section,
    { steps = [], series = [], tallest = clamp(Math.round(innerHeight * 0.6), 320, 720) },
  ) {
    this.tracks = new Tracks(section, steps, series);
    const [all, ...windows] = this.tracks.windows;
    const step = windows.find(({ purpose }) => purpose === "typical") ?? all;
    const slack = (step.to_ns - step.from_ns) / 50;
    this.whole = new View(all.from_ns - slack, all.to_ns + slack);
    this.view = new View(all.from_ns - slack, all.to_ns + slack);
    this.detailedWindows = windows.filter((window) => window.resolution_ns < all.resolution_ns);
    Object.assign(this, {
      tallest,
      selected: null,
      hovered: null,
      evidence: null,
      picked: null,
      found: [],
    });

    this.surface = new Surface((...area) => new Painter(this, ...area).paint(), {
      tabindex: 0,
      role: "application",
      "aria-label": "Timeline. Arrows select events; W and S zoom; A and D pan.",
    });
    this.overview = new Surface((...area) => paintOverview(this, ...area), { "aria-hidden": true });
    this.spacer = make("div");
    this.scroller = make(
      "div.lanes",
      { onscroll: () => this.surface.redraw() },
      this.surface.element,
      this.spacer,
    );
    this.details = make("div.details", { "aria-live": "polite" });
    this.extent = make("output.extent.muted");
    const notice = summaryNotice(this.tracks.windows);
    this.element = make(
      "div.timeline",
      notice && make("p.notice", prose(notice)),
      this.toolbar(windows),
      make("div.overview", this.overview.element),
      this.scroller,
      make("div.timeline-foot", this.legend(), this.keyHelp()),
      this.details,
      notesOf(section),
    );
    this.listen();
    this.layOut();
    this.showOpening(windows);
  }

  showOpening(windows) {
    const opening = windows.find(({ purpose }) => purpose === "typical" || purpose === "sample");
    const { work } = this.tracks;
    const first = work.reduce((start, event) => Math.min(start, event.start), Infinity);
    if (opening) this.view.show(opening.from_ns, opening.to_ns, 0.02);
    else if (work.length > 0) this.view.show(first, largest(work.map((event) => event.end)), 0.02);
    else this.view.showAll();
  }

  toolbar(windows) {
    const words = { typical: "Typical step", slowest: "Slowest step", sample: "Detailed stretch" };
    const jump = ({ purpose, from_ns, to_ns }) =>
      words[purpose] &&
      make("button", { onclick: () => this.view.show(from_ns, to_ns, 0.02) }, words[purpose]);
    this.searchBox = make("input.search", {
      type: "search",
      placeholder: "Search events",
      "aria-label": "Search events. Enter goes to the next.",
      oninput: () => this.search(this.searchBox.value),
    });
    onKeys(this.searchBox, { Enter: (event) => this.goToMatch(event.shiftKey ? -1 : 1) });
    this.matchCount = make("output.matches.muted");
    this.framesBox = make("input", {
      type: "checkbox",
      onchange: () => {
        this.tracks.showsFrames = this.framesBox.checked;
        this.layOut();
      },
    });
    return make(
      "div.toolbar",
      make(
        "span.buttons",
        make("button", { onclick: () => this.view.showAll() }, "All"),
        windows.map(jump),
      ),
      zoomButtons(this.view),
      this.extent,
      make("span.grows"),
      this.tracks.hasFrames && make("label", this.framesBox, "Python frames"),
      this.matchCount,
      this.searchBox,
    );
  }

  legend() {
    const kinds = new Set(this.tracks.names.map((name) => name.kind));
    const kernels = this.tracks.names.filter((name) => name.kind === "compute");
    const entries = [
      ...familyEntries(kernels.map((name) => name.colour)),
      ...Object.entries(LEGEND_WORDS).filter(([kind]) => kind !== "compute" && kinds.has(kind)),
    ];
    return legend(this.tracks.path ? [...entries, ["critical", "on the critical path"]] : entries);
  }

  keyHelp() {
    return make(
      "div.keys",
      TIMELINE_KEYS.map(([key, does]) => make("span", make("kbd", key), does)),
    );
  }

  layOut() {
    this.rows = this.tracks.layOut();
    this.rowOfLane = new Map(this.rows.map((row) => [row.lane, row]));
    const needed = RULER + this.rows.at(-1).y + this.rows.at(-1).height + 8;
    const height = Math.min(needed, this.tallest);
    this.scroller.style.height = this.surface.element.style.height = `${height}px`;
    this.spacer.style.height = `${needed - height}px`;
    this.framesBox.checked = this.tracks.showsFrames;
    this.surface.redraw();
  }

  fractionAt(pointer, surface = this.surface) {
    return (surface.place(pointer).x - GUTTER) / (surface.element.clientWidth - GUTTER);
  }

  listen() {
    const { view } = this;
    const canvas = this.surface.element;
    view.listeners.push(() => {
      this.extent.textContent = `${showDuration(Math.round(view.length))} from ${showMoment(Math.max(view.from, 0))}`;
      this.surface.redraw();
      this.overview.redraw();
    });
    navigate(canvas, view, {
      fractionAt: (pointer) => this.fractionAt(pointer),
      anchor: () => this.anchor(),
      picks: (pointer) => pointer.shiftKey || this.surface.place(pointer).y < RULER,
      onPick: (times) => {
        this.picked = times && { from: times[0], to: times[1] };
        this.surface.redraw();
      },
      onClick: (pointer) => this.click(pointer),
    });
    canvas.addEventListener("pointermove", (pointer) => pointer.buttons || this.hover(pointer));
    canvas.addEventListener("pointerleave", () => this.hover(null));
    canvas.addEventListener("dblclick", () => this.fit());
    onKeys(canvas, {
      ArrowLeft: () => this.moveAlong(-1),
      ArrowRight: () => this.moveAlong(1),
      ArrowUp: () => this.moveAcross(-1),
      ArrowDown: () => this.moveAcross(1),
      f: () => this.fit(),
      c: () => this.foldSelected(),
      "/": () => this.searchBox.focus(),
      Escape: () => this.clear(),
    });
    const centre = (pointer) => {
      const time = this.whole.timeAt(this.fractionAt(pointer, this.overview));
      if (pointer.buttons === 1) view.show(time - view.length / 2, time + view.length / 2);
    };
    for (const name of ["pointerdown", "pointermove"])
      this.overview.element.addEventListener(name, centre);
  }

  // Keys zoom around the pointer, or else around the selection.
  anchor() {
    const selected =
      this.selected && this.view.fractionOf((this.selected.start + this.selected.end) / 2);
    return [this.pointerFraction, selected].find((at) => at > 0 && at < 1) ?? 0.5;
  }

  hit(pointer) {
    const { x, y } = this.surface.place(pointer);
    const depth = y - RULER + this.scroller.scrollTop;
    const row = y < RULER ? null : this.rows.find((r) => depth >= r.y && depth < r.y + r.height);
    if (!row || x < GUTTER) return { row };
    const time = this.view.timeAt(this.fractionAt(pointer));
    const slack = (3 * this.view.length) / this.surface.element.clientWidth;
    const near = row.lane?.nearest(time);
    return {
      row,
      time,
      event: near && time >= near.start - slack && time <= near.end + slack ? near : null,
    };
  }

  hover(pointer) {
    const { row, time, event = null } = pointer ? this.hit(pointer) : {};
    const show = (...words) => tooltip.show(pointer.clientX, pointer.clientY, ...words);
    this.pointerFraction = pointer && this.fractionAt(pointer);
    if (event) {
      const op = this.tracks.origins.records[event.origin]?.op;
      const lines = [...eventFacts(event), op && ["operator", op]].map((pair) => pair?.join(": "));
      show(eventTitle(event), eventKind(event), lines);
    } else if (row?.series && time !== undefined) {
      show(
        `${row.series.label}: ${showAmount(row.series.valueAt(time), row.series.unit)}`,
        showMoment(time),
      );
    } else {
      tooltip.hide();
    }
    this.surface.element.style.cursor = event || row?.folds ? "pointer" : "";
    if (event !== this.hovered) this.surface.redraw();
    this.hovered = event;
  }

  click(pointer) {
    const { row, event } = this.hit(pointer);
    if (event) this.select(event);
    else if (row?.folds) this.fold(row.folds);
    else this.clear();
  }

  fold(folder) {
    folder.isFolded = !folder.isFolded;
    this.layOut();
  }

  foldSelected() {
    const above = this.rows.slice(
      0,
      this.rows.indexOf(this.rowOfLane.get(this.selected?.lane)) + 1,
    );
    const folder = above.findLast((row) => row.type === "heading")?.folds;
    if (folder) this.fold(folder);
  }

  clear() {
    this.selected = this.evidence = null;
    fill(this.details);
    this.surface.redraw();
  }

  select(event) {
    this.selected = event;
    fill(
      this.details,
      eventDetails(event, this.tracks.origins, (other) => this.goTo(other)),
    );
    this.surface.redraw();
  }

  // Selects an event, and brings it into view at the same scale.
  goTo(event) {
    const { view, scroller } = this;
    if (!this.rowOfLane.has(event.lane)) {
      this.tracks.reveal(event);
      this.layOut();
    }
    const row = this.rowOfLane.get(event.lane);
    if (row) {
      const lowest = row.y + row.height + RULER - this.surface.element.clientHeight;
      scroller.scrollTop = clamp(scroller.scrollTop, lowest, row.y);
    }
    if (event.end < view.from || event.start > view.to)
      view.show(event.start - view.length / 2, event.start + view.length / 2);
    this.select(event);
  }

  fit() {
    if (this.selected) this.view.show(this.selected.start, this.selected.end, 0.15);
  }

  moveAlong(direction) {
    const events = this.selected?.lane?.events;
    const next = events?.[events.indexOf(this.selected) + direction];
    if (!events) this.moveAcross(0);
    else if (next) this.goTo(next);
  }

  moveAcross(direction) {
    const lanes = this.rows.filter((row) => row.lane);
    const at = lanes.findIndex((row) => row.lane === this.selected?.lane);
    const row =
      at < 0 ? (lanes.find(({ type }) => type === "stream") ?? lanes[0]) : lanes[at + direction];
    const middle = at < 0 ? this.view.timeAt(0.5) : (this.selected.start + this.selected.end) / 2;
    if (row) this.goTo(row.lane.nearest(clamp(middle, this.view.from, this.view.to)));
  }

  search(text) {
    this.isSearching = text.trim() !== "";
    this.found = this.tracks.search(text.trim());
    const where = this.tracks.windows[0].resolution_ns > 0 ? " outside summaries" : "";
    this.matchCount.textContent = this.isSearching
      ? plural(this.found.length, "event") + where
      : "";
    this.surface.redraw();
  }

  goToMatch(direction) {
    const { found } = this;
    if (found.length === 0) return;
    const at = found.indexOf(this.selected);
    const inView = Math.max(
      found.findIndex((event) => event.end > this.view.from),
      0,
    );
    const next = at < 0 ? inView : (at + direction + found.length) % found.length;
    this.goTo(found[next]);
    this.matchCount.textContent = `${showCount(next + 1)} of ${showCount(found.length)}`;
  }

  // For other parts of the page: each brings the timeline onto the screen.
  focus() {
    (this.element.closest("section") ?? this.element).scrollIntoView();
    this.surface.element.focus({ preventScroll: true });
  }

  showEvidence(label, from, to) {
    this.clear();
    this.evidence = { label, from, to };
    this.view.show(from, to, 0.6);
    const same = this.tracks.work.find((event) => event.start === from && event.end === to);
    if (same) this.goTo(same);
    this.focus();
  }

  showStep({ start_ns, duration_ns }) {
    this.view.show(start_ns, start_ns + duration_ns, 0.02);
    this.focus();
  }

  // The longest launch of a kernel among those that are drawn singly.
  longestLaunch(name) {
    const longer = (a, b) => (a && a.end - a.start >= b.end - b.start ? a : b);
    return this.tracks.work.filter((event) => event.name.text === name).reduce(longer, null);
  }

  showLaunch(event) {
    this.view.show(event.start, event.end, 4);
    this.goTo(event);
    this.focus();
  }
}
