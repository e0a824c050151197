// Two texts side by side, with the words in which they differ marked.

import { h } from "./dom.js";
import { quiet } from "./widgets.js";

// Past this many pairs of words, all between the first difference and the last is marked.
const MAX_PAIRS = 4_000_000;

// `titles` and `texts` each have the one before, and then the one after.
export function comparison(titles, texts) {
  // The note of a cut counts as one word.
  const words = texts.map((text) => text.match(/\[… \d+ bytes are left out …\]|[\p{L}\p{N}]+|\s+|./gsu) ?? []);
  const shared = sharedWords(...words);
  const pane = (side, tag) =>
    h(
      "div",
      { class: "pane" },
      h("h4", {}, titles[side]),
      texts[side] ? h("pre", { tabindex: 0 }, marked(words[side], shared[side], tag)) : quiet("Nothing."),
    );
  return h("div", { class: "panes" }, pane(0, "del"), pane(1, "ins"));
}

function marked(words, shared, tag) {
  const runs = [];
  for (const [index, word] of words.entries()) {
    const isShared = shared.has(index);
    if (runs.at(-1)?.isShared === isShared) runs.at(-1).text += word;
    else runs.push({ isShared, text: word });
  }
  return runs.map(({ isShared, text }) => (isShared ? text : h(tag, {}, text)));
}

// For each list, the positions of the words in a longest common subsequence.
function sharedWords(before, after) {
  const shared = [new Set(), new Set()];
  const share = (left, right) => {
    shared[0].add(left);
    shared[1].add(right);
  };
  let start = 0;
  let beforeEnd = before.length;
  let afterEnd = after.length;
  while (start < Math.min(beforeEnd, afterEnd) && before[start] === after[start]) share(start, start++);
  while (start < Math.min(beforeEnd, afterEnd) && before[beforeEnd - 1] === after[afterEnd - 1]) {
    share(--beforeEnd, --afterEnd);
  }
  const rows = beforeEnd - start;
  const columns = afterEnd - start;
  if (rows * columns > MAX_PAIRS) return shared;

  // `lengths[row][column]` is the length of the longest common subsequence from there on.
  const lengths = Array.from({ length: rows + 1 }, () => new Uint16Array(columns + 1));
  const isSame = (row, column) => before[start + row] === after[start + column];
  for (let row = rows - 1; row >= 0; row--) {
    for (let column = columns - 1; column >= 0; column--) {
      const skipping = Math.max(lengths[row + 1][column], lengths[row][column + 1]);
      lengths[row][column] = isSame(row, column) ? lengths[row + 1][column + 1] + 1 : skipping;
    }
  }
  let row = 0;
  let column = 0;
  while (row < rows && column < columns) {
    if (isSame(row, column)) share(start + row++, start + column++);
    else if (lengths[row + 1][column] >= lengths[row][column + 1]) row++;
    else column++;
  }
  return shared;
}
