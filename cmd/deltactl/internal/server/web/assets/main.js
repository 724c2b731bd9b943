// Shows the view that the URL names.
import { abandonRequests, token } from "./api.js";
import { listView } from "./list.js";
import { currentRoute } from "./route.js";
import { tableView } from "./table.js";
import { tokenView } from "./token.js";

const main = document.querySelector("main");
const forget = document.getElementById("forget");

function show(title, view) {
  document.title = `${title} · deltactl`;
  forget.hidden = !token.get();
  main.replaceChildren(...view);
}

function render() {
  abandonRequests();
  const { table, tab } = currentRoute();
  show(table || "Tables", table ? tableView(table, tab) : listView());
}

/** Also puts the focus where the keyboard should go on from. */
function navigate() {
  const wasOnTab = document.activeElement?.closest(".tabs");
  render();
  const target = (wasOnTab && main.querySelector("[aria-current]")) || main.querySelector("h1");
  target.focus();
}

function askForToken() {
  abandonRequests();
  const wasRefused = Boolean(token.get());
  token.forget();
  show("Token", tokenView(wasRefused, navigate));
  main.querySelector("input").focus();
}

addEventListener("hashchange", navigate);
addEventListener("tokenneeded", askForToken);
document.getElementById("refresh").addEventListener("click", render);
forget.addEventListener("click", () => {
  token.forget();
  navigate();
});
render();
