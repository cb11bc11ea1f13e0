// Small helpers for the page. Text is only ever added as text, never as HTML.

export const byId = (id) => document.getElementById(id);

export function element(tag, attributes = {}, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

/** A user's text, isolated so that its direction cannot reorder ours. */
export const userText = (text) => element("bdi", {}, text);

export const count = (number, noun) =>
  `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

export const dateAndTime = (iso) =>
  new Date(iso).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });

/** The API's messages mark names with backticks. */
export const plain = (message) => message.replaceAll("`", "");

/** Shows a message, or with none clears it, and marks the field that it describes. */
export function showError(place, message = "") {
  place.textContent = plain(message);
  const field = place.id && document.querySelector(`[aria-describedby="${place.id}"]`);
  if (field) field.setAttribute("aria-invalid", Boolean(message));
  if (message) place.scrollIntoView({ block: "nearest" });
}

/** An event handler that runs `action` once at a time, and shows its error in `place`. */
export function guarded(place, action) {
  return async (event) => {
    event.preventDefault();
    // `disabled` would take the keyboard's focus away.
    const button = event.submitter ?? event.currentTarget;
    if (button.ariaDisabled === "true") return;
    button.ariaDisabled = "true";
    showError(place);
    try {
      await action(event);
    } catch (error) {
      showError(place, error.message);
    } finally {
      button.ariaDisabled = null;
    }
  };
}

/** The number of clusters in a field, or "auto" if it is blank. */
export function readK(field) {
  const text = field.value.trim();
  if (text === "" || text === "auto") return "auto";
  if (/^0*[1-9]\d{0,8}$/.test(text)) return Number(text);
  throw new Error("The number of clusters must be a whole number from 1, or blank for automatic.");
}
