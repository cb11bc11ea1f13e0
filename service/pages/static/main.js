// The start page shows one of two views, by its address: `#/` or `#/jobs/ID`.

import { byId } from "./dom.js";
import { showJob } from "./job.js";
import { listJobs } from "./job_list.js";
import "./upload.js";

let view = null;

function route() {
  view?.abort();
  view = new AbortController();
  const jobId = location.hash.match(/^#\/jobs\/([\w-]+)$/)?.[1];
  byId("home").hidden = Boolean(jobId);
  byId("job").hidden = !jobId;
  if (jobId) {
    showJob(jobId, view.signal);
  } else {
    document.title = "Cluster a file · driftmeans";
    document.querySelector("#home h1").focus();
    listJobs(view.signal);
  }
}

addEventListener("hashchange", route);
route();
