// Showing that something is under way, or went wrong.

import { fill, h } from "../dom.js";
import { sentence } from "../format.js";

export const problem = (error) => h("p.problem", { role: "alert" }, error.message);
export const waiting = (text) => h("div.waiting", { role: "status" }, h("span.spinner"), text);
export const badge = (status) => h(`span.badge.${status}`, status);

export function progressBar() {
  const [text, bar] = [h("span"), h("progress")];
  const update = ({ stage, fraction }) => {
    fill(text, sentence(stage));
    bar.value = fraction;
  };
  return { element: h("label.progress", text, bar), update };
}

/** Runs `work(onProgress)`, and shows its progress or its failure in `place`. `button` rests meanwhile. */
export async function attempt(place, work, button = {}) {
  const { element, update } = progressBar();
  fill(place);
  button.disabled = true;
  try {
    await work((progress) => {
      update(progress);
      if (!element.parentNode) fill(place, element);
    });
    fill(place);
  } catch (error) {
    fill(place, problem(error));
  }
  button.disabled = false;
}
