// The last hour of traffic, budgets and changes. It is fetched once, and then only its end.
//
// What the page has of an earlier run of the server stays, so an outage does not vanish with a restart.

import { get } from "./api.js";
import { now } from "./server.js";

const KEPT_MS = 65 * 60 * 1000;
const MAX_MARKS = 5000;
const STEP_MS = 5000;
// A step that took so much longer than it should, or that came so much later, shows that the server was not running.
const SLACK_MS = 3000;

// Both are oldest first. A point has `start` and `end`, and a mark has `at`, in milliseconds.
export const history = { points: [], marks: [] };

export async function load() {
  const since = history.points.at(-1)?.time;
  const fresh = await get("history", { since });
  return () => {
    const oldest = Date.parse(fresh.points.at(-1)?.time) - KEPT_MS;
    const points = fresh.points.map((point) => {
      const start = Date.parse(point.time);
      return { ...point, start, end: start + point.duration_ms };
    });
    const marks = fresh.marks.map((mark) => ({ ...mark, at: Date.parse(mark.time) }));
    history.points = merged(history.points, points, (point) => point.time).filter(({ end }) => !(end < oldest));
    history.marks = merged(history.marks, marks, (mark) => `${mark.time} ${mark.id}`)
      .filter(({ at }) => !(at < oldest))
      .slice(-MAX_MARKS);
  };
}

const merged = (old, fresh, keyOf) => [...new Map([...old, ...fresh].map((item) => [keyOf(item), item])).values()];

// Where a step is drawn. Its requests all ended before the server froze, or just after.
export const drawnEnd = ({ start, end }) => (end - start > STEP_MS + SLACK_MS ? start + STEP_MS : end);

export const follows = (earlier, point) => point.start - drawnEnd(earlier) <= SLACK_MS;

// The times for which there is nothing to show, because the server was frozen or down.
export function gaps() {
  const points = [...history.points, { start: now() }];
  return points.flatMap((point, index) => {
    const earlier = points[index - 1];
    return earlier && !follows(earlier, point) ? [{ start: drawnEnd(earlier), end: point.start }] : [];
  });
}
