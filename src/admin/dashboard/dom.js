// Every element is made here, and a string only ever becomes a text node.

const SVG = new Set(["svg", "rect", "line", "polyline", "title"]);

export function el(tag, attributes = {}, ...children) {
  const node = SVG.has(tag) ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name, value);
    else if (value !== false && value != null) node.setAttribute(name, value);
  }
  node.append(...children.flat(2).filter((child) => child !== false && child != null));
  return node;
}

export const byId = (id) => document.getElementById(id);
export const quiet = (text) => el("p", { class: "quiet" }, text);
export const percent = (share) => (share == null ? "–" : `${+(share * 100).toFixed(1)}%`);

// `place` is for a button whose label changes, so that it keeps the focus when it does.
export const button = (text, label, click, { style, place } = {}) =>
  el("button", { type: "button", "aria-label": label, "data-place": place, class: style, click }, text);

export function table(head, rows) {
  const cells = (tag, row) =>
    el(
      "tr",
      {},
      row.map((cell) => el(tag, {}, cell)),
    );
  return el(
    "div",
    { class: "scroll" },
    el(
      "table",
      {},
      cells("th", head),
      rows.map((row) => cells("td", row)),
    ),
  );
}

const placeOf = (control) => control.dataset.place ?? control.getAttribute("aria-label");

// Gives a way to put the focus back once a part has been drawn again. If its control has gone, the part itself gets
// it, since on another control the next key would do something that nobody meant.
function holdFocus(part) {
  if (!part?.contains(document.activeElement) || part === document.activeElement) return () => {};
  const place = placeOf(document.activeElement);
  return () => {
    part.tabIndex = -1;
    ([...part.querySelectorAll("button, input")].find((each) => placeOf(each) === place) ?? part).focus({
      preventScroll: true,
    });
  };
}

export function show(dialog) {
  dialog.addEventListener("close", holdFocus(document.activeElement.closest("section > div")), { once: true });
  dialog.showModal();
}

const drawn = new Map();

// Draws a part again if its data has changed, and keeps the keyboard's place and the scroll positions.
export function draw(id, data, render) {
  const [part, state] = [byId(id), JSON.stringify(data)];
  if (drawn.get(id) === state) return;
  drawn.set(id, state);
  const restoreFocus = holdFocus(part);
  const scrolled = [...part.querySelectorAll(".scroll")].map((box) => [box.scrollLeft, box.scrollTop]);
  part.replaceChildren(el("div", {}, render(data)));
  for (const [index, box] of part.querySelectorAll(".scroll").entries()) {
    box.scrollTo(...(scrolled[index] ?? [0, 0]));
  }
  restoreFocus();
}
