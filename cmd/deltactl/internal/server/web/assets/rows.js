// Some rows of a table. Cells come as text, and are shown as they come.
import { el, grid, note, section } from "./dom.js";
import { count, shortfall } from "./format.js";

const numeric = /^(TINYINT|SMALLINT|INT|BIGINT|FLOAT|DOUBLE|DECIMAL)\b/;

export async function rowsTab(get) {
  const { version, columns, numColumns, rows } = await get("/sample");
  if (rows.length === 0) return [section("Sample rows", note("This table has no rows."))];
  const shown = columns.map(({ name, type }, i) => ({
    title: [name, el("small", { title: type }, type)],
    style: numeric.test(type) ? "figure" : "cell",
    cell: (row) => row[i] ?? el("span", { class: "null" }, "null"),
  }));
  return [section("Sample rows",
    grid("Cells", shown, rows),
    note(`${count(rows.length, "row")} of version ${version}, in no set order. A long value is cut at “…”.`),
    shortfall(columns.length, numColumns, "column"))];
}
