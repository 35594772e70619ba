// Shows the page that the address names.

import { h } from "./dom.js";
import { horizonPage } from "./pages/horizon.js";
import { jobPage } from "./pages/job.js";
import { jobsPage } from "./pages/jobs.js";
import { librariesPage } from "./pages/libraries.js";
import { searchPage } from "./pages/search.js";
import { problem } from "./parts/status.js";

const PAGES = { "": searchPage, horizon: horizonPage, libraries: librariesPage, jobs: jobsPage };
let visit = new AbortController();

async function show() {
  visit.abort();
  visit = new AbortController();
  const [, name = "", id] = location.hash.split("/");
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.hash === `#/${name}` ? "page" : null;
  }
  // Each visit has a root of its own, so a slow reply cannot draw over a later page.
  const root = h("div.page");
  document.querySelector("main").replaceChildren(root);
  const page = name === "jobs" && id ? jobPage : Object.hasOwn(PAGES, name) ? PAGES[name] : searchPage;
  try {
    await page(root, visit.signal, id);
  } catch (error) {
    root.replaceChildren(problem(error), h("button", { onclick: show }, "Try again"));
  }
}

addEventListener("hashchange", show);
// A file that misses its drop zone must not replace the page.
for (const type of ["dragover", "drop"]) addEventListener(type, (event) => event.preventDefault());
show();
