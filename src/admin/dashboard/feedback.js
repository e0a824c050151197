// Runs what a control does, and says beside that control if it fails.

import { reasonOf } from "./api.js";
import { byId } from "./dom.js";
import { page } from "./server.js";

const SHOWN_MS = 10_000;
const MARGIN_PX = 6;
const busy = new WeakSet();
let timer;

addEventListener("hashchange", clearProblem);
addEventListener("keydown", (event) => event.key === "Escape" && clearProblem());

// The handler for a button that changes something. The second click of a double click does nothing, since by then the
// same place may hold another control.
export const action = (change) => async (event) => {
  const control = event.currentTarget;
  if (event.detail > 1 || busy.has(control) || control.ariaDisabled === "true") return;
  busy.add(control);
  await attempt(control, change).finally(() => busy.delete(control));
};

// It ends once the page shows the result.
export async function attempt(control, change) {
  // The control may be gone by the time that the change has failed.
  const place = placeOf(control);
  clearProblem();
  try {
    await change();
  } catch (error) {
    showProblem(reasonOf(error), control.isConnected ? placeOf(control) : place);
  }
  await page.refresh();
}

// The header stays where it is while the page scrolls.
function placeOf(control) {
  const { left, top, bottom } = control.getBoundingClientRect();
  const isFixed = byId("header").contains(control) && getComputedStyle(byId("header")).position === "sticky";
  const scrolled = isFixed ? 0 : scrollY;
  return { left, top: top + scrolled, bottom: bottom + scrolled, isFixed, isLow: bottom > innerHeight - 100 };
}

// It floats, so that nothing moves under the pointer.
function showProblem(message, { left, top, bottom, isFixed, isLow }) {
  const problem = byId("problem");
  problem.textContent = message;
  problem.style.position = isFixed ? "fixed" : "absolute";
  problem.style.left = "0";
  const room = document.documentElement.clientWidth - problem.offsetWidth - MARGIN_PX;
  problem.style.left = `${Math.max(MARGIN_PX, Math.min(left, room))}px`;
  problem.style.top = `${isLow ? top - problem.offsetHeight - MARGIN_PX : bottom + MARGIN_PX}px`;
  timer = setTimeout(clearProblem, SHOWN_MS);
}

function clearProblem() {
  clearTimeout(timer);
  byId("problem").textContent = "";
}
