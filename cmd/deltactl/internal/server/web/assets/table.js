// One table: its heading, and the tab that the URL names.
import { get, tablePath } from "./api.js";
import { el } from "./dom.js";
import { historyTab, refsTab } from "./history.js";
import { jobsTab } from "./jobs.js";
import { later } from "./loading.js";
import { overviewTab } from "./overview.js";
import { linkTo } from "./route.js";
import { rowsTab } from "./rows.js";

const tabs = [
  { id: "", title: "Overview", load: overviewTab },
  { id: "rows", title: "Rows", load: rowsTab },
  { id: "history", title: "History", load: historyTab },
  { id: "refs", title: "Tags", load: refsTab },
  { id: "jobs", title: "Jobs", load: jobsTab },
];

export function tableView(name, tabID) {
  const current = tabs.find(({ id }) => id === tabID) ?? tabs[0];
  const link = (tab) => el("a", { href: linkTo(name, tab.id), "aria-current": tab === current && "page" }, tab.title);
  return [
    el("a", { class: "back", href: "#/" }, "All tables"),
    el("h1", { tabindex: -1 }, name),
    el("nav", { class: "tabs", "aria-label": "Sections" }, tabs.map(link)),
    later(() => current.load((rest) => get(tablePath(name, rest)))),
  ];
}
