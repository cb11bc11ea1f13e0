// The caller's earlier jobs, newest first.

import { call } from "./api.js";
import { byId, count, dateAndTime, element, guarded, showError, userText } from "./dom.js";

const JOBS_A_PAGE = 20;

export async function listJobs(signal) {
  showError(byId("jobs-error"));
  try {
    await addPage(null, signal);
  } catch (error) {
    showError(byId("jobs-error"), error.message);
  }
}

async function addPage(cursor, signal) {
  const query = new URLSearchParams({ limit: JOBS_A_PAGE, ...(cursor && { cursor }) });
  const { jobs, next_cursor: next } = await call("GET", `/v1/jobs?${query}`);
  if (signal.aborted) return;
  const rows = byId("job-rows");
  if (!cursor) rows.replaceChildren();
  rows.append(...jobs.map(jobRow));
  byId("jobs").hidden = !rows.children.length;
  byId("no-jobs").hidden = Boolean(rows.children.length);
  byId("more-jobs").hidden = !next;
  byId("more-jobs").onclick = guarded(byId("jobs-error"), () => addPage(next, signal));
}

function jobRow(job) {
  const { result } = job;
  const link = element("a", { href: `#/jobs/${job.id}` }, userText(job.name || job.id));
  const outcome = result && `${count(result.k, "cluster")} in ${count(result.rows, "row")}`;
  return element(
    "tr",
    {},
    element("th", { scope: "row" }, link),
    element("td", {}, outcome || job.status),
    element("td", {}, dateAndTime(job.created_at)),
  );
}
