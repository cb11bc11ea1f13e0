// Shows what a dry run would do with each column, lets the user change it, and submits the job.

import { call } from "./api.js";
import { byId, count, element, guarded, plain, readK, showError, userText } from "./dom.js";

const MOST_COLUMNS = 300;
// What a column can be used as, by the option that says so.
const USES = {
  "": "Automatic",
  features: "Something to cluster on",
  categorical: "A category",
  text: "Free text",
  log: "A number on a logarithmic scale",
  column_weights: "Something that counts double",
  ignore: "Nothing: leave it out",
  id_column: "The rows' identifier",
  label_column: "True classes to compare with",
  weight_column: "The rows' weights",
};
// The warnings that only repeat what the table of columns says.
const SHOWN_IN_TABLE = ["columns-set-aside", "categories-inferred", "standardised"];
const FOR_ONE_COLUMN = ["id_column", "label_column", "weight_column"];

const steers = (column) => ["feature", "categorical"].includes(column.role);

export async function showSetup(dataset, name, onSubmitted) {
  const setup = new Setup(dataset);
  await setup.preview();
  byId("setup").hidden = false;
  document.querySelector("#setup h2").focus();
  byId("k").oninput = () => showError(byId("k-error"));
  byId("setup").onsubmit = guarded(byId("setup-error"), async () => {
    const job = await setup.submit(name);
    if (!job) return;
    onSubmitted();
    location.hash = `#/jobs/${job.id}`;
  });
}

class Setup {
  #dataset;
  #rows = new Map(); // by column
  #automatic = new Set(); // the columns that steer without being asked to
  #latestPreview = 0;

  constructor(dataset) {
    this.#dataset = dataset;
    byId("column-rows").replaceChildren();
    byId("notices").replaceChildren();
  }

  /** Asks what the chosen options would do. `changed` is the column whose use has just changed. */
  async preview(changed) {
    const thisPreview = ++this.#latestPreview;
    const json = { ...this.#options(), k: 1, dry_run: true };
    const plan = await call("POST", "/v1/jobs", { json }).catch((error) => ({ error }));
    if (thisPreview !== this.#latestPreview) return;
    if (!this.#rows.size) this.#addRows(plan.columns ?? this.#dataset.columns);
    this.#clearErrors();
    if (plan.error) return this.#showBesideCause(plan.error.message, changed);
    for (const column of plan.columns) {
      const row = this.#rows.get(column.name);
      if (steers(column) && !row?.select.value) this.#automatic.add(column.name);
      row?.show(column);
    }
    const notices = plan.warnings.filter(({ code }) => !SHOWN_IN_TABLE.includes(code));
    byId("notices").replaceChildren(...notices.map((n) => element("li", {}, plain(n.message))));
  }

  /** Resolves to the job, or to nothing if it was refused. */
  async submit(name) {
    this.#clearErrors();
    try {
      const json = { ...this.#options(), k: readK(byId("k")), name };
      return await call("POST", "/v1/jobs", { json });
    } catch (error) {
      if (error.status !== undefined && !/`k`|\bk(=|:| is)/.test(error.message)) {
        return this.#showBesideCause(error.message);
      }
      byId("k").focus();
      return showError(byId("k-error"), error.message);
    }
  }

  #addRows(columns) {
    const facts = new Map(this.#dataset.columns.map((column) => [column.name, column]));
    for (const { name } of columns.slice(0, MOST_COLUMNS)) {
      const row = new ColumnRow(name, facts.get(name), `column-error-${this.#rows.size}`);
      row.select.onchange = () => this.preview(name);
      this.#rows.set(name, row);
      byId("column-rows").append(row.element);
    }
    const more = columns.length - this.#rows.size;
    byId("more-columns").textContent = more ? `And ${count(more, "column")} more.` : "";
  }

  #options() {
    const chosen = Map.groupBy(this.#rows.keys(), (name) => this.#rows.get(name).select.value);
    const options = { dataset_id: this.#dataset.id };
    for (const [option, names] of chosen) {
      // Where a second column is given a single role, the dry run shows which one has it.
      if (FOR_ONE_COLUMN.includes(option)) options[option] = names.at(-1);
      else if (option === "column_weights") {
        options[option] = Object.fromEntries(names.map((name) => [name, 2]));
      } else if (option) options[option] = names;
    }
    // `features` is the whole list, so a column is added by naming it with all that steer anyway.
    const wanted = ["features", "log", "column_weights"].flatMap((use) => chosen.get(use) ?? []);
    delete options.features;
    // Beside `text`, too, only the columns that are named steer.
    if (options.text || wanted.some((name) => !this.#automatic.has(name))) {
      const kept = [...this.#automatic].filter((name) => !this.#rows.get(name)?.select.value);
      const features = [...kept, ...wanted, ...(chosen.get("categorical") ?? [])];
      if (features.length) options.features = features;
    }
    return options;
  }

  #clearErrors() {
    for (const place of document.querySelectorAll("#setup .error")) showError(place);
  }

  #showBesideCause(message, changed) {
    const named = [...this.#rows.keys()].filter((name) => message.includes(`'${name}'`));
    const cause = named.length === 1 ? named[0] : changed;
    showError(this.#rows.get(cause)?.error ?? byId("setup-error"), message);
  }
}

class ColumnRow {
  #plan = element("span", { class: "plan" });

  constructor(name, facts, errorId) {
    const uses = Object.entries(USES).map(([value, text]) => element("option", { value }, text));
    const labels = { "aria-label": `Use ${name} as`, "aria-describedby": errorId };
    this.select = element("select", labels, ...uses);
    this.error = element("p", { id: errorId, class: "error", role: "alert" });
    this.element = element(
      "tr",
      {},
      element("th", { scope: "row" }, userText(name), element("small", {}, ...describe(facts))),
      element("td", {}, this.select),
      element("td", {}, this.#plan, this.error),
    );
  }

  show(column) {
    const verdict = element("b", {}, steers(column) ? "Used. " : "Not used: ");
    this.#plan.replaceChildren(verdict, plain(column.encoding || `${column.reason}.`));
    this.element.classList.toggle("unused", !steers(column));
  }
}

/** A hint of what a column holds. */
function describe(facts) {
  if (!facts) return [];
  const blanks = facts.missing ? `, ${count(facts.missing, "blank")}` : "";
  if (facts.example) return ["such as ", userText(facts.example.value.slice(0, 40)), blanks];
  if (facts.kind !== "number" || facts.stray) return [];
  const write = (value) =>
    value.toLocaleString("en", { maximumSignificantDigits: 9, useGrouping: "min2" });
  return [`${write(facts.minimum)} to ${write(facts.maximum)}${blanks}`];
}
