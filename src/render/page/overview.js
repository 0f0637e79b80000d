// A report's first screen: the verdict, the main figures, the findings and the time split.
"use strict";

const drawnRank = () =>
  sectionOf("timeline")
    .records("tracks")
    .find(({ rank }) => rank !== null)?.rank;
const ofDrawnRank = () => (isJob() && drawnRank() !== undefined ? ` of rank ${drawnRank()}` : "");

function median(values) {
  const sorted = values.toSorted((a, b) => a - b);
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}

const sumOf = (records, column) => total(records.map((record) => record[column] ?? 0));

function busyTiles() {
  const devices = timedDevices(widest("summary"));
  if (devices.length === 0) return [];
  const [span, busy] = [sumOf(devices, "span_ns"), sumOf(devices, "busy_ns")];
  const idle = showDuration(Math.round((span - busy) / devices.length));
  const longest = largest(devices.map((device) => device.span_ns));
  return [
    tile(
      "GPU busy",
      showPercent((100 * busy) / span),
      `idle for ${idle}${devices.length > 1 ? " a GPU" : ""}`,
    ),
    tile("Span", showDuration(longest), "first GPU work to last"),
  ];
}

function stepTile() {
  const { records, omitted } = sectionOf("steps").table("steps");
  if (records.length === 0) return null;
  const phases = sectionOf("layers").records("phases");
  if (phases.length > 0)
    return phases.map(({ phase, steps, period_ns, per_token_ns }) =>
      tile(
        `Median ${phase} step${ofDrawnRank()}`,
        showDuration(period_ns),
        per_token_ns === null
          ? `of ${plural(steps, "step")}`
          : `${showDuration(per_token_ns)} a token`,
      ),
    );
  const steady = records.filter((step) => !step.warm_up && !step.partial);
  const periods = (steady.length > 0 ? steady : records).map((step) => step.period_ns);
  const counted = plural(periods.length, records[0].inferred ? "inferred step" : "step");
  return tile(
    `Median step${ofDrawnRank()}`,
    showDuration(Math.round(median(periods))),
    `of ${omitted ? "the first " : ""}${counted}`,
  );
}

function kernelTiles() {
  const families = widest("families").records("families");
  if (families.length === 0) return [];
  const { rows, omitted } = widest("kernels").table("kernels");
  const most = `${showPercent(families[0].share_pct ?? 0)} in ${families[0].family}`;
  return [
    tile("Kernel time", showDuration(sumOf(families, "total_ns")), most),
    tile(
      "Launches",
      showCount(sumOf(families, "launches")),
      `of ${plural(rows.length + omitted, "kernel")}`,
    ),
  ];
}

function mfuTile() {
  const [device, ...others] = sectionOf("flops").records("devices");
  if (!device || device.mfu_pct === null || others.length > 0) return null;
  const basis = `for ${Math.round(device.covered_pct)}% of kernel time`;
  return tile(`Derived MFU${ofDrawnRank()}`, showPercent(device.mfu_pct), basis);
}

function memoryTile() {
  const peaks = sectionOf("memory")
    .records("pools")
    .map((pool) => pool.peak_bytes);
  return (
    peaks.length > 0 && tile(`Peak memory${ofDrawnRank()}`, showBytes(largest(peaks)), "allocated")
  );
}

// Where a finding's evidence is: its clearest instance, or else the part of the page that has it.
function showEvidenceOf(finding, timeline) {
  const isDrawn =
    finding.rank === null || timeline?.tracks.all.some((t) => t.rank === finding.rank);
  if (timeline && finding.from_ns !== null && isDrawn)
    return timeline.showEvidence(`Finding ${finding.position}`, finding.from_ns, finding.to_ns);
  const places = finding.kind === "missing_data" ? ["missing"] : ["ranks", "kernels"];
  [...places, "captures"]
    .map((id) => document.getElementById(id))
    .find(Boolean)
    ?.scrollIntoView();
}

