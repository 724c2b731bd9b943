// Numbers and times for people.
import { el, note } from "./dom.js";

export const number = (n) => n.toLocaleString("en");

export const count = (n, noun) => `${number(n)} ${noun}${n === 1 ? "" : "s"}`;

export function size(bytes) {
  const units = ["B", "KiB", "MiB", "GiB", "TiB", "PiB"];
  let unit = 0;
  for (; bytes >= 1024 && unit < units.length - 1; unit++) bytes /= 1024;
  return `${Number(bytes.toFixed(bytes < 100 ? 1 : 0))} ${units[unit]}`;
}

/** @param {string} time in RFC 3339 */
export const utc = (time) => `${new Date(time).toISOString().slice(0, 19).replace("T", " ")} UTC`;

export const moment = (time) => el("time", { datetime: time }, utc(time));

export function ago(time) {
  const seconds = (Date.now() - Date.parse(time)) / 1000;
  const unit = [["day", 86400], ["hour", 3600], ["minute", 60]].find(([, length]) => seconds >= length);
  const text = unit ? `${count(Math.floor(seconds / unit[1]), unit[0])} ago` : "just now";
  return el("time", { datetime: time, title: utc(time) }, text);
}

/** Says so if the server has sent only some. */
export const shortfall = (shown, total, noun) =>
  shown < total && note(`These are the first ${number(shown)} of ${count(total, noun)}.`);
