// Three slices through a CT volume, with the found items outlined.

import { download } from "../api.js";
import { colourOf } from "../colours.js";
import { fill, h } from "../dom.js";
import { toggle } from "../parts/fields.js";
import { readVolume } from "./nrrd.js";

const PIXELS = 900;
// The volume's axes that run across, down and through each panel.
const PANELS = { Slice: [0, 1, 2], Row: [0, 2, 1], Column: [1, 2, 0] };

/** Each item's middle voxel, by number. */
function middlesOf({ voxels, sizes: [width, height] }) {
  const sums = new Map();
  for (let n = 0; n < voxels.length / 2; n++) {
    const number = voxels[2 * n + 1];
    if (!number) continue;
    if (!sums.has(number)) sums.set(number, [0, 0, 0, 0]);
    const sum = sums.get(number);
    [n % width, Math.floor(n / width) % height, Math.floor(n / width / height), 1].forEach(
      (value, at) => (sum[at] += value),
    );
  }
  return new Map(
    [...sums].map(([number, sum]) => [number, sum.slice(0, 3).map((value) => Math.round(value / sum[3]))]),
  );
}

function paint(canvas, { voxels, sizes }, [across, down, through], { place, gain, outlined }, objects) {
  const [width, height, strides] = [sizes[across], sizes[down], [2, 2 * sizes[0], 2 * sizes[0] * sizes[1]]];
  const at = (x, y) => x * strides[across] + y * strides[down] + place[through] * strides[through];
  const numberAt = (x, y) => (x < 0 || y < 0 || x >= width || y >= height ? 0 : voxels[at(x, y) + 1]);
  const [pen, greys, outlines] = [canvas.getContext("2d"), new ImageData(width, height), new Map()];
  const [dx, dy] = [canvas.width / width, canvas.height / height];
  for (let y = 0; y < height; y++) {
    for (let x = 0; x < width; x++) {
      const [pixel, number] = [4 * (y * width + x), outlined && numberAt(x, y)];
      greys.data.fill(gain * voxels[at(x, y)], pixel, pixel + 3)[pixel + 3] = 255;
      if (!number || (objects[number - 1].doubtful && ((x >> 1) + (y >> 1)) % 2)) continue;
      if (!outlines.has(number)) outlines.set(number, new Path2D());
      const outline = outlines.get(number);
      for (const side of [0, 1]) {
        if (numberAt(x + 2 * side - 1, y) !== number)
          outline.rect((x + side) * dx - 1, y * dy - 1, 2.5, dy + 2.5);
        if (numberAt(x, y + 2 * side - 1) !== number)
          outline.rect(x * dx - 1, (y + side) * dy - 1, dx + 2.5, 2.5);
      }
    }
  }
  const small = new OffscreenCanvas(width, height);
  small.getContext("2d").putImageData(greys, 0, 0);
  pen.drawImage(small, 0, 0, canvas.width, canvas.height);
  pen.fillStyle = "#ffffff38";
  pen.fillRect((place[across] + 0.5) * dx - 1, 0, 2, canvas.height);
  pen.fillRect(0, (place[down] + 0.5) * dy - 1, canvas.width, 2);
  for (const [number, outline] of outlines) {
    pen.fillStyle = colourOf(number);
    pen.fill(outline);
  }
}

function panel(title, axes, volume, state, objects, redraw) {
  const [[across, down, through], { sizes, spacing }] = [axes, volume];
  const extents = sizes.map((size, axis) => size * spacing[axis]);
  const [width, height] = [across, down].map((axis) =>
    Math.ceil((PIXELS * extents[axis]) / Math.max(...extents)),
  );
  const [canvas, count] = [h("canvas", { width, height }), h("span.figure")];
  const slider = h("input", { type: "range", max: sizes[through] - 1, ariaLabel: title });
  const move = (axis, index) =>
    (state.place[axis] = Math.min(Math.max(Math.floor(index), 0), sizes[axis] - 1));
  slider.oninput = () => (move(through, slider.valueAsNumber), redraw());
  canvas.onwheel = (event) => {
    event.preventDefault();
    move(through, state.place[through] + Math.sign(event.deltaY));
    redraw();
  };
  canvas.onpointerdown = canvas.onpointermove = ({ buttons, offsetX, offsetY }) => {
    if (!buttons) return;
    // The picture is fitted within the element, about its middle.
    const zoom = Math.min(canvas.clientWidth / width, canvas.clientHeight / height);
    move(across, sizes[across] * (0.5 + (offsetX - canvas.clientWidth / 2) / (zoom * width)));
    move(down, sizes[down] * (0.5 + (offsetY - canvas.clientHeight / 2) / (zoom * height)));
    redraw();
  };
  const draw = () => {
    slider.value = state.place[through];
    fill(count, `${state.place[through] + 1} / ${sizes[through]}`);
    paint(canvas, volume, axes, state, objects);
  };
  return { element: h("figure", canvas, h("figcaption", title, slider, count)), draw };
}

export async function slicesView(stage, tools, { job, objects, selection, signal }) {
  const volume = await readVolume(await download(["jobs", job.id, "overlay.nrrd"], { signal }));
  const middles = middlesOf(volume);
  const state = { place: volume.sizes.map((size) => size >> 1), gain: 1, outlined: true };
  const redraw = () => panels.forEach(({ draw }) => draw());
  const panels = Object.entries(PANELS).map(([title, axes]) =>
    panel(title, axes, volume, state, objects, redraw),
  );
  const goTo = (number) => {
    state.place = [...(middles.get(number) ?? state.place)];
    redraw();
  };
  const brightness = h("input", { type: "range", min: -1, max: 2, step: 0.05, value: 0 });
  brightness.oninput = () => ((state.gain = 2 ** brightness.valueAsNumber), redraw());
  const outliner = toggle("Outlines", true, (checked) => ((state.outlined = checked), redraw()));
  fill(tools, h("label.toggle", "Brightness", brightness), outliner);
  stage.prepend(
    h(
      "div.slices",
      panels.map(({ element }) => element),
    ),
  );
  selection.addEventListener("change", () => goTo(selection.number), { signal });
  goTo(selection.number ?? 1);
}
