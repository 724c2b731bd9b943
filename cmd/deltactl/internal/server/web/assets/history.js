// A table's commits, and the versions that have a name.
import { button, el, grid, note, section } from "./dom.js";
import { moment, shortfall } from "./format.js";
import { later } from "./loading.js";

const settings = (list) => el("ul", { class: "settings" }, list.map(({ name, value }) => el("li", {}, el("span", {}, name), " ", value)));

const commitColumns = [
  { title: "Version", style: "figure", cell: (c) => String(c.version) },
  { title: "Time", cell: (c) => moment(c.timestamp) },
  { title: "Operation", style: "name", cell: (c) => c.operation },
  { title: "Details", style: "prose", cell: (c) => [c.userMetadata, settings(c.parameters), settings(c.metrics)] },
];

export async function historyTab(get) {
  const place = el("div", { tabindex: -1 });

  async function page(query) {
    const { commits, hasOlder } = await get(`/history${query}`);
    const turn = (to) => () => {
      place.replaceChildren(later(() => page(to)));
      place.focus();
    };
    return [
      grid("Commit details", commitColumns, commits),
      el("div", { class: "toolbar" },
        query && button("Newest commits", turn("")),
        hasOlder && button("Older commits", turn(`?before=${commits.at(-1).version}`))),
    ];
  }

  place.append(...(await page("")));
  return [section("Commits", place)];
}

const tagColumns = [
  { title: "Tag", style: "name", cell: (t) => t.name },
  { title: "Version", style: "figure", cell: (t) => String(t.version) },
  { title: "Created", cell: (t) => moment(t.createdAt) },
  { title: "Expires", cell: (t) => (t.expiresAt ? moment(t.expiresAt) : "never") },
];

const branchColumns = [
  { title: "Branch", style: "name", cell: (b) => b.name },
  { title: "From version", style: "figure", cell: (b) => String(b.forkVersion) },
  { title: "Created", cell: (b) => moment(b.createdAt) },
  { title: "Published", cell: (b) => (b.published ? "yes" : "no") },
];

export async function refsTab(get) {
  const { tags, numTags, branches, numBranches } = await get("/refs");
  return [
    section("Tags", numTags > 0 ? grid("Tag names", tagColumns, tags) : note("This table has no tags."), shortfall(tags.length, numTags, "tag")),
    section("Branches",
      numBranches > 0 ? grid("Branch names", branchColumns, branches) : note("This table has no branches."),
      shortfall(branches.length, numBranches, "branch name")),
  ];
}
