// A library's models: listing them, and adding more.

import { fileId, register } from "../api.js";
import { h } from "../dom.js";
import { length } from "../format.js";
import { dropZone, numberField, unitField } from "./fields.js";
import { attempt } from "./status.js";

const nameOf = (file) => file.name.replace(/(?<=.)(\.urdf)?\.[^.]+(\.gz)?$/i, "");

export function describe(model) {
  const kind = model.kind === "volume" ? "CT scan" : model.density === null ? "" : `${model.density} HU`;
  return [length(model.diameter, model.units), kind, model.colours && "colours learnt"]
    .filter(Boolean)
    .join(" · ");
}

/** `library()` gives the name to add to, or throws. `onAdded` follows each model. */
export function modelAdder(library, onAdded) {
  const [units, density] = [
    unitField("Unit of the models"),
    numberField("Density, to seek a mesh in CT", "HU"),
  ];
  const statuses = h("div.stack");
  let pending = Promise.resolve();

  function add(files) {
    for (const finished of statuses.querySelectorAll(":scope > :not(:has(progress))")) finished.remove();
    for (const file of files) {
      const [place, before] = [statuses.appendChild(h("div")), pending];
      const work = async (onProgress) => {
        const [target, options] = [library(), { units: units.value(), density: density.value() }];
        const named = ({ stage, fraction }) =>
          onProgress({ stage: `Adding ${nameOf(file)}: ${stage}`, fraction });
        named({ stage: "waiting", fraction: 0 });
        await before;
        await register(target, nameOf(file), { file: await fileId(file, onProgress), ...options }, named);
        await onAdded();
      };
      pending = Promise.all([before, attempt(place, work)]);
    }
  }

  const hint = "Meshes, clouds, zipped URDFs or CT scans. Each is named after its file.";
  const fields = h("div.fields", units.element, density.element);
  return {
    element: h("div.stack", fields, dropZone("Drop models here", hint, add), statuses),
    added: () => pending,
  };
}
