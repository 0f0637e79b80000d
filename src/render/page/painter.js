// Paints a timeline and its overview. It reads a Timeline's state, and changes none of it.
"use strict";

const GUTTER = 132;
const RULER = 24;
const SHADE_ALPHAS = [1, 0.84, 0.7];
const WHITE_ON = ["compute", "transfer", "product", "attention", "indexing"];
const BLACK_ON = ["communication", "reduction", "elementwise"];

class Painter {
  constructor(timeline, context, width, height) {
    Object.assign(this, { timeline, context, height, view: timeline.view, width: width - GUTTER });
    this.top = RULER - timeline.scroller.scrollTop;
  }

  x(time) {
    return this.view.fractionOf(time) * this.width;
  }

  box(colour, x, y, width, height, alpha = 1) {
    this.context.globalAlpha = alpha;
    this.context.fillStyle = theme.colour(colour);
    this.context.fillRect(x, y, width, height);
    this.context.globalAlpha = 1;
  }

  paint() {
    const { context, timeline, width, height } = this;
    const rows = timeline.rows.filter(
      (r) => this.top + r.y + r.height > RULER && this.top + r.y < height,
    );
    context.translate(GUTTER, 0);
    paintGrid(context, this.view, width, RULER, height);
    for (const row of rows) this.paintRow(row, this.top + row.y);
    this.paintBand(timeline.evidence, "critical");
    this.paintBand(timeline.picked, "compute");
    this.paintSelection();
    this.box("surface", -GUTTER, 0, GUTTER, height);
    for (const row of rows) this.paintRowLabel(row, this.top + row.y);
    this.box("surface", -GUTTER, 0, GUTTER + width, RULER);
    paintRuler(context, this.view, width, RULER);
    this.box("line", -GUTTER, RULER - 1, GUTTER + width, 1);
    this.paintBandLabel(timeline.picked ?? timeline.evidence);
  }

  paintRow(row, y) {
    if (row.lane) this.paintLane(row, y);
    if (row.critical) this.paintCritical(row.critical, y + row.height - 4, () => true);
    if (row.type === "stream")
      this.paintCritical(row.lane, y + row.height - 3, (e) => e.isCritical);
    if (!row.series) return;
    const area = { y: y + 2, width: this.width, height: row.height - 4, colour: "violet" };
    paintSeries(this.context, row.series, this.view, area);
  }

  paintRowLabel(row, y) {
    const { context } = this;
    const middle = y + row.height / 2;
    const isHeading = row.type === "heading";
    const x = 24 - GUTTER;
    if (isHeading) this.box("line", -GUTTER, y + 2, GUTTER + this.width, 1, 0.7);
    context.font = theme.font(isHeading ? 600 : 400);
    context.fillStyle = theme.colour(isHeading ? "text" : "muted");
    paintLabel(context, row.label, x, middle + isHeading, isHeading ? this.width : -x - 6);
    const end = x + context.measureText(row.label).width;
    context.font = theme.font();
    context.fillStyle = theme.colour("muted");
    if (row.detail) context.fillText(row.detail, end + 8, middle + 1);
    if (!isHeading || !row.folds) return;
    const corners = row.folds.isFolded
      ? [
          [-2, -4],
          [3, 0],
          [-2, 4],
        ]
      : [
          [-4, -2],
          [4, -2],
          [0, 3],
        ];
    context.beginPath();
    for (const [dx, dy] of corners) context.lineTo(13 - GUTTER + dx, middle + 1 + dy);
    context.fill();
  }

