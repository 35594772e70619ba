// Inputs. Each gives its `element`, and a `value()` that is undefined if nothing was entered.

import { fileId } from "../api.js";
import { fill, h } from "../dom.js";
import { bytes } from "../format.js";
import { problem } from "./status.js";

const UNITS = ["m", "cm", "mm", "um", "in", "ft", "us-ft"];

export function choice(label, options) {
  const select = h(
    "select",
    options.map(([value, text]) => h("option", { value }, text)),
  );
  return { element: h("label.field", label, select), value: () => select.value || undefined };
}

export const unitField = (label) =>
  choice(label, [["", "As the file says"], ...UNITS.map((unit) => [unit, unit])]);

/** As many numbers as `form` names, such as "x, y, z". One alone is given bare. */
export function numberField(label, form) {
  const [input, wanted] = [h("input", { placeholder: form }), form.split(",").length];
  const value = () => {
    const numbers = input.value
      .split(/[\s,;]+/)
      .filter(Boolean)
      .map(Number);
    if (!numbers.length) return undefined;
    if (numbers.length !== wanted || !numbers.every(Number.isFinite)) {
      throw new Error(`${label}: write it as ${wanted === 1 ? "one number" : form}.`);
    }
    return wanted === 1 ? numbers[0] : numbers;
  };
  return { element: h("label.field", label, input), value };
}

/** Its value is a promise, since a calibration file must be uploaded. */
export function cameraField() {
  const [numbers, file] = [numberField("Intrinsics", "fx, fy, cx, cy"), h("input", { type: "file" })];
  const value = async (onProgress) => {
    if (!numbers.value()) return file.files[0] && { file: await fileId(file.files[0], onProgress) };
    const [fx, fy, cx, cy] = numbers.value();
    return {
      K: [
        [fx, 0, cx],
        [0, fy, cy],
        [0, 0, 1],
      ],
    };
  };
  return {
    element: h("div.fields", numbers.element, h("label.field", "Or a calibration file", file)),
    value,
  };
}

export function required(value, message) {
  if (value === undefined) throw new Error(message);
  return value;
}

export function dropZone(title, hint, onFiles, multiple = true) {
  const input = h("input", { type: "file", multiple, ariaLabel: title });
  const zone = h("label.drop", input, h("strong", title), h("span.muted", hint));
  const refusal = problem(
    new Error("That is a folder. Drop its files, or zip it if it is one series of slices."),
  );
  const take = (files) => {
    refusal.remove();
    onFiles(files);
  };
  input.onchange = () => {
    const files = [...input.files];
    input.value = ""; // or the same file could not be chosen again
    if (files.length) take(files);
  };
  zone.ondragover = () => zone.classList.add("over");
  zone.ondragleave = () => zone.classList.remove("over");
  zone.ondrop = ({ dataTransfer }) => {
    zone.classList.remove("over");
    if ([...dataTransfer.items].some((item) => item.webkitGetAsEntry()?.isDirectory)) zone.after(refusal);
    else if (dataTransfer.files.length) take([...dataTransfer.files]);
  };
  return zone;
}

/** A drop zone that holds one file. */
export function fileField(title, hint, onChange = () => {}) {
  let chosen;
  const choose = (files) => {
    [chosen] = files;
    element.classList.add("filled");
    fill(element.querySelector("strong"), chosen.name);
    fill(element.querySelector("span"), `${bytes(chosen.size)}. Drop another to replace it.`);
    onChange(chosen);
  };
  const element = dropZone(title, hint, choose, false);
  return { element, value: () => chosen };
}

export function toggle(label, checked, onChange) {
  const input = h("input", { type: "checkbox", checked, onchange: () => onChange(input.checked) });
  return h("label.toggle", input, label);
}
