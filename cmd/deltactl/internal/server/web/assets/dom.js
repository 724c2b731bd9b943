// Builds elements. A string always becomes text, never markup.

/** @typedef {Node | string | null | undefined | false} Child Whatever is not a node or text is left out. */
/** @typedef {Record<string, string | number | boolean | undefined>} Attributes */

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== undefined && value !== false) element.setAttribute(name, value === true ? "" : String(value));
  }
  element.append(...children.flat().filter(Boolean));
  return element;
}

/** @type {(tag: string, attributes?: Attributes, ...children: (Child | Child[])[]) => HTMLElement} */
export const el = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);

/** @type {(tag: string, attributes?: Attributes, ...children: (Child | Child[])[]) => SVGElement} */
export const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export function button(label, onClick) {
  const element = el("button", { type: "button" }, label);
  element.addEventListener("click", onClick);
  return element;
}

export const note = (text) => el("p", { class: "note" }, text);

export const section = (title, ...children) => el("section", { "aria-label": title }, el("h2", {}, title), ...children);

/** Holds a table that may be wider than the screen, so that the keyboard can scroll it. */
export const scroller = (label, table) =>
  el("div", { class: "scroller", tabindex: 0, role: "group", "aria-label": label }, table);

/**
 * @template T
 * @typedef {{title: Child | Child[], cell: (item: T) => Child | Child[], style?: string}} Column
 */

/** @type {<T>(columns: Column<T>[], item: T) => HTMLElement} */
export const row = (columns, item) => el("tr", {}, columns.map((c) => el("td", { class: c.style }, c.cell(item))));

/** @type {<T>(label: string, columns: Column<T>[], items: T[]) => HTMLElement} */
export function grid(label, columns, items) {
  const head = el("tr", {}, columns.map((c) => el("th", { scope: "col", class: c.style }, c.title)));
  return scroller(label, el("table", {}, el("thead", {}, head), el("tbody", {}, items.map((item) => row(columns, item)))));
}

/** @param {[string, Child][]} pairs */
export const facts = (pairs, style) =>
  el("dl", { class: style }, pairs.map(([name, value]) => el("div", {}, el("dt", {}, name), el("dd", {}, value))));
