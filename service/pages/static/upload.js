// Takes a file, by drop or by the picker, and uploads it as a dataset.

import { call, uploadDataset } from "./api.js";
import { byId, count, showError, userText } from "./dom.js";
import { showSetup } from "./setup.js";

let file = null;
let latestUpload = 0;
// A dataset that no job was made from, which the next upload makes needless.
let unusedDataset = null;

async function upload() {
  const thisUpload = ++latestUpload;
  const say = (...words) => {
    if (thisUpload === latestUpload) byId("file-status").replaceChildren(...words);
  };
  byId("setup").hidden = true;
  showError(byId("file-error"));
  if (unusedDataset) discard(unusedDataset);
  unusedDataset = null;
  try {
    if (!file) throw new Error("Choose a file first.");
    if (!file.size) throw new Error("The file is empty. Save it again, and choose it once more.");
    const name = userText(file.name);
    const dataset = await uploadDataset(file, readingOptions(), (done) =>
      done < 1 ? say("Sending ", name, `: ${Math.floor(100 * done)}%`) : say("Reading ", name, "…"),
    );
    if (thisUpload !== latestUpload) return discard(dataset.id);
    unusedDataset = dataset.id;
    say(name, ` has ${count(dataset.rows, "row")}.`);
    await showSetup(dataset, file.name, () => (unusedDataset = null));
  } catch (error) {
    if (thisUpload !== latestUpload) return;
    say();
    showError(byId("file-error"), error.message);
    const named = [...byId("reading-form").elements].some(
      ({ name }) => name && new RegExp(`\`${name}\`|\\b${name}=`).test(error.message),
    );
    if (named) byId("reading").open = true;
  }
}

// If this fails, the dataset expires by itself.
const discard = (id) => call("DELETE", `/v1/datasets/${id}`).catch(() => {});

function readingOptions() {
  const fields = [...byId("reading-form").elements].filter(({ name, value }) => name && value);
  return fields.flatMap(({ name, value, dataset }) =>
    "list" in dataset ? value.split(";").map((part) => [name, part.trim()]) : [[name, value]],
  );
}

function take(chosen) {
  if (!chosen) return;
  // How one file had to be read says nothing about the next.
  if (file && file.name !== chosen.name) byId("reading-form").reset();
  file = chosen;
  upload();
}

byId("file").onchange = ({ target }) => take(target.files[0]);
// Without this, picking the same file again after mending it would raise no event.
byId("file").onclick = ({ target }) => void (target.value = "");
byId("reading-form").onsubmit = (event) => {
  event.preventDefault();
  upload();
};

// A file may be dropped anywhere. The browser would otherwise leave the page to open it.
for (const type of ["dragover", "dragleave", "drop"]) {
  addEventListener(type, (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    byId("drop").classList.toggle("over", type === "dragover");
    if (type !== "drop") return;
    location.hash = "#/";
    byId("file").files = event.dataTransfer.files;
    take(event.dataTransfer.files[0]);
  });
}
