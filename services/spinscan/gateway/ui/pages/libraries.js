// Every library, with its models.

import { call, download, resultOf, sendFile } from "../api.js";
import { fill, h, save, table } from "../dom.js";
import { count, moment } from "../format.js";
import { demoOffer } from "../parts/demo.js";
import { dropZone } from "../parts/fields.js";
import { describe } from "../parts/models.js";
import { attempt } from "../parts/status.js";

function libraryCard({ name, models }, refresh) {
  const [path, status] = [["libraries", name], h("div")];
  const action = (label, work) => h("button.quiet", { onclick: () => attempt(status, work) }, label);
  const deleter = (what, target) =>
    action("Delete", async () => confirm(`Delete ${what}?`) && call("DELETE", target).then(refresh));
  const row = (model) => [
    h(
      "div",
      model.name,
      model.notes.map((note) => h("p.muted.small", note)),
    ),
    describe(model),
    moment(model.created_at),
    deleter(`the model “${model.name}”`, [...path, "models", model.name]),
  ];
  const heading = h(
    "div.row",
    h("h2", name, h("span.muted.small", count(models.length, "model"))),
    action("Export", async () => save(await download([...path, "archive"]), `${name}.zip`)),
    deleter(`the library “${name}” and its models`, path),
  );
  return h(
    "section.card.stack.library",
    heading,
    status,
    table(["Model", "Size", "Added", ""], models.map(row)),
  );
}

export async function librariesPage(root) {
  const [cards, status] = [h("div.stack"), h("div")];

  async function refresh() {
    const libraries = await call("GET", ["libraries"]);
    fill(cards, libraries.length ? libraries.map((library) => libraryCard(library, refresh)) : demoOffer());
  }

  const unpack = ([file]) =>
    attempt(status, async (onProgress) => {
      const path = ["libraries", file.name.replace(/\.zip$/i, ""), "archive"];
      await resultOf(await sendFile("PUT", path, file, onProgress), onProgress);
      await refresh();
    });
  await refresh();
  const lead = h("p.muted", "Add models on the ", h("a", { href: "#/" }, "search page"), ".");
  const importer = dropZone(
    "Drop an exported library here",
    "The library is named after the zip.",
    unpack,
    false,
  );
  fill(root, h("div", h("h1", "Libraries"), lead), cards, importer, status);
}
