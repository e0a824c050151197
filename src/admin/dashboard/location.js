// The view and its filters are in the address, as in `#traffic?agent=clerk`, so that a link shows the same.

export function current() {
  const [view, ...query] = location.hash.slice(1).split("?");
  return { view: view || "overview", filters: Object.fromEntries(new URLSearchParams(query.join("?"))) };
}

// Filters that are `undefined` are left out.
export function address(view, filters = {}) {
  const query = new URLSearchParams(Object.entries(filters).filter(([, value]) => value !== undefined));
  return query.size ? `#${view}?${query}` : `#${view}`;
}

// The address of this view, with some of its filters changed.
export function addressWith(changes) {
  const { view, filters } = current();
  return address(view, { ...filters, ...changes });
}

// With `replace`, the Back button passes over the present address, as it should for each letter of a search.
export function change(changes, { replace = false } = {}) {
  if (replace) location.replace(addressWith(changes));
  else location.assign(addressWith(changes));
}