function findingView(finding, timeline) {
  const saving =
    finding.saving_ns !== null &&
    make(
      "span.saving",
      make("strong", `−${showDuration(finding.saving_ns)}`),
      make("small", `${showPercent(finding.saving_pct)}, predicted`),
    );
  const title = make(
    "button.finding-title",
    { onclick: () => showEvidenceOf(finding, timeline) },
    make("span.position", finding.position),
    make(
      "span.grows",
      make("strong", capitalized(finding.headline)),
      make("small", "Show the evidence"),
    ),
    saving,
  );
  const remedy = facts([
    ["where", finding.place && make("code", finding.place)],
    ["fix", finding.fix && prose(finding.fix)],
    ["overlap", finding.overlap_words],
    ["more", make("code", finding.command)],
  ]);
  const folded = () => make("details", make("summary", "Where, and the fix"), remedy);
  return make(
    "li.finding",
    title,
    make("p", prose(finding.evidence ?? "")),
    finding.position === 1 ? remedy : folded(),
  );
}

function findingsCard(timeline) {
  const section = widest("findings");
  const findings = section.records("findings").map((finding) => findingView(finding, timeline));
  return make(
    "div.card",
    { id: "findings" },
    make("div.card-head", make("h3", "What to fix first")),
    findings.length > 0 ? make("ol", findings) : make("p.healthy", "No known fault was found."),
    notesOf(section),
  );
}

function splitCard(timeline) {
  const devices = timedDevices(widest("summary"));
  const steps = sectionOf("steps").records("steps");
  const spareRows =
    6 * widest("findings").records("findings").length - Math.min(steps.length, 8) - 3;
  const kernels = widest("kernels")
    .records("kernels")
    .slice(0, clamp(spareRows, 0, 10));
  const top = kernels.length > 2 && [
    make("div.card-head", make("h3", "Share of kernel time")),
    kernelBars(kernels),
  ];
  if (devices.length === 0) return top && make("div.card", top);
  return make(
    "div.card",
    { id: "split" },
    make("div.card-head", make("h3", "Where GPU time goes"), splitLegend()),
    deviceBars(devices),
    steps.length > 0 && [
      make("div.card-head", make("h3", `Each step's GPU work${ofDrawnRank()}`)),
      stepBars(steps, timeline && ((step) => timeline.showStep(step))),
    ],
    pathBar(sectionOf("timeline"), isJob() ? `Rank ${drawnRank()}` : "Whole run"),
    top,
  );
}

// Counters without a timeline give no finding, but say what bounds the costliest kernel.
function verdict() {
  const findings = widest("findings");
  const [explanation] = sectionOf("roofline").records("explanations");
  const [kernel] = sectionOf("roofline").records("kernels");
  const hasFix = findings.records("findings").some((finding) => finding.saving_ns !== null);
  const [{ verdict: sentence }] = findings.records("verdict");
  if (hasFix || !explanation || timedDevices(widest("summary")).length > 0) return sentence;
  return `${explanation.verdict}${kernel.launch === explanation.launch ? `: ${kernel.limiter}` : ""}.`;
}

function overview(timeline) {
  const summary = widest("summary");
  const devices = summary.records("devices");
  const models = [
    ...grouped(
      devices.filter((d) => d.name),
      (device) => device.name,
    ),
  ];
  const about = [
    ...models.map(([name, same]) => (same.length > 1 ? `${same.length} × ${name}` : name)),
    ...new Set(summary.records("recorded").map((capture) => capture.format)),
    sectionOf("scope").introduction[0],
  ];
  return [
    headline(about.filter(Boolean).join(" · "), verdict()),
    warningsView(...SECTIONS),
    make("div.tiles", busyTiles(), stepTile(), kernelTiles(), mfuTile(), memoryTile()),
    make("div.pair", findingsCard(timeline), splitCard(timeline)),
  ];
}
