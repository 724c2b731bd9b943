// What maintenance has last seen of a table.
import { el } from "./dom.js";

/**
 * @typedef {object} Health
 * @property {string} checkedAt
 * @property {string} committedAt
 * @property {number} version
 * @property {number} numFiles
 * @property {number} numSmallFiles
 * @property {number} sizeInBytes
 * @property {string[]} due
 * @property {string} [problem]
 */

/** @param {Health | undefined} health */
export function verdict(health) {
  if (!health) return { urgency: 0, style: "unknown", label: "Not checked" };
  if (health.problem) return { urgency: 3, style: "bad", label: "Problem" };
  if (health.due.length > 0) return { urgency: 2, style: "due", label: `Due: ${health.due.join(", ")}` };
  return { urgency: 1, style: "good", label: "Healthy" };
}

export const badge = ({ style, label }) => el("span", { class: `badge ${style}` }, label);

/** A table that could not be examined has no figures, which shows in Go's zero time. */
export const hasFigures = (health) => Boolean(health) && Date.parse(health.committedAt) > 0;
