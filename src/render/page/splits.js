// How time splits, as bars: of each device, of each step, and of the critical path.
"use strict";

const SPLIT_PARTS = [
  { kind: "compute", words: "compute", column: "compute_ns" },
  { kind: "communication", words: "exposed communication", column: "exposed_comm_ns" },
  { kind: "transfer", words: "exposed transfer", column: "exposed_transfer_ns" },
  { kind: "idle", words: "idle", column: "idle_ns" },
];

// The kind of event that a part of the critical path is drawn like.
const PATH_KINDS = {
  host: "host",
  launch_latency: "latency",
  kernels: "compute",
  copies: "transfer",
  communication: "communication",
  sync_latency: "latency",
  unexplained: "idle",
};

// Families that share a colour. The rest are drawn as plain compute.
const FAMILY_COLOURS = [
  { colour: "product", words: "GEMM, convolution", families: ["GEMM", "convolution"] },
  { colour: "attention", words: "attention", families: ["attention"] },
  {
    colour: "reduction",
    words: "norm, reduction",
    families: ["normalization", "reduction", "softmax", "pooling", "loss"],
  },
  { colour: "elementwise", words: "elementwise", families: ["elementwise", "optimizer", "random"] },
  {
    colour: "indexing",
    words: "indexing, copy",
    families: ["indexing", "embedding", "copy", "sort and scan"],
  },
  { colour: "communication", words: "communication", families: ["communication"] },
  { colour: "transfer", words: "transfer", families: ["transfer"] },
];

const familyColour = (family) =>
  FAMILY_COLOURS.find(({ families }) => families.includes(family))?.colour ?? "compute";

// Entries for a legend, of the colours that are in use.
function familyEntries(colours) {
  const all = [...FAMILY_COLOURS, { colour: "compute", words: "other kernel" }];
  return all.filter(({ colour }) => colours.includes(colour)).map((e) => [e.colour, e.words]);
}

const MOST_RANKS_BY_STEP = 2;
const MOST_BARS_AS_ROWS = 8;

const splitOf = (record) =>
  SPLIT_PARTS.map((part) => ({ ...part, time: record[part.column] ?? 0 }));
const splitLegend = () => legend(SPLIT_PARTS.map(({ kind, words }) => [kind, words]));
const timeOf = (parts) => total(parts.map((part) => part.time));

function partLines(parts) {
  const share = (time) => showPercent((100 * time) / timeOf(parts));
  const line = ({ kind, words, time }) => [
    swatch(kind),
    `${words}: ${showDuration(time)} (${share(time)})`,
  ];
  return parts.filter((part) => part.time > 0).map((part) => make("span", line(part)));
}

// `longest` is the time that fills the row.
function splitRow({ label, value, parts, longest = timeOf(parts), title = label, onclick }) {
  const segment = ({ kind, time }) => {
    const share = time / longest >= 0.12 && `${Math.round((100 * time) / timeOf(parts))}%`;
    return make(`span.is-${kind}`, { style: { width: percentWidth(time, longest) } }, share);
  };
  const row = make(
    onclick ? "button.split" : "div.split",
    onclick ? { onclick } : { tabindex: 0 },
    make("span.split-label", label),
    make("span.split-bar", parts.filter((part) => part.time > 0).map(segment)),
    make("span.split-value", value),
  );
  return tooltip.attach(row, () => [title, partLines(parts)]);
}

function deviceName({ rank, device }, hasRanks) {
  const gpu = device === null ? "GPU" : `GPU ${device}`;
  return hasRanks ? `Rank ${rank}, ${gpu}` : gpu;
}

const timedDevices = (summary) => summary.records("devices").filter((device) => device.span_ns);
const hasSeveralRanks = (records) => new Set(records.map((record) => record.rank)).size > 1;

function deviceBars(devices, longest = largest(devices.map((device) => device.span_ns))) {
  const hasRanks = hasSeveralRanks(devices);
  return splitBars(
    devices.map((device) => ({
      label: deviceName(device, hasRanks),
      title: [deviceName(device, hasRanks), device.name].filter(Boolean).join(" · "),
      value: showDuration(device.span_ns),
      parts: splitOf(device),
    })),
    longest,
  );
}

