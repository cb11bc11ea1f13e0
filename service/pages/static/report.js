// A finished job's report, with the means to rename, download, share and try another k.

import { call, download, uploadDataset } from "./api.js";
import { byId, dateAndTime, element, guarded, readK, showError } from "./dom.js";

// The options that still hold for another k. The others were resolved for this one.
const CARRIED_OPTIONS = byId("app").dataset.carriedOptions.split(" ");

export async function showReport(job, signal) {
  await loadReport(job, signal);
  if (signal.aborted) return;
  byId("waiting").hidden = true;
  byId("tools").hidden = false;
  for (const place of document.querySelectorAll("#tools .error")) showError(place);
  offerDownloads(job);
  offerSharing(job);
  byId("new-k").value = job.result.k;
  byId("other-k").onsubmit = guarded(byId("new-k-error"), () => rerun(job, readK(byId("new-k"))));
  const heading = document.querySelector("#report h1");
  heading.tabIndex = -1;
  heading.focus({ preventScroll: true });
  scrollTo(0, 0);
}

/** The service has escaped the page's text, and this page's policy allows no inline script. */
async function loadReport(job, signal) {
  const html = await call("GET", `/v1/jobs/${job.id}/report?format=html`, { as: "text" });
  if (signal.aborted) return;
  const page = new DOMParser().parseFromString(html, "text/html");
  document.title = page.title;
  byId("report").replaceChildren(page.querySelector("article"));
  for (const card of document.querySelectorAll("#report .card")) offerRenaming(job, card, signal);
  for (const item of document.querySelectorAll("#alternatives li")) {
    const error = element("p", { class: "error", role: "alert" });
    const button = element("button", { class: "plain" }, `Try ${item.dataset.k}`);
    button.onclick = guarded(error, () => rerun(job, Number(item.dataset.k)));
    item.append(" ", button, error);
  }
}

function offerRenaming(job, card, signal) {
  const { cluster, name } = card.dataset;
  const label = { class: "plain", "aria-label": `Rename cluster ${cluster}` };
  const button = element("button", label, "Rename");
  const error = element("p", { id: `name-error-${cluster}`, class: "error", role: "alert" });
  const field = element("input", {
    "aria-label": `Name of cluster ${cluster}`,
    "aria-describedby": error.id,
  });
  const cancel = element("button", { type: "button" }, "Cancel");
  const save = element("button", { class: "primary" }, "Save");
  const form = element("form", { class: "controls", hidden: "" }, field, save, cancel, error);

  const edit = (isEditing) => {
    form.hidden = !isEditing;
    button.hidden = isEditing;
    field.value = name;
    showError(error);
    (isEditing ? field : button).focus();
    if (isEditing) field.select();
  };
  button.onclick = () => edit(true);
  cancel.onclick = () => edit(false);
  field.onkeydown = ({ key }) => void (key === "Escape" && edit(false));
  form.onsubmit = guarded(error, async () => {
    if (!field.value.trim()) throw new Error("A name cannot be blank.");
    const json = { cluster_names: { [cluster]: field.value.trim() } };
    await call("PATCH", `/v1/jobs/${job.id}`, { json });
    await loadReport(job, signal);
    document.querySelector(`.card[data-cluster="${cluster}"] h3 button`)?.focus();
  });
  card.querySelector("h3").append(button);
  card.querySelector("h3").after(form);
}

function offerDownloads(job) {
  const stem = (job.name ?? "").replace(/\.\w+(\.gz)?$/, "");
  for (const button of document.querySelectorAll("#tools [data-path]")) {
    const { path, file } = button.dataset;
    button.onclick = guarded(byId("download-error"), () =>
      download(`/v1/jobs/${job.id}/${path}`, stem ? `${stem}-${file}` : file),
    );
  }
}

function offerSharing(job) {
  const path = `/v1/jobs/${job.id}/share`;
  const show = (address, status) => {
    byId("shared").hidden = !address;
    byId("share-url").value = address;
    byId("share-status").textContent = status;
  };
  show("", "");
  byId("share").onclick = guarded(byId("share-error"), async () => {
    const link = await call("POST", path);
    const until = dateAndTime(link.expires_at);
    show(link.url, `Whoever has it can read this report and download all rows, until ${until}.`);
    byId("share-url").focus();
    byId("share-url").select();
  });
  byId("revoke").onclick = guarded(byId("share-error"), async () => {
    await call("DELETE", path);
    show("", "No link to this report works any more.");
  });
}

async function rerun(job, k) {
  const carried = CARRIED_OPTIONS.filter((name) => (job.options[name] ?? null) !== null);
  const json = Object.fromEntries(carried.map((name) => [name, job.options[name]]));
  Object.assign(json, { k, name: job.name ?? undefined, tags: job.tags });
  Object.assign(json, job.dataset_id ? { dataset_id: job.dataset_id } : await copyData(job));
  const next = await call("POST", "/v1/jobs", { json });
  location.hash = `#/jobs/${next.id}`;
}

/** Data that came with its job is no dataset, so the job's own table is uploaded as one. */
async function copyData(job) {
  const path = `/v1/jobs/${job.id}`;
  const table = await call("GET", `${path}/table?format=parquet`, { as: "blob" });
  const missing = (job.options.na_values ?? []).map((value) => ["na_values", value]);
  const dataset = await uploadDataset(table, missing);
  return { dataset_id: dataset.id };
}
