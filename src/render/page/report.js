// The report on one run.
"use strict";

function makeTimeline(section, steps, options = {}) {
  if (section.table("windows").rows.length === 0) return null;
  return new Timeline(section, { steps: steps.records("steps"), ...options });
}

// Memory and telemetry, as tracks of the timeline.
function trackSeries() {
  const held = sectionOf("levels").series.filter((series) => series.label === "Allocated");
  const sampled = sectionOf("timeline_telemetry").series;
  for (const series of held) series.heading = `${series.group} memory`;
  for (const series of sampled) series.heading = `Telemetry of ${series.group}`;
  return [...held, ...sampled];
}

function kernelsView(timeline) {
  const [kernels, families] = [widest("kernels"), widest("families")];
  const expand = (kernel) => {
    const launch = timeline?.longestLaunch(kernel.short_name);
    const jump = make("button", { onclick: () => timeline.showLaunch(launch) }, "Show that launch");
    const origin =
      launch &&
      originBlock("Origin of its longest launch on the timeline", timeline.tracks.origins, launch);
    origin?.append(jump);
    return make("div.details", origin, kernelDetails(kernel));
  };
  const grid = tableView(kernels.table("kernels"), { expand, label: "by kernel", rows: 12 });
  return (
    grid && [
      grid,
      notesOf(kernels),
      tableView(families.table("families"), { label: "by family", rows: 5 }),
    ]
  );
}

function operatorsView() {
  const ops = widest("ops");
  const hasOperators = ops.records("ops").some((op) => op.name !== null);
  return hasOperators && [tableView(ops.table("ops"), { label: "by operator" }), notesOf(ops)];
}

function stepsView() {
  const steps = sectionOf("steps");
  const grid = tableView(steps.table("steps"), { label: "by step", rows: 8 });
  return grid && [grid, notesOf(steps)];
}

function flameView() {
  const stacks = sectionOf("stacks");
  const table = stacks.table("stacks");
  const hasDepth = table.records.some((node) => node.parent > 0);
  return hasDepth && [new Flame(table).element, notesOf(stacks)];
}

function rooflinePart() {
  const roofline = sectionOf("roofline");
  const kernels = roofline.table("kernels");
  if (kernels.rows.length === 0) return null;
  return [
    rooflineView(kernels.records),
    tableView(kernels, { rows: 6, label: kernels.title ?? "measured kernels" }),
    tableView(roofline.table("explanations"), { rows: 4 }),
    tableView(roofline.table("levels"), { rows: 6 }),
    notesOf(roofline),
  ];
}

// The lines in their files' order, under a heading wherever some are skipped.
function annotatedView(lines) {
  if (!lines.some((line) => line.code !== null)) return null;
  const rows = lines.flatMap((line, i) => {
    const follows = line.file === lines[i - 1]?.file && line.line === lines[i - 1].line + 1;
    const bar = make("i", { style: { width: percentWidth(line.share_pct ?? 0, 100) } });
    const share = line.share_pct > 0 && [showPercent(line.share_pct), make("span.meter", bar)];
    return [
      !follows && make("tr", make("th", { colspan: 5 }, line.file ?? "(no file)")),
      make(
        "tr",
        make("td.number.muted", String(line.line)),
        make("td.number", make("span.share", share)),
        make("td.code", line.code ?? ""),
        make("td", line.share_pct >= 1 && line.shown_stall),
        make("td", line.waste),
      ),
    ];
  });
  return make("div.grid.annotated", make("div.scrolls", make("table", make("tbody", rows))));
}

function sourceView() {
  const launches = sectionsNamed("source");
  if (launches.length === 0) return null;
  const body = make("div.stack");
  const show = (section) =>
    fill(
      body,
      section.introduction.map((sentence) => make("p", sentence)),
      tableView(section.table("listing"), { rows: 6, label: "costliest lines" }),
      tableView(section.table("instructions"), { label: "costliest instructions" }),
      annotatedView(section.records("annotated")),
      notesOf(section),
    );
  const picker = make(
    "select",
    { "aria-label": "Kernel", onchange: () => show(launches[picker.selectedIndex]) },
    launches.map((section) => make("option", section.subject)),
  );
  show(launches[0]);
  return [launches.length > 1 && make("div.toolbar", picker), body];
}

