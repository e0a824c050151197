// The frame of a chart over time: both axes, the phases of scenarios, the marks of changes, and the gaps.
//
// Positions across are percentages and positions down are pixels, so the text keeps its size at any width.

import { byId, h } from "./dom.js";
import { clock } from "./format.js";
import { gaps } from "./history.js";
import { allMarks, describe, isMajor, phases } from "./marks.js";

const TICK_SECONDS = [10, 30, 60, 120, 300, 600, 900, 1800, 3600];
const TICK_PX = 90;
const LETTER_PX = 6.3;
const LANE_PX = 15;
// The phases take one more lane.
const LABEL_LANES = 2;
const MAX_MARKS = 150;

// `plot` is given the functions that place a time and a value. `ticks` are values with their labels, lowest first.
export function chart({ id, label, period, ticks, height, hasLabels, plot }) {
  const width = byId(id)?.clientWidth || 600;
  const top = hasLabels ? (LABEL_LANES + 1) * LANE_PX + 6 : 8;
  const bottom = top + height;
  const share = (time) => Math.min(1, Math.max(0, (time - period.start) / (period.end - period.start)));
  const low = ticks[0][0];
  const high = ticks.at(-1)[0];
  const scale = {
    share,
    x: (time) => `${(share(time) * 100).toFixed(2)}%`,
    width: (start, end) => `${((share(end) - share(start)) * 100).toFixed(2)}%`,
    y: (value) => +(bottom - ((value - low) / (high - low)) * height).toFixed(1),
    top,
    bottom,
    pixels: width,
  };
  const isInPeriod = ({ end }) => end > period.start;
  const marks = allMarks();
  const shownMarks = marks.filter(
    ({ at, action }) => at > period.start && !/^scenario\.(phase|start|end)$/.test(action),
  );
  return h(
    "div",
    { class: "chart" },
    h(
      "svg",
      { id, height: bottom + 18, role: "img", "aria-label": label },
      phases(marks)
        .filter(isInPeriod)
        .map((phase, index) => band(phase, index, scale, hasLabels)),
      gaps()
        .filter(isInPeriod)
        .map((gap) => hole(gap, scale)),
      ticks.map(([value, text]) => valueTick(scale.y(value), text)),
      timeTicks(period, scale),
      h("g", {}, plot(scale)),
      drawMarks(shownMarks, scale, hasLabels),
    ),
  );
}

// A round value that is not below `value`.
export function ceiling(value) {
  const power = 10 ** Math.floor(Math.log10(value));
  return +(power * [1, 2, 4, 6, 8, 10].find((factor) => factor * power >= value)).toPrecision(3);
}

function valueTick(y, text) {
  return [
    h("line", { class: "grid", x1: 0, x2: "100%", y1: y, y2: y }),
    h("text", { x: -5, y: y + 4, class: "end" }, text),
  ];
}

function timeTicks({ start, end }, scale) {
  const isRoomy = (seconds) => ((seconds * 1000) / (end - start)) * scale.pixels >= TICK_PX;
  const step = (TICK_SECONDS.find(isRoomy) ?? 3600) * 1000;
  const ticks = [];
  for (let time = Math.ceil(start / step) * step; time <= end; time += step) {
    const x = scale.x(time);
    const isAtEdge = (1 - scale.share(time)) * scale.pixels < 24;
    ticks.push(
      h("line", { key: time, class: "grid", x1: x, x2: x, y1: scale.bottom, y2: scale.bottom + 4 }),
      h("text", { key: time, x, y: scale.bottom + 15, class: isAtEdge ? "end" : "middle" }, clock(time)),
    );
  }
  return ticks;
}

// As much of a text as fits between two times.
function fitted(text, { start, end }, scale) {
  const letters = Math.floor(((scale.share(end) - scale.share(start)) * scale.pixels - 4) / LETTER_PX);
  if (text.length <= letters) return text;
  return letters > 2 ? `${text.slice(0, letters - 1)}…` : "";
}

function band(phase, index, scale, hasLabel) {
  const top = scale.top - (hasLabel ? LANE_PX : 0);
  const x = scale.x(phase.start);
  return h(
    "g",
    { class: index % 2 ? "phase odd" : "phase" },
    h("title", {}, `${phase.title}, from ${clock(phase.start)}`),
    h("rect", { x, width: scale.width(phase.start, phase.end), y: top, height: scale.bottom - top }),
    hasLabel && h("text", { x, dx: 3, y: scale.top - 4 }, fitted(phase.name, phase, scale)),
  );
}

function hole(gap, scale) {
  const x = scale.x(gap.start);
  return h(
    "g",
    { class: "gap" },
    h("title", {}, `No data: the server did not answer from ${clock(gap.start)} to ${clock(gap.end)}`),
    h("rect", { x, width: scale.width(gap.start, gap.end), y: scale.top, height: scale.bottom - scale.top }),
    h("text", { x, dx: 3, y: scale.top + 12 }, fitted("no data", gap, scale)),
  );
}

// The marks that matter most, and then the newest, get their labels first. A label that would overlap is left out.
function drawMarks(marks, scale, hasLabels) {
  const lanes = Array.from({ length: hasLabels ? LABEL_LANES : 0 }, () => []);
  const ranked = marks.toSorted((a, b) => isMajor(b) - isMajor(a) || b.at - a.at);
  const drawn = ranked.slice(0, MAX_MARKS).map((mark) => {
    const whole = describe(mark);
    const text = whole.length > 34 ? `…${whole.slice(-33)}` : whole;
    const at = scale.share(mark.at) * scale.pixels;
    const length = text.length * LETTER_PX + 6;
    const endsAtMark = at + length > scale.pixels;
    const [from, to] = endsAtMark ? [at - length, at] : [at, at + length];
    const lane = lanes.findIndex((taken) => taken.every(([start, end]) => to < start || from > end));
    lanes[lane]?.push([from, to]);
    const x = scale.x(mark.at);
    const top = lane < 0 ? scale.top : lane * LANE_PX + 2;
    return h(
      "g",
      { key: `${mark.time} ${mark.id}`, class: isMajor(mark) ? "mark major" : "mark" },
      h("title", {}, `${clock(mark.at)}: ${whole}`),
      h("line", { x1: x, x2: x, y1: top, y2: scale.bottom }),
      lane >= 0 && h("text", { x, dx: endsAtMark ? -3 : 3, y: top + 9, class: endsAtMark ? "end" : "start" }, text),
    );
  });
  // What is drawn last is on top.
  return drawn.toReversed();
}
