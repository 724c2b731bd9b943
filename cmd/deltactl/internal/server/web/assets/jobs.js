// The jobs that this server has run on a table, and why.
import { el, grid, note, section } from "./dom.js";
import { ago, moment } from "./format.js";
import { badge, verdict } from "./health.js";
import { notice } from "./loading.js";

const runColumns = [
  { title: "Started", cell: (run) => moment(run.startedAt) },
  { title: "Job", style: "name", cell: (run) => run.job },
  { title: "Why", style: "prose", cell: (run) => run.reason },
  { title: "Result", style: "prose", cell: (run) => [run.failed && badge({ style: "bad", label: "Failed" }), run.failed && " ", run.result] },
  { title: "Took", style: "figure", cell: (run) => `${run.seconds.toFixed(2)} s` },
];

export async function jobsTab(get) {
  const { maintained, health, runs } = await get("/jobs");
  const none = maintained ? "No job has run on this table since the server started." : "This server runs no maintenance.";
  return [
    health?.problem && notice("Maintenance reports a problem", health.problem),
    section("Jobs",
      health && el("p", {}, badge(verdict(health)), " Checked ", ago(health.checkedAt), "."),
      runs.length > 0 ? grid("Runs", runColumns, runs) : el("p", {}, none),
      note("What earlier jobs and other servers have committed is in the history.")),
  ];
}
