// The offer of a demo: a worker simulates the files, and the page then does what a user would.

import { call, register } from "../api.js";
import { h } from "../dom.js";
import { attempt } from "./status.js";

const LIBRARY = "demo";

async function run(onProgress) {
  onProgress({ stage: "simulating a workbench", fraction: 0 });
  const { models, scene } = await call("POST", ["demo"]);
  const entries = Object.entries(models);
  for (const [done, [name, source]] of entries.entries()) {
    await register(LIBRARY, name, source, ({ stage, fraction }) =>
      onProgress({ stage: `adding ${name}: ${stage}`, fraction: (done + fraction) / entries.length }),
    );
  }
  const job = await call("POST", ["jobs", "recognize"], { json: { library: LIBRARY, scene } });
  location.hash = `#/jobs/${job.id}`;
}

export function demoOffer() {
  const status = h("div");
  const button = h("button.primary", { onclick: () => attempt(status, run, button) }, "Run the demo");
  const text = h(
    "div",
    h("h2", "Nothing here yet"),
    h(
      "p.muted",
      `The demo fills a library called “${LIBRARY}”, and finds its parts on a simulated, cluttered bench.`,
    ),
  );
  return h("section.card.offer.stack", h("div.row", text, button), status);
}