  // Events narrower than a pixel share a column, which is as solid as they fill it.
  paintLane({ lane, type, height: rowHeight }, y) {
    const height = rowHeight - (type === "thread" ? 1 : 4);
    const { events } = lane;
    const column = { x: -1, cover: 0, widest: -1, name: null };
    const runs = []; // of equal columns, since a rectangle for each would be slow
    const flush = () => {
      if (!column.name) return;
      const { x, name } = column;
      const least = type === "thread" ? 0.6 : 0.35;
      const cover = name.matches ? 1 : Math.min(Math.round(column.cover * 8) / 8, 1);
      const alpha = (least + (1 - least) * cover) * this.dimming(name);
      const last = runs.at(-1);
      if (last?.end === x && last.colour === name.colour && last.alpha === alpha) last.end++;
      else runs.push({ x, end: x + 1, colour: name.colour, alpha });
    };
    for (let i = lane.firstAfter(this.view.from); i < events.length; i++) {
      const event = events[i];
      if (event.start > this.view.to) break;
      const left = Math.max(this.x(event.start), 0);
      const width = Math.min(this.x(event.end), this.width) - left;
      const density = event.busy === null ? 1 : event.busy / (event.end - event.start || 1);
      if (width >= 1.5) {
        this.paintEvent(event, left, y, width, height, density);
      } else if (width >= 0) {
        if (Math.floor(left) !== column.x) {
          flush();
          Object.assign(column, { x: Math.floor(left), cover: 0, widest: -1 });
        }
        const weight = event.name.matches ? 2 : width;
        if (weight > column.widest) Object.assign(column, { widest: weight, name: event.name });
        column.cover += width * density;
      }
    }
    flush();
    for (const { x, end, colour, alpha } of runs) this.box(colour, x, y, end - x, height, alpha);
  }

  dimming(name) {
    return this.timeline.isSearching && !name.matches ? 0.2 : 1;
  }

  paintEvent(event, x, y, width, height, density) {
    const { context } = this;
    const { name } = event;
    const isMerged = event.count > 1;
    const solid = isMerged ? 0.3 + 0.6 * density : SHADE_ALPHAS[name.shade];
    const isPiece = event.track.kind === "path";
    const drawn = isPiece ? width + 0.5 : width > 3 ? width - 0.75 : width;
    this.box(name.colour, x, y, drawn, height, solid * this.dimming(name));
    if (isMerged && width > 6) {
      this.hatching ??= this.makeHatching();
      context.fillStyle = this.hatching;
      context.fillRect(x, y, drawn, height);
    }
    if (width < (isPiece ? 64 : 28)) return;
    const isOnDark = !isMerged && WHITE_ON.includes(name.colour);
    const ink = isOnDark ? "on-dark" : BLACK_ON.includes(name.colour) ? "on-light" : "text";
    context.fillStyle = theme.colour(this.dimming(name) < 1 ? "faint" : ink);
    paintLabel(context, eventTitle(event), x + 4, y + height / 2 + 0.5, width - 7);
  }

  makeHatching() {
    const tile = make("canvas", { width: 6, height: 6 }).getContext("2d");
    tile.strokeStyle = theme.colour("surface");
    tile.globalAlpha = 0.6;
    tile.stroke(new Path2D("M0 6L6 0M-1 1L1 -1M5 7L7 5"));
    return this.context.createPattern(tile.canvas, "repeat");
  }

  paintCritical(lane, y, isCritical) {
    let painted = -1;
    for (let i = lane.firstAfter(this.view.from); i < lane.events.length; i++) {
      const event = lane.events[i];
      if (event.start > this.view.to) break;
      const right = Math.min(this.x(event.end), this.width);
      if (right <= painted || !isCritical(event)) continue;
      const left = Math.max(this.x(event.start), 0);
      painted = Math.max(right, left + 1);
      this.box("critical", left, y, painted - left, 2);
    }
  }

  paintBand(band, colour) {
    if (!band) return;
    const [left, right] = [band.from, band.to].map((time) =>
      clamp(this.x(time), -2, this.width + 2),
    );
    this.box(colour, left, RULER, right - left, this.height, 0.07);
    for (const x of [left, right]) this.box(colour, Math.round(x), RULER, 1, this.height, 0.7);
  }

  paintBandLabel(band) {
    if (!band || band.to < this.view.from || band.from > this.view.to) return;
    const { context } = this;
    const text = [band.label, showDuration(Math.round(band.to - band.from))]
      .filter(Boolean)
      .join(" · ");
    context.font = theme.font(600);
    const width = context.measureText(text).width + 14;
    const middle = (Math.max(this.x(band.from), 0) + Math.min(this.x(band.to), this.width)) / 2;
    const left = clamp(middle - width / 2, 0, this.width - width);
    this.box("surface", left - 4, 0, width + 8, RULER - 1);
    this.box(band.label ? "critical" : "compute", left, 3, width, RULER - 7);
    context.fillStyle = theme.colour("on-dark");
    context.fillText(text, left + 7, RULER / 2);
  }

