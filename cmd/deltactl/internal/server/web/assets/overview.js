// A table's figures, charts and definition.
import { growthChart, sizesChart } from "./charts.js";
import { el, facts, grid, section } from "./dom.js";
import { ago, number, shortfall, size } from "./format.js";
import { badge, verdict } from "./health.js";
import { later, notice } from "./loading.js";

const schemaColumns = [
  { title: "Column", style: "name", cell: (c) => c.name },
  { title: "Type", style: "code", cell: (c) => c.type },
  { title: "Nullable", cell: (c) => (c.nullable ? "yes" : "no") },
];

const commentColumn = { title: "Comment", style: "prose", cell: (c) => c.comment };

const propertyColumns = [
  { title: "Name", style: "name", cell: (p) => p.name },
  { title: "Value", style: "code", cell: (p) => p.value },
];

/** @param {(rest?: string) => Promise<any>} get asks about this table */
export async function overviewTab(get) {
  const [table, { health }] = await Promise.all([get(), get("/jobs")]);
  // The charts take longer, and each fills in the figures that it brings.
  const [bytes, files, committed] = [el("span", {}, "–"), el("span", {}, "–"), el("span", {}, "–")];
  const sizes = later(async () => {
    const histogram = await get("/sizes");
    const prefix = histogram.partial ? "over " : "";
    bytes.textContent = prefix + size(histogram.sizeInBytes);
    files.textContent = prefix + number(histogram.numFiles);
    return sizesChart(histogram);
  });
  const growth = later(async () => {
    const { points } = await get("/growth");
    if (points.length > 0) committed.replaceChildren(ago(points.at(-1).timestamp));
    return growthChart(points);
  });
  return [
    table.comment && el("p", { class: "comment" }, table.comment),
    health?.problem && notice("Maintenance reports a problem", health.problem),
    facts([["Health", badge(verdict(health))], ["Size", bytes], ["Files", files], ["Version", String(table.version)], ["Last commit", committed]], "card figures"),
    el("div", { class: "pair" }, section("File sizes", el("div", { class: "card" }, sizes)), section("Growth", el("div", { class: "card" }, growth))),
    section("Schema", schema(table)),
    el("div", { class: "pair" }, section("Layout", layout(table)), section("Properties", properties(table))),
  ];
}

function schema({ columns, numColumns }) {
  const shown = columns.some((c) => c.comment) ? [...schemaColumns, commentColumn] : schemaColumns;
  return [grid("Columns", shown, columns), shortfall(columns.length, numColumns, "column")];
}

function layout(table) {
  const listed = (names) => names.join(", ") || "none";
  return facts([
    ["Partition columns", listed(table.partitionColumns)],
    ["Clustering columns", listed(table.clusteringColumns)],
    ["Protocol", `reader ${table.minReaderVersion}, writer ${table.minWriterVersion}`],
    ["Features", listed(table.features)],
  ], "card lines");
}

function properties({ properties: shown, numProperties }) {
  if (shown.length === 0) return el("div", { class: "card note" }, "None is set.");
  return [grid("Property values", propertyColumns, shown), shortfall(shown.length, numProperties, "property value")];
}