// Bars show the GPU's span, which can differ from the step's period.
function stepBars(steps, onPick, longest = largest(steps.map((step) => step.span_ns))) {
  const ranks = [...grouped(steps, (step) => step.rank).values()];
  const bar = (step) => {
    const label = `${ranks.length > 1 ? `Rank ${step.rank}, step` : "Step"} ${step.step}`;
    const period = `${label}: ${showDuration(step.period_ns)}`;
    return {
      label,
      title: [period, step.phase, step.mark].filter(Boolean).join(", "),
      value: showDuration(step.span_ns),
      parts: splitOf(step),
      onclick: onPick && (() => onPick(step)),
    };
  };
  return [
    ranks.slice(0, MOST_RANKS_BY_STEP).map((own) => splitBars(own.map(bar), longest)),
    ranks.length > MOST_RANKS_BY_STEP && make("p.muted", "The table of steps has the other ranks."),
  ];
}

function kernelBars(kernels) {
  const bar = ({ short_name, family, total_ns, share_pct, launches }) => {
    const kind = familyColour(family);
    const style = { width: percentWidth(total_ns, kernels[0].total_ns) };
    const row = make(
      "div.split.named",
      make("span.split-label", short_name),
      make("span.split-bar", make(`span.is-${kind}`, { style })),
      make("span.split-value", showPercent(share_pct ?? 0)),
    );
    return tooltip.attach(row, () => [
      short_name,
      `${family}: ${showDuration(total_ns)}, ${showLaunches(launches)}`,
    ]);
  };
  return make("div", kernels.map(bar));
}

// One repeat of the costliest block, with each kernel as wide as its share.
function layersView(section) {
  const kernels = section.records("kernels").filter((kernel) => kernel.total_ns > 0);
  if (kernels.length === 0) return null;
  const [{ repeats, repeat_ns }] = section.records("blocks");
  const piece = ({ short_name, op, family, median_ns, share_pct, efficiency_pct, upper_bound }) => {
    const style = { width: `${share_pct}%`, boxShadow: "inset -1px 0 var(--surface)" };
    const words = share_pct >= 6 && `${Math.round(share_pct)}%`;
    return tooltip.attach(make(`span.is-${familyColour(family)}`, { style }, words), () => [
      short_name,
      op,
      `${showDuration(median_ns)}, ${showPercent(share_pct)} of the block`,
      efficiency_pct !== null &&
        `${upper_bound ? "at most " : ""}${showPercent(efficiency_pct)} of the peak`,
    ]);
  };
  const colours = kernels.map(({ family }) => familyColour(family));
  return [
    make("div.card-head", make("h3", "One repeat, in order"), legend(familyEntries(colours))),
    make(
      "div.split",
      make("span.split-label", `${showCount(repeats)} ×`),
      make("span.split-bar", kernels.map(piece)),
      make("span.split-value", showDuration(repeat_ns)),
    ),
    ["kernels", "blocks", "phases"].map((name) =>
      tableView(section.table(name), { rows: name === "kernels" ? 40 : 4 }),
    ),
    notesOf(section),
  ];
}

// Rows while they are few, and else columns.
function splitBars(bars, longest) {
  if (bars.length <= MOST_BARS_AS_ROWS)
    return make(
      "div.splits",
      bars.map((bar) => splitRow({ ...bar, longest })),
    );
  const columns = bars.map(({ title, value, parts, onclick }, i) => {
    const segments = parts.map(({ kind, time }) =>
      make(`span.is-${kind}`, { style: { height: percentWidth(time, longest) } }),
    );
    const attributes = { tabindex: i ? -1 : 0, "aria-label": title, onclick: () => onclick?.() };
    const describe = () => [title, `GPU span: ${value}`, partLines(parts)];
    return tooltip.attach(make("button", attributes, segments), describe);
  });
  const chart = make(bars.length > 100 ? "div.columns.dense" : "div.columns", columns);
  onKeys(chart, {
    ArrowLeft: (event) => event.target.previousElementSibling?.focus(),
    ArrowRight: (event) => event.target.nextElementSibling?.focus(),
  });
  const ends = [bars[0].label, `full height: ${showDuration(longest)}`, bars.at(-1).label];
  return make(
    "div",
    chart,
    make(
      "div.ends",
      ends.map((words) => make("span", words)),
    ),
  );
}

function pathBar(timeline, label) {
  const parts = timeline
    .records("parts")
    .filter((part) => part.time_ns > 0)
    .map(({ part, words, time_ns }) => ({ kind: PATH_KINDS[part], words, time: time_ns }));
  if (parts.length === 0) return null;
  const named = parts.filter((part) => part.time >= timeOf(parts) / 200);
  return [
    make("div.card-head", make("h3", "Critical path"), legend(named.map((p) => [p.kind, p.words]))),
    splitRow({ label, value: showDuration(timeOf(parts)), parts }),
  ];
}