  // Null for an event that is folded away.
  placeOf(event) {
    const row = this.timeline.rowOfLane.get(event.lane);
    if (!row) return null;
    const [left, right] = [event.start, event.end].map((t) =>
      clamp(this.x(t), -1e4, this.width + 1e4),
    );
    const height = row.height - (row.type === "thread" ? 1 : 4);
    return { left, right: Math.max(right, left + 2), y: this.top + row.y, height };
  }

  // An outline, and a curve from each launch call to its work.
  paintSelection() {
    const { context } = this;
    const { selected, hovered } = this.timeline;
    const launched = selected?.call ? [selected] : (selected?.launched?.slice(0, 50) ?? []);
    context.strokeStyle = theme.colour("text");
    for (const event of new Set([hovered, selected, selected?.call, ...launched])) {
      const place = event && this.placeOf(event);
      context.lineWidth = event === selected ? 2 : 1;
      if (place) context.strokeRect(place.left, place.y, place.right - place.left, place.height);
    }
    context.lineWidth = 1.25;
    for (const work of launched) {
      const [from, to] = [this.placeOf(work.call), this.placeOf(work)];
      if (!from || !to) continue;
      const [x, y] = [to.left, to.y + to.height];
      const bend = (from.y + y) / 2;
      const curve = `M${from.left} ${from.y}C${from.left} ${bend} ${x} ${bend} ${x} ${y}`;
      context.stroke(new Path2D(`${curve}m-3.5 6l3.5 -6l3.5 6`));
    }
  }
}

// The share of each column of pixels that GPU work of each kind fills, over the whole capture.
function activityColumns(tracks, whole, width) {
  const kinds = ["compute", "communication", "transfer"];
  const columns = Object.fromEntries(kinds.map((kind) => [kind, new Float32Array(width)]));
  for (const event of tracks.work) {
    const [left, right] = [
      whole.fractionOf(event.start) * width,
      whole.fractionOf(event.end) * width,
    ];
    const density = event.busy === null ? 1 : event.busy / (event.end - event.start || 1);
    const filled = columns[event.name.kind];
    for (let x = Math.floor(left); x < right; x++)
      filled[x] += ((Math.min(right, x + 1) - Math.max(left, x)) * density) / tracks.devices.length;
  }
  return columns;
}

function paintOverview(timeline, context, fullWidth, height) {
  const painter = new Painter(timeline, context, fullWidth, height);
  const { tracks, whole, view } = timeline;
  const width = Math.max(painter.width, 1);
  const x = (time) => whole.fractionOf(time) * width;
  if (timeline.activity?.compute.length !== width)
    timeline.activity = activityColumns(tracks, whole, width);
  context.fillStyle = theme.colour("muted");
  context.fillText("GPU activity", 24, height / 2 - 7);
  context.fillText(`all ${showDuration(whole.length)}`, 24, height / 2 + 7);
  context.translate(GUTTER, 0);
  painter.box("sunken", 0, 0, width, height);
  for (let column = 0; column < width; column++) {
    const isInView = column + 1 >= x(view.from) && column <= x(view.to);
    let filled = 0;
    for (const [kind, shares] of Object.entries(timeline.activity)) {
      const share = Math.min(shares[column], 1 - filled);
      const size = share > 0 ? Math.max(share * (height - 8), 1) : 0;
      if (size)
        painter.box(
          kind,
          column,
          height - filled * (height - 8) - size,
          1,
          size,
          isInView ? 0.9 : 0.35,
        );
      filled += share;
    }
  }
  for (const { from_ns, to_ns } of timeline.detailedWindows)
    painter.box("text", x(from_ns), 0, Math.max(x(to_ns) - x(from_ns), 2), 3);
  context.strokeStyle = theme.colour("text");
  context.strokeRect(
    x(view.from) + 0.5,
    0.5,
    Math.max(x(view.to) - x(view.from) - 1, 2),
    height - 1,
  );
}
