// The small parts that several views share.

import { h } from "./dom.js";
import { change, current } from "./location.js";
import { page } from "./server.js";

// An option's value for "no filter". No name can have this character, and an empty name is a filter of its own.
const ANY = "\n";
const COPIED_MS = 2000;
let copied;

export const quiet = (...content) => h("p", { class: "quiet" }, ...content);

// `label` names the button for those who cannot see what it stands beside.
export const button = (text, label, onclick, props = {}) =>
  h("button", { type: "button", "aria-label": label, onclick, ...props }, text);

export const panel = (id, title, ...content) =>
  h("section", { id, key: id, "aria-label": title }, h("h2", {}, title), ...content);

// A column is a title, or a title and its class. A row has `cells`, and its other members are its element's props.
export function table(columns, rows, props = {}) {
  const specs = columns.map((column) => [column].flat());
  const head = specs.map(([title, style]) => h("th", { scope: "col", class: style }, title));
  const row = ({ cells, ...rest }) =>
    h(
      "tr",
      rest,
      cells.map((cell, index) => h("td", { class: specs[index][1] }, cell)),
    );
  return h("table", props, h("thead", {}, h("tr", {}, head)), h("tbody", {}, rows.map(row)));
}

// A list that sets one of the view's filters. An option is a value, or a value and its text.
export function filter(title, name, options, { any = "Any", also = {} } = {}) {
  const chosen = current().filters[name];
  const pairs = new Map(options.map((option) => (Array.isArray(option) ? option : [option, option])));
  if (chosen !== undefined && !pairs.has(chosen)) pairs.set(chosen, chosen);
  const onchange = ({ target }) => change({ ...also, [name]: target.value === ANY ? undefined : target.value });
  return h(
    "label",
    { class: chosen === undefined ? "filter" : "filter set" },
    title,
    h(
      "select",
      { value: chosen ?? ANY, "aria-label": title, onchange },
      h("option", { value: ANY }, any),
      [...pairs].map(([value, text]) => h("option", { key: value, value }, text || "(none)")),
    ),
  );
}

// A page that is not on `localhost` or HTTPS may not write to the clipboard, so the text is selected too.
export function copyable(text, label, tag = "pre") {
  const copy = async (event) => {
    getSelection().selectAllChildren(event.currentTarget.previousSibling);
    const writing = navigator.clipboard?.writeText(text) ?? Promise.reject();
    const result = await writing.then(
      () => "Copied",
      () => "Selected",
    );
    copied = { label, result, until: Date.now() + COPIED_MS };
    page.draw();
  };
  const caption = copied?.label === label && Date.now() < copied.until ? copied.result : "Copy";
  return h(
    "div",
    { class: "copyable" },
    h(tag, { tabindex: tag === "pre" && 0 }, text),
    button(caption, `Copy ${label}`, copy),
  );
}
