// One job: its progress while it runs, and then its report.

import { call } from "./api.js";
import { byId, guarded, showError, userText } from "./dom.js";
import { showReport } from "./report.js";

const STAGES = {
  queued: "Waiting for its turn…",
  loading: "Loading the data…",
  preparing: "Preparing the columns…",
  choosing_k: "Choosing the number of clusters…",
  searching: "Searching for the best clusters…",
  scoring: "Describing the clusters…",
  saving: "Saving the result…",
};
const RETRY_MILLISECONDS = 2000;

/** `signal` is aborted when the user leaves this job. */
export async function showJob(id, signal) {
  byId("waiting").hidden = byId("tools").hidden = true;
  byId("report").replaceChildren();
  showError(byId("job-error"));
  const path = `/v1/jobs/${id}`;
  byId("cancel").onclick = guarded(byId("job-error"), () => call("POST", `${path}/cancel`));
  for (let wait = 0; !signal.aborted; wait = 1) {
    try {
      const job = await call("GET", `${path}?wait=${wait}`);
      if (signal.aborted) return;
      showError(byId("job-error"));
      if (job.status === "succeeded") return await showReport(job, signal);
      showProgress(job);
      if (job.done) return;
    } catch (error) {
      if (signal.aborted) return;
      if (error.status === 404) return showHeading("There is no such job", error.message, false);
      showError(byId("job-error"), error.message);
      // The job goes on while the service restarts or the network is down.
      if (![0, 502, 503, 504].includes(error.status)) return;
      await new Promise((resolve) => setTimeout(resolve, RETRY_MILLISECONDS));
    }
  }
}

function showProgress(job) {
  const endings = { canceled: "The job was canceled.", failed: "The job failed." };
  const stage = endings[job.status] ?? STAGES[job.progress.stage] ?? "Working…";
  showHeading(job.name || "Clustering", stage, !job.done);
  byId("progress").value = job.progress.fraction;
  if (job.error) showError(byId("job-error"), job.error.detail);
}

function showHeading(title, stage, isRunning) {
  const isNew = byId("waiting").hidden;
  byId("job-title").replaceChildren(userText(title));
  // A screen reader repeats the stage whenever it is set.
  if (byId("stage").textContent !== stage) byId("stage").textContent = stage;
  byId("running").hidden = !isRunning;
  byId("waiting").hidden = false;
  document.title = `${title} · driftmeans`;
  if (isNew) byId("job-title").focus();
}