function memoryView() {
  const [levels, memory] = [sectionOf("levels"), sectionOf("memory")];
  if (levels.series.length === 0) return null;
  const panel = new SeriesPanel(levels, { height: 150, name: "Memory over time", overlays: true });
  const more = tableViews(memory, { except: ["pools", "levels", "holders"], rows: 5 });
  return [
    panel.element,
    ["pools", "holders"].map((name) => tableView(memory.table(name), { rows: 5 })),
    more.some(Boolean) &&
      make("details", make("summary", "Largest allocations, leaks and churn"), more),
    notesOf(memory, levels),
  ];
}

function ranksView() {
  const ranks = widest("ranks");
  const cells = ranks.table("steps");
  if (ranks.tables.length === 0) return null;
  const [first, ...more] = tableViews(ranks, { except: ["steps"], rows: 5 }).filter(Boolean);
  return [
    ranks.introduction.map((sentence) => make("p.lead", prose(sentence))),
    cells.rows.length > 0 && new HeatMap(cells).element,
    cells.omitted > 0 &&
      make("p.muted", `The map leaves out the last ${plural(cells.omitted, "cell")}.`),
    first,
    more.length > 0 && make("details", make("summary", "Steps, collectives and causes"), more),
    notesOf(ranks),
  ];
}

function plainView(section) {
  const views = tableViews(section).filter(Boolean);
  return views.length > 0 && [views, notesOf(section)];
}

function capturesView() {
  const summary = widest("summary");
  const { columns, rows, omitted } = summary.table("recorded");
  const isShown = ({ name, type }, i) =>
    name !== "holds" && rows.some((row) => row[i]) && type !== "list";
  const dataColumns = columns.map((column, i) => ({ ...column, shown: isShown(column, i) }));
  return [
    tableView(new Table({ name: "recorded", columns: dataColumns, rows, omitted }), {
      label: "what was read",
    }),
    timedDevices(summary).length > 0 && tableView(summary.table("devices"), { label: "by GPU" }),
    notesOf(sectionOf("scope")),
  ];
}

function showReport() {
  const timeline = makeTimeline(sectionOf("timeline"), sectionOf("steps"), {
    series: trackSeries(),
  });
  const telemetry = sectionsNamed("timeline_telemetry")[0] ?? sectionOf("telemetry");
  const sampled = sectionsNamed("pm").filter((section) => section.series.length > 0);
  const ofRank = ofDrawnRank() && `${capitalized(ofDrawnRank().trim())}. `;
  const ofJob = isJob() ? "Of all ranks. " : "";
  const part = (id, title, about, content, ...missing) => ({
    id,
    title,
    about,
    content,
    missing: missing.length > 0 && missing,
  });
  showPage(overview(timeline), [
    part("ranks", "Ranks", "Who waits for whom, step by step.", ranksView()),
    part(
      "timeline",
      "Timeline",
      isJob() ? `${ofRank}\`--rank N\` reports on another.` : null,
      timeline?.element,
      sectionOf("timeline"),
    ),
    part(
      "kernels",
      "Kernels",
      `${ofJob}A click on a kernel shows its origin and counters.`,
      kernelsView(timeline),
      widest("kernels"),
    ),
    part(
      "operators",
      "Operators",
      `${ofJob}Each kernel counts for the innermost operator that launched it.`,
      operatorsView(),
      widest("ops"),
    ),
    part(
      "flame",
      "Flame graph",
      `${ofRank}Kernel time by module. A click zooms in.`,
      flameView(),
      sectionOf("stacks"),
    ),
    part("steps", "Steps", ofRank, stepsView(), sectionOf("steps")),
    part("layers", "Layers", ofRank, layersView(sectionOf("layers"))),
    part(
      "roofline",
      "Roofline",
      `${ofRank}A point's size goes by its time.`,
      rooflinePart(),
      sectionOf("roofline"),
    ),
    part("source", "Source", "Where the warps of a kernel spend their time.", sourceView()),
    part("memory", "Memory", ofRank, memoryView(), sectionOf("memory")),
    part(
      "telemetry",
      "Telemetry",
      null,
      telemetry.series.length > 0 && [
        new SeriesPanel(telemetry, { name: "Telemetry", height: 44 }).element,
        notesOf(telemetry),
      ],
      telemetry,
    ),
    part(
      "pm",
      "PM sampling",
      "What each unit did during one launch.",
      sampled.length > 0 && pmView(sampled),
      sectionOf("pm"),
    ),
    part("stages", "Stages", null, plainView(sectionOf("stages"))),
    part("resources", "Resources", null, plainView(sectionOf("resources"))),
    part("captures", "Captures", null, capturesView()),
  ]);
}
