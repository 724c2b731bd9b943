// The form that asks for a token.
import { token } from "./api.js";
import { el, note } from "./dom.js";

export function tokenView(wasRefused, onEntered) {
  // Without a name, the field can never become part of a URL. The pattern is what a header can carry.
  const field = el("input", { id: "token", type: "password", required: true, autocomplete: "off", pattern: " *[!-~]+ *" });
  const form = el("form", { class: "card token" },
    el("h1", {}, "This server needs a token"),
    el("p", { class: "note" }, "Make one with ", el("code", {}, "deltactl token create"), ". This tab keeps it until you close it."),
    wasRefused && el("p", { class: "bad", role: "alert" }, "The server does not know that token. It may have been revoked."),
    el("label", { for: "token" }, "Token"),
    field,
    el("button", { class: "primary" }, "Continue"));
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    token.set(field.value.trim());
    onEntered();
  });
  return [form];
}
