// What stands in for a part of the page while it loads, and if it cannot.
import { button, el, note } from "./dom.js";

const titles = { 0: "The server does not answer", 403: "No access", 404: "No such table" };

export function notice(title, message, ...more) {
  return el("div", { class: "notice", role: "alert" }, el("strong", {}, title), el("p", {}, message), ...more);
}

const sentence = (text) => `${text.charAt(0).toUpperCase()}${text.slice(1)}.`;

/**
 * Returns an element at once, and fills it when its content has come.
 * @param {() => Promise<import("./dom.js").Child[]>} load
 */
export function later(load) {
  const place = el("div");
  async function attempt() {
    place.setAttribute("aria-busy", "true");
    place.replaceChildren(note("Loading…"));
    try {
      place.replaceChildren(...(await load()).filter(Boolean));
    } catch (failure) {
      if (failure.name === "AbortError") return;
      if (failure.status === 401) return dispatchEvent(new Event("tokenneeded"));
      const title = failure.code === "damaged" ? "This table is damaged" : titles[failure.status] ?? "This cannot be shown";
      place.replaceChildren(notice(title, sentence(failure.message), button("Try again", attempt)));
    }
    place.removeAttribute("aria-busy");
  }
  attempt();
  return place;
}
