// Drop in models and a scan, and search.

import { call, fileId, upload } from "../api.js";
import { fill, h } from "../dom.js";
import { demoOffer } from "../parts/demo.js";
import {
  cameraField,
  choice,
  dropZone,
  fileField,
  numberField,
  required,
  unitField,
} from "../parts/fields.js";
import { describe, modelAdder } from "../parts/models.js";
import { attempt } from "../parts/status.js";

const MAY_BE_DEPTH = /\.(png|tiff?|npy)(\.gz)?$/i;

function libraryCard() {
  const input = h("input", {
    placeholder: "A new name, or one that is there",
    maxLength: 128,
    oninput: show,
  });
  const [others, models] = [h("div.chips"), h("ul.models")];
  let libraries = [];

  function name() {
    const typed = input.value.trim();
    if (!/^\.{0,2}$|\//.test(typed)) return typed;
    input.focus();
    throw new Error(
      typed ? "A library's name may not hold '/', or be '.' or '..'." : "Name the library first.",
    );
  }

  function choose(library) {
    input.value = library;
    show();
  }

  function show() {
    const chosen = libraries.find((library) => library.name === input.value.trim());
    const chip = (library) =>
      h("button", { ariaPressed: library === chosen, onclick: () => choose(library.name) }, library.name);
    fill(others, libraries.map(chip));
    fill(
      models,
      chosen?.models.map((model) => h("li", h("span", model.name), h("span.muted", describe(model)))),
    );
  }

  async function refresh() {
    libraries = await call("GET", ["libraries"]);
    choose(input.value || (libraries[0]?.name ?? ""));
    return libraries;
  }

  const adder = modelAdder(name, refresh);
  const heading = h("h2", h("span.step", 1), "What to look for");
  const element = h(
    "section.card.stack",
    heading,
    h("label.field", "Library", input),
    others,
    adder.element,
    models,
  );
  return { element, name, refresh, added: adder.added };
}

/** The images of a coregistration. */
function imageList() {
  const [images, rows] = [new Set(), h("div.stack")];

  function add(file) {
    const kind = choice("Kind", [
      ["color", "Colour"],
      ["thermal", "Thermal"],
    ]);
    const image = { file, kind, camera: cameraField() };
    const remove = h("button.quiet", { onclick: () => images.delete(image) && row.remove() }, "Remove");
    const row = h(
      "div.stack.inset",
      h("div.row", h("strong", file.name), remove),
      kind.element,
      image.camera.element,
    );
    images.add(image);
    rows.append(row);
  }

  const value = (onProgress) =>
    Promise.all(
      [...images].map(async ({ file, kind, camera }) => ({
        name: file.name,
        kind: kind.value(),
        camera: required(
          await camera.value(onProgress),
          `${file.name} needs its intrinsics or a calibration file.`,
        ),
        file: await fileId(file, onProgress),
      })),
    );
  const hint = "Taken with the scan. A calibration file may also say where each camera stood.";
  return {
    element: h(
      "div.stack",
      rows,
      dropZone("Drop images here", hint, (files) => files.forEach(add)),
    ),
    value,
  };
}

function scanCard(library) {
  const fields = {
    units: unitField("Unit of the scan"),
    viewpoint: numberField("Where the sensor stood", "x, y, z"),
    depth_scale: numberField("Units per pixel value", "0.001"),
    spacing: numberField("Voxel spacing in mm", "x, y, z"),
    series: numberField("DICOM series", "number"),
    floats_per_point: numberField("Floats per point of a .bin", "4"),
    columns: numberField("Columns of a text cloud", "x, y, z"),
  };
  const least = numberField("Least confidence of a match", "0.8");
  const [camera, images, status] = [cameraField(), imageList(), h("div")];
  const grid = (...names) =>
    h(
      "div.fields",
      names.map((name) => fields[name].element),
    );
  const depth = h(
    "details",
    h("summary", "Depth image"),
    h("div.stack", camera.element, grid("depth_scale")),
  );
  const scan = fileField(
    "Drop a scan here",
    "A cloud, mesh, depth image, survey or CT volume. Zip a DICOM folder.",
    (file) => {
      depth.open = MAY_BE_DEPTH.test(file.name);
    },
  );

  async function submit(onProgress) {
    const [name, file] = [library.name(), required(scan.value(), "Drop in a scan first.")];
    const scene = Object.fromEntries(Object.entries(fields).map(([key, field]) => [key, field.value()]));
    const min_confidence = least.value();
    onProgress({ stage: "waiting for the models", fraction: 0 });
    await library.added();
    await call("GET", ["libraries", name]); // a misspelt name should not cost a long upload
    const shots = await images.value(onProgress);
    // What was entered for an earlier depth image must not follow a cloud.
    if (MAY_BE_DEPTH.test(file.name)) scene.camera = await camera.value(onProgress);
    else delete scene.depth_scale;
    if (!scene.camera && !shots.length) {
      return upload(file, onProgress, ["libraries", name, "search"], { ...scene, min_confidence });
    }
    const json = { library: name, scene: { ...scene, file: await fileId(file, onProgress) }, min_confidence };
    if (!shots.length) return call("POST", ["jobs", "recognize"], { json });
    return call("POST", ["jobs", "coregister"], { json: { ...json, images: shots } });
  }

  const search = async (onProgress) => (location.hash = `#/jobs/${(await submit(onProgress)).id}`);
  const button = h("button.primary", { onclick: () => attempt(status, search, button) }, "Search");
  const more = grid("spacing", "series", "floats_per_point", "columns");
  more.prepend(least.element);
  return h(
    "section.card.stack",
    h("h2", h("span.step", 2), "Where to look"),
    scan.element,
    grid("units", "viewpoint"),
    depth,
    h("details", h("summary", "Colour and thermal images"), images.element),
    h("details", h("summary", "More options"), more),
    status,
    button,
  );
}

// The form outlives a visit, so that a search can be mended and sent again.
const library = libraryCard();
const form = h("div.columns", library.element, scanCard(library));

export async function searchPage(root) {
  const libraries = await library.refresh();
  const lead = h("p.muted", "See which of your objects are in a scan, where they are, and how sure that is.");
  fill(
    root,
    h("div", h("h1", "Find known objects in a 3D scan"), lead),
    !libraries.length && demoOffer(),
    form,
  );
}
