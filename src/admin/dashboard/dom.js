// Every element is made here, and a string only ever becomes a text node.
//
// A view describes its elements with `h`, and `render` changes the page only where it differs from that description.
// An element that stays is never replaced, so it keeps its focus, its selected text and a click that is half done.

const SVG = new Set(["svg", "g", "rect", "line", "polyline", "circle", "text", "title"]);
// What each node was last drawn from, and under which name its parent knows it.
const drawn = new WeakMap();

export const byId = (id) => document.getElementById(id);

// A child may be a description, text, a list of those, or `false` or `null` for nothing. An item of a list that can
// move needs a `key`.
export const h = (tag, props = {}, ...children) => ({ tag, props, children });

// For a part that is built once, and then belongs to the user, as a form does. Its children are real nodes.
export function element(tag, props = {}, ...children) {
  const node = create(tag);
  setProps(node, {}, props);
  node.append(...children.flat(2).filter((child) => child !== false && child != null));
  return node;
}

export function render(parent, children) {
  const wanted = named(children, "", []);
  const names = new Set(wanted.map(([name]) => name));
  const kept = new Map();
  for (const node of [...parent.childNodes]) {
    const name = drawn.get(node)?.name;
    if (names.has(name)) kept.set(name, node);
    else remove(node);
  }
  let next = parent.firstChild;
  for (const [name, child] of wanted) {
    const node = kept.get(name) ?? create(child.tag);
    if (node === next) next = next.nextSibling;
    else parent.insertBefore(node, next);
    update(node, name, child);
  }
}

// A child's name has its place, and places count the children that are absent. So one that comes or goes does not turn
// its neighbour into another.
function named(children, path, all) {
  for (const [index, child] of children.entries()) {
    if (Array.isArray(child)) named(child, `${path}${index}/`, all);
    else if (child !== false && child != null) all.push([`${path}${child.props?.key ?? index}:${child.tag}`, child]);
  }
  return all;
}

function create(tag) {
  if (!tag) return document.createTextNode("");
  return SVG.has(tag) ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
}

function update(node, name, child) {
  const earlier = drawn.get(node)?.props ?? {};
  drawn.set(node, { name, props: child.props });
  if (!child.tag) {
    if (node.data !== String(child)) node.data = child;
    return;
  }
  // The options of a `select` must be there before its value is set.
  render(node, child.children);
  setProps(node, earlier, child.props);
}

function setProps(node, earlier, props) {
  for (const name of Object.keys({ ...earlier, ...props })) {
    const value = props[name];
    if (name === "key") continue;
    // A handler that returned `false` would cancel its event.
    if (name.startsWith("on")) node[name] = value ? (event) => void value(event) : null;
    else if (name === "checked") node.checked = value;
    else if (name === "value" && node.localName !== "option") setValue(node, value);
    else if (value === earlier[name]) continue;
    else if (value === false || value == null) node.removeAttribute(name);
    else node.setAttribute(name, value);
  }
}

// What is being typed is newer than anything that a view knows.
function setValue(node, value) {
  const isBeingTyped = node.localName === "input" && node === document.activeElement;
  if (!isBeingTyped && node.value !== value) node.value = value;
}

// The parent gets the focus, since on another control the next key would do something that nobody meant.
function remove(node) {
  const parent = node.parentNode;
  const hadFocus = node.contains(document.activeElement);
  node.remove();
  if (hadFocus) {
    parent.tabIndex = -1;
    parent.focus({ preventScroll: true });
  }
}
