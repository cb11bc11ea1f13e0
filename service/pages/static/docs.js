// Starts Swagger UI, and mends the ways in which its forms lose or misshow a request.

const LONGEST_SHOWN_REPLY = 200_000;
const specAddress = `${document.body.dataset.root}/openapi.json`;

// Laying out a long reply freezes the tab, so it is offered as a file instead.
function offerLongReplyAsFile(reply) {
  if (reply.url.endsWith(specAddress) || !(reply.text?.length > LONGEST_SHOWN_REPLY)) return reply;
  const type = reply.headers["content-type"];
  const ending = type.includes("json") ? "json" : type.includes("html") ? "html" : "txt";
  reply.headers["content-disposition"] ??= `attachment; filename="reply.${ending}"`;
  reply.text = reply.data = new Blob([reply.text], { type });
  reply.body = reply.obj = undefined;
  return reply;
}

// Swagger UI takes an empty file for none, and the service could then not say what is wrong.
let executedForm = null;
function keepEmptyFile(request) {
  const file = executedForm?.querySelector("input[type=file]")?.files[0];
  if (file?.size === 0) {
    request.body = new FormData();
    request.body.append("file", file);
    delete request.headers["Content-Type"];
  }
  return request;
}

function operationElement(path, method) {
  return document.querySelector(`.opblock-${method}:has([data-path="${path}"])`);
}

// Swagger UI keeps an edited body when its type changes, so a picked file would turn into JSON.
function forgetBody(system, pathMethod) {
  system.oas3Actions.setRetainRequestBodyValueFlag({ value: false, pathMethod });
  system.oas3Actions.setRequestBodyValue({ value: undefined, pathMethod });
}

const mendForms = (system) => ({
  wrapComponents: {
    // The browser's file picker shows a name of its own, whatever the form will send.
    JsonSchema_string: (Original) => (props) => {
      const { React } = system;
      const box = React.useRef();
      React.useEffect(() => {
        const picker = box.current?.querySelector("input[type=file]");
        if (picker && !(props.value instanceof File)) picker.value = "";
      }, [props.value]);
      const field = React.createElement(Original, props);
      const isFile = props.schema?.get?.("format") === "binary";
      return isFile ? React.createElement("div", { ref: box }, field) : field;
    },
  },
  statePlugins: {
    oas3: {
      wrapActions: {
        setRequestContentType: (original) => (change) => {
          const before = system.oas3Selectors.requestContentType(...change.pathMethod);
          if (before && before !== change.value) forgetBody(system, change.pathMethod);
          return original(change);
        },
      },
    },
    spec: {
      wrapActions: {
        setResponse: (original) => (path, method, reply) => {
          original(path, method, reply);
          requestAnimationFrame(() =>
            operationElement(path, method)
              ?.querySelector(".live-responses-table")
              ?.scrollIntoView({ block: "nearest" }),
          );
        },
      },
    },
  },
});

// Picking the same file again raises no event, and the browser refuses to send a file that has
// changed since it was picked. So each pick starts from an empty picker.
function emptyPicker({ target }) {
  if (target.type !== "file" || !target.value) return;
  target.value = "";
  target.dispatchEvent(new Event("change", { bubbles: true }));
}

document.addEventListener("click", emptyPicker);
document.addEventListener("click", ({ target }) => (executedForm = target.closest(".opblock")), true);

SwaggerUIBundle({
  url: specAddress,
  dom_id: "#swagger-ui",
  presets: [SwaggerUIBundle.presets.apis],
  plugins: [mendForms],
  requestInterceptor: keepEmptyFile,
  responseInterceptor: offerLongReplyAsFile,
  deepLinking: true,
  tryItOutEnabled: true,
  defaultModelsExpandDepth: 0,
  syntaxHighlight: false,
  validatorUrl: null,
});
