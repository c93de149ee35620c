// Every view has an address: `#/screen?parameter=value`.

export function route() {
  const [path, query] = location.hash.replace(/^#\/?/, "").split(/\?(.*)/);
  return { path, parameters: Object.fromEntries(new URLSearchParams(query)) };
}

/** @param {string} path @param {Record<string, string | undefined>} [parameters] */
export function address(path, parameters = {}) {
  const query = new URLSearchParams();
  for (const [name, value] of Object.entries(parameters)) if (value) query.set(name, value);
  return `#/${path}${query.size ? `?${query}` : ""}`;
}

/**
 * Changes some parameters of this view. Each keystroke is no step for Back.
 * @param {Record<string, string>} changes @param {boolean} [isTyping]
 */
export function amend(changes, isTyping) {
  const { path, parameters } = route();
  const target = address(path, { ...parameters, page: "", ...changes });
  history[isTyping && history.state?.isTyping ? "replaceState" : "pushState"]({ isTyping }, "", target);
  dispatchEvent(new Event("hashchange"));
}
