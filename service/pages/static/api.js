// Calls to the public API. Where the service wants a key, a call waits until one is entered.

import { byId, element, showError } from "./dom.js";

const root = byId("app").dataset.root;
const KEY_ITEM = `driftmeans key for ${root}/`;
const UNREACHABLE = "The service did not answer. Check that it is running, and try again.";

let pendingKey = null;

/** An error whose message is fit to show. `status` is 0 if no reply came. */
export class ApiError extends Error {
  constructor(message, status = 0) {
    super(message);
    this.status = status;
  }
}

/** Resolves to the reply's JSON, or with `as` to its "text" or "blob". */
export async function call(method, path, { json, form, as = "json", onUpload } = {}) {
  for (;;) {
    const key = sessionStorage.getItem(KEY_ITEM);
    const reply = await send(method, path, { json, form, key, onUpload });
    if (reply.status === 401) {
      if (key === sessionStorage.getItem(KEY_ITEM)) await askForKey(key !== null);
    } else if (reply.status >= 400) {
      throw new ApiError(await explain(reply), reply.status);
    } else if (as === "blob") {
      return reply.response;
    } else {
      const text = await reply.response.text();
      return as === "json" ? JSON.parse(text || "null") : text;
    }
  }
}

export async function download(path, name) {
  const address = URL.createObjectURL(await call("GET", path, { as: "blob" }));
  element("a", { href: address, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(address), 60_000);
}

/** Uploads a file as a dataset. `reading` holds pairs of a reading option and its value. */
export function uploadDataset(file, reading = [], onUpload = undefined) {
  const form = new FormData();
  for (const [name, value] of reading) form.append(name, value);
  form.append("file", file);
  return call("POST", "/v1/datasets", { form, onUpload });
}

// fetch() cannot tell how far an upload has come.
function send(method, path, { json, form, key, onUpload }) {
  return new Promise((resolve, reject) => {
    const request = new XMLHttpRequest();
    request.open(method, root + path);
    request.responseType = "blob";
    if (key) request.setRequestHeader("Authorization", `Bearer ${asHeaderBytes(key)}`);
    if (json) request.setRequestHeader("Content-Type", "application/json");
    if (onUpload) request.upload.onprogress = ({ loaded, total }) => onUpload(loaded / total);
    request.onload = () => resolve(request);
    const changed = " If the file has changed since you chose it, choose it again.";
    request.onerror = () => reject(new ApiError(UNREACHABLE + (form ? changed : "")));
    request.send(json ? JSON.stringify(json) : form);
  });
}

const asHeaderBytes = (text) => String.fromCharCode(...new TextEncoder().encode(text));

async function explain(reply) {
  if (reply.response.type.includes("json")) return JSON.parse(await reply.response.text()).detail;
  // This came from a proxy.
  if (reply.status === 413) return "The file is larger than the server allows.";
  return `${UNREACHABLE} The reply had the status ${reply.status}.`;
}

function askForKey(wasRefused) {
  pendingKey ??= new Promise((resolve) => {
    showKeyForm(true);
    showError(byId("key-error"), wasRefused ? "The service does not know this key." : "");
    byId("key").focus();
    byId("key-form").onsubmit = (event) => {
      event.preventDefault();
      sessionStorage.setItem(KEY_ITEM, byId("key").value.trim());
      byId("key").value = "";
      showKeyForm(false);
      document.querySelector("#home:not([hidden]) h1")?.focus();
      pendingKey = null;
      resolve();
    };
  });
  return pendingKey;
}

function showKeyForm(shown) {
  byId("key-form").hidden = !shown;
  document.querySelector("main").hidden = shown;
  byId("forget-key").hidden = shown || !sessionStorage.getItem(KEY_ITEM);
}

showKeyForm(false);
byId("forget-key").onclick = () => {
  sessionStorage.removeItem(KEY_ITEM);
  location.reload();
};
