// Tabs over the views of a result.
//
// A view is `async (stage, tools, {job, objects, selection, signal})`. It draws in `stage`, puts its controls
// in `tools`, and lets go of all it holds when `signal` aborts.

import { fill, h } from "../dom.js";
import { problem, waiting } from "../parts/status.js";

/** Covers the stage while `work` runs, and with its failure. */
export async function covered(stage, work) {
  stage.querySelector(":scope > .cover")?.remove();
  const cover = stage.appendChild(h("div.cover", waiting("Drawing")));
  try {
    await work();
    cover.remove();
  } catch (error) {
    fill(cover, problem(error));
  }
}

export function viewer(views, subject, leaving) {
  const [bar, element] = [h("div.bar"), h("section.viewer")];
  let showing = new AbortController();

  function show(index) {
    showing.abort();
    showing = new AbortController();
    const [stage, tools] = [h("div.stage"), h("div.tools")];
    const tab = ([title], at) =>
      h("button", { role: "tab", ariaSelected: at === index, onclick: () => show(at) }, title);
    fill(element, fill(bar, h("div.tabs", { role: "tablist" }, views.map(tab)), tools), stage);
    const signal = AbortSignal.any([leaving, showing.signal]);
    covered(stage, () => views[index][1](stage, tools, { ...subject, signal }));
  }

  show(0);
  return element;
}
