// All tables. One request brings them, and they are filtered and sorted here.
import { get, token } from "./api.js";
import { button, el, note, row, scroller } from "./dom.js";
import { ago, count, number, shortfall, size } from "./format.js";
import { badge, hasFigures, verdict } from "./health.js";
import { later } from "./loading.js";
import { linkTo } from "./route.js";

const pageRows = 200;

const figure = (title, field, spell, rank = (value) => value) => ({
  title,
  style: "figure",
  cell: ({ health }) => (hasFigures(health) ? spell(health[field]) : "–"),
  key: ({ health }) => (hasFigures(health) ? rank(health[field]) : -1),
});

const columns = [
  { title: "Table", style: "name", key: ({ name }) => name, cell: ({ name }) => el("a", { href: linkTo(name) }, name) },
  {
    title: "Health",
    key: ({ health }) => verdict(health).urgency,
    cell: ({ health }) => [badge(verdict(health)), health?.problem && el("div", { class: "problem" }, health.problem)],
  },
  figure("Size", "sizeInBytes", size),
  figure("Files", "numFiles", number),
  figure("Small files", "numSmallFiles", number),
  figure("Version", "version", String),
  figure("Last commit", "committedAt", ago, Date.parse),
];

// This outlasts the view, so that coming back from a table finds the list as it was.
const choice = { filter: "", column: columns[0], isDescending: false };

export function listView() {
  return [el("h1", { tabindex: -1 }, "Tables"), later(async () => {
    const { tables, numTables } = await get("v1/tables");
    return tables.length === 0 ? [emptyLake()] : [...browser(tables), shortfall(tables.length, numTables, "table")];
  })];
}

function emptyLake() {
  return el("div", { class: "card empty" },
    el("strong", {}, token.get() ? "There is no table that this token may read" : "This lake has no tables yet"),
    note("A new table shows here once the server has searched the lake again."));
}

function chosen(tables) {
  const words = choice.filter.toLowerCase().split(/\s+/);
  const matches = ({ name, health }) => words.every((word) => `${name} ${verdict(health).label}`.toLowerCase().includes(word));
  const { key } = choice.column;
  const direction = choice.isDescending ? -1 : 1;
  return tables.filter(matches).sort((a, b) => direction * ((key(a) > key(b)) - (key(a) < key(b))));
}

function browser(tables) {
  let limit = pageRows;
  const filter = el("input", { type: "search", placeholder: "Filter by name or health", "aria-label": "Filter", value: choice.filter });
  const summary = el("span", { class: "note", role: "status" });
  const body = el("tbody");
  const heads = columns.map((c) => el("th", { scope: "col", class: c.style }, button(c.title, () => sortBy(c))));
  const more = button("Show more", () => {
    limit += pageRows;
    update();
    body.rows[limit - pageRows].querySelector("a").focus();
  });

  function sortBy(column) {
    choice.isDescending = column === choice.column ? !choice.isDescending : column !== columns[0];
    choice.column = column;
    update();
  }

  function update() {
    const matching = chosen(tables);
    const troubled = matching.filter(({ health }) => health?.problem).length;
    body.replaceChildren(...matching.slice(0, limit).map((table) => row(columns, table)));
    more.hidden = matching.length <= limit;
    summary.textContent = (matching.length < tables.length ? `${number(matching.length)} of ` : "") +
      count(tables.length, "table") + (troubled > 0 ? `, ${number(troubled)} with a problem` : "");
    for (const head of heads) head.removeAttribute("aria-sort");
    heads[columns.indexOf(choice.column)].setAttribute("aria-sort", choice.isDescending ? "descending" : "ascending");
  }

  filter.addEventListener("input", () => {
    choice.filter = filter.value;
    limit = pageRows;
    update();
  });
  update();
  const table = el("table", {}, el("thead", {}, el("tr", {}, heads)), body);
  return [el("div", { class: "toolbar" }, filter, summary), scroller("Tables", table), more];
}
