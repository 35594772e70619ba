// The scan in 3D, with the posed models over it.

import { download } from "../api.js";
import { fill, h } from "../dom.js";
import { whole } from "../format.js";
import { toggle } from "../parts/fields.js";
import { minus, readScene, scaled, unit } from "./glb.js";
import { boundsOf, labelFor, modelTraces, scanTraces } from "./traces.js";
import { covered } from "./viewer.js";

const POINTS = 150_000;
const MOST_LABELS = 24;
const ROOM = 4; // in the scan's radii; plotly cuts off what lies beyond
let plotly;

function loadPlotly() {
  return (plotly ??= new Promise((resolve, reject) => {
    const onerror = () => {
      plotly = null;
      reject(new Error("The 3D viewer could not be loaded. Is the server running?"));
    };
    document.head.append(h("script", { src: "ui/plotly.min.js", onload: resolve, onerror }));
  }));
}

const named = ([x, y, z]) => ({ x, y, z });

function cameraAt(centre, from, distance) {
  return { center: named(centre), eye: named(minus(centre, scaled(from, -distance))), up: named([0, 0, 1]) };
}

/** The ranges and the aspect make the camera's coordinates those of the data. */
function layoutOf(scene, camera, annotations) {
  const reach = ROOM * scene.radius;
  const [xaxis, yaxis, zaxis] = [0, 1, 2].map(() => ({
    visible: false,
    range: [-reach, reach],
    showspikes: false,
  }));
  const aspect = { aspectmode: "manual", aspectratio: named([2 * reach, 2 * reach, 2 * reach]) };
  return {
    scene: { xaxis, yaxis, zaxis, ...aspect, camera, annotations, dragmode: "turntable", hovermode: false },
    margin: { l: 0, r: 0, t: 0, b: 0 },
    font: { family: getComputedStyle(document.body).fontFamily },
    paper_bgcolor: "#0d1117",
    showlegend: false,
  };
}

export async function cloudView(stage, tools, { job, objects, selection, signal }) {
  const [plot, caption] = [h("div.plot"), h("p.caption")];
  const shown = { scan: true, matches: true, candidates: true, labels: true };
  const isVisible = ({ meta }) =>
    meta === "covering" ? shown.scan && !(shown.matches && shown.candidates) : shown[meta];
  let [scene, bounds, isolated, latest] = [null, null, false, 0];

  function labels() {
    const isLabelled = ({ number, doubtful }) =>
      bounds.has(number) &&
      shown[doubtful ? "candidates" : "matches"] &&
      (number <= MOST_LABELS || number === selection.number);
    const label = (object) => labelFor(object, bounds.get(object.number), object.number === selection.number);
    return shown.labels ? objects.filter(isLabelled).map(label).reverse() : [];
  }

  /** At the selected object, else at all of them. */
  function camera(from = scene.eye) {
    const aims = bounds.has(selection.number) ? [bounds.get(selection.number)] : [...bounds.values()];
    if (!aims.length) return cameraAt([0, 0, 0], from, 2 * scene.radius);
    const { centre } = boundsOf({ vertices: [0, 1, 2].map((axis) => aims.map((aim) => aim.centre[axis])) });
    const radius = Math.max(...aims.map((aim) => Math.hypot(...minus(aim.centre, centre)) + aim.radius));
    const narrowness = Math.max(1, plot.clientHeight / plot.clientWidth);
    return cameraAt(centre, from, (aims.length > 1 ? 2.5 : 4.5) * radius * narrowness);
  }

  async function load() {
    const turn = ++latest;
    const query = { points: POINTS, only: (isolated && selection.number) || undefined };
    const [blob] = await Promise.all([
      download(["jobs", job.id, "overlay.glb"], { query, signal }),
      loadPlotly(),
    ]);
    const buffer = await blob.arrayBuffer();
    if (turn !== latest || signal.aborted) return;
    scene = readScene(buffer);
    bounds = new Map(scene.solids.map((solid) => [solid.number, boundsOf(solid)]));
    const traces = [...scanTraces(scene), ...modelTraces(scene.solids, objects)];
    for (const trace of traces) trace.visible = isVisible(trace);
    stage.prepend(plot, caption);
    await Plotly.newPlot(plot, traces, layoutOf(scene, camera(), labels()), {
      displayModeBar: false,
      responsive: true,
    });
    plot.on("plotly_clickannotation", ({ annotation }) => selection.set(Number(annotation.name)));
    const share = scene.greys.length < scene.total ? `${whole(scene.greys.length)} of ` : "";
    fill(caption, `${share}${whole(scene.total)} points · drag to turn, right-drag to move, scroll to zoom`);
  }

  function aim(keepingDirection) {
    if (!plot.layout) return;
    const { eye, center } = plot.layout.scene.camera;
    const from = keepingDirection ? unit([eye.x - center.x, eye.y - center.y, eye.z - center.z]) : undefined;
    Plotly.relayout(plot, { "scene.camera": camera(from), "scene.annotations": labels() });
  }

  const switcher = (label, key) =>
    toggle(label, true, (checked) => {
      shown[key] = checked;
      if (plot.data)
        Plotly.update(plot, { visible: plot.data.map(isVisible) }, { "scene.annotations": labels() });
    });
  const isolator = toggle("Close-up", false, (checked) => ((isolated = checked), covered(stage, load)));
  isolator.title = "Only the selected object and the points around it, at full density";
  isolator.hidden = !selection.number;
  fill(
    tools,
    isolator,
    switcher("Scan", "scan"),
    objects.some(({ doubtful }) => !doubtful) && switcher("Matches", "matches"),
    objects.some(({ doubtful }) => doubtful) && switcher("Doubtful", "candidates"),
    objects.length > 0 && switcher("Labels", "labels"),
    h("button", { onclick: () => (selection.set(null), aim(false)) }, "Reset view"),
  );
  const onSelected = () => {
    isolator.hidden = !selection.number;
    isolated ? covered(stage, load) : aim(true);
  };
  selection.addEventListener("change", onSelected, { signal });
  signal.addEventListener("abort", () => plot.data && Plotly.purge(plot));
  await load();
}
