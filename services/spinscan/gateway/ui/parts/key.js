// The API key: asked for when the server wants one, and kept until the tab closes.

import { h } from "../dom.js";

const ITEM = "spinscan-key";
let asking;

export const storedKey = () => sessionStorage.getItem(ITEM);

/** Resolves once a key is given. Requests that are refused together share one dialog. */
export function askForKey() {
  asking ??= new Promise((resolve) => {
    const input = h("input", {
      type: "password",
      required: true,
      pattern: "\\s*[!-~]+\\s*",
      autofocus: true,
    });
    const dialog = h(
      "dialog",
      h(
        "form.stack",
        { method: "dialog" },
        h("h2", "This server needs an API key"),
        h("p.muted", "Whoever runs the server has one. It is kept until you close this tab."),
        h("label.field", "API key", input),
        storedKey() && h("p.problem", { role: "alert" }, "The server refused that key."),
        h("button.primary", "Continue"),
      ),
    );
    dialog.onclose = () => {
      if (!input.checkValidity()) return dialog.showModal();
      sessionStorage.setItem(ITEM, input.value.trim());
      dialog.remove();
      asking = null;
      resolve();
    };
    document.body.append(dialog);
    dialog.showModal();
  });
  return asking;
}
