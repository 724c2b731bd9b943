// Charts in SVG. Places are percentages, so a chart fits any width while its text keeps its size.
import { el, note, svg } from "./dom.js";
import { count, number, size, utc } from "./format.js";

const percent = (share) => `${(share * 100).toFixed(2)}%`;

const below = (share, text, anchor = "middle") => svg("text", { x: percent(share), y: "100%", dy: 18, "text-anchor": anchor }, text);

/** Returns a round, even number that is at least the given one. */
function roundUp(value) {
  const magnitude = 10 ** Math.floor(Math.log10(Math.max(value, 1)));
  return [1, 2, 3, 4, 6, 8, 10].map((step) => step * magnitude).find((top) => top >= value && top % 2 === 0);
}

function chart(label, top, spell, ...marks) {
  const axis = [0, 0.5, 1].flatMap((share) => [
    svg("line", { class: "rule", x1: 0, x2: "100%", y1: percent(1 - share), y2: percent(1 - share) }),
    svg("text", { x: -8, y: percent(1 - share), dy: 4, "text-anchor": "end" }, spell(top * share)),
  ]);
  return el("div", { class: "chart" }, svg("svg", { role: "img", "aria-label": label }, axis, ...marks));
}

/** @param {{buckets: {fromBytes: number, numFiles: number}[], numFiles: number, partial: boolean}} histogram */
export function sizesChart({ buckets, numFiles, partial }) {
  if (numFiles === 0) return [note("This table has no files.")];
  const top = roundUp(Math.max(...buckets.map((b) => b.numFiles)));
  const width = 1 / buckets.length;
  const captions = buckets.map((b, i) =>
    `${count(b.numFiles, "file")} from ${size(b.fromBytes)}${buckets[i + 1] ? ` to ${size(buckets[i + 1].fromBytes)}` : ""}`);
  const bars = buckets.map((b, i) => {
    const height = Math.max(b.numFiles / top, 0.01); // so that one file among many still shows
    const place = { x: percent((i + 0.08) * width), width: percent(0.84 * width), y: percent(1 - height), height: percent(height) };
    return b.numFiles > 0 && svg("rect", { class: "bar", rx: 2, ...place }, svg("title", {}, captions[i]));
  });
  const edges = buckets.map((b, i) => i % 3 === 1 && below(i * width, size(b.fromBytes)));
  const label = captions.filter((_, i) => buckets[i].numFiles > 0).join("; ");
  return [chart(label, top, number, bars, edges), partial && note(`Only ${count(numFiles, "file")} were counted.`)];
}

/** @param {{version: number, timestamp: string, numFiles: number, sizeInBytes: number}[]} points with the oldest first */
export function growthChart(points) {
  if (points.length < 2) return [note("The size of no earlier version is known.")];
  const largest = Math.max(...points.map((p) => p.sizeInBytes), 1);
  const unit = 1024 ** Math.floor(Math.log2(largest) / 10);
  const top = roundUp(largest / unit) * unit;
  const [first, last] = [points[0], points.at(-1)];
  const elapsed = (p) => Date.parse(p.timestamp) - Date.parse(first.timestamp);
  const x = (p) => elapsed(p) / (elapsed(last) || 1);
  const y = (p) => 1 - p.sizeInBytes / top;
  const caption = (p) => `version ${p.version}, ${utc(p.timestamp)}: ${size(p.sizeInBytes)} in ${count(p.numFiles, "file")}`;
  const line = points.map((p) => `${x(p)},${y(p)}`).join(" ");
  const curve = svg("svg", { viewBox: "0 0 1 1", preserveAspectRatio: "none" },
    svg("polygon", { class: "area", points: `0,1 ${line} 1,1` }),
    svg("polyline", { class: "curve", points: line }));
  const dots = points.map((p) => svg("circle", { class: "dot", cx: percent(x(p)), cy: percent(y(p)), r: 2.5 }, svg("title", {}, caption(p))));
  const isOneDay = utc(first.timestamp).slice(0, 10) === utc(last.timestamp).slice(0, 10);
  const tick = (p) => (isOneDay ? utc(p.timestamp).slice(11) : utc(p.timestamp).slice(0, 10));
  return [chart(`From ${caption(first)}, to ${caption(last)}`, top, size, curve, dots, below(0, tick(first), "start"), below(1, tick(last), "end"))];
}
