// The figures behind a result, in words.

import { facts, h } from "../dom.js";
import { degrees, figure, length, percent, sentence, whole } from "../format.js";

const fit = ({ residual, omission }, error) =>
  `${percent(1 - omission)} found${residual === null ? "" : `, ${error(residual)} off`}`;

/** For each field of an object's evidence, its rows. The kinds of search share some. */
const EVIDENCE = {
  visible_share: (share) => [["Surface confirmed", percent(share)]],
  residual: (value, units) => [["RMS residual", length(value, units)]],
  free_space_conflict: (share) => [["Seen through", percent(share)]],
  runner_up: (name) => [["Runner-up", name]],
  margin: (value) => [["Lead, in log odds", figure(value)]],
  agreement: (share) => [["Edges that agree", percent(share)]],
  l1: (share) => [["Density error", percent(share)]],
  density_ratio: (value) => [["Density ratio", figure(value)]],
  missing_share: (share) => [["Material missing", percent(share)]],
  scanned_share: (share) => [["Within the scan", percent(share)]],
  inliers: (number) => [["Key points that agree", whole(number)]],
  range: (sensor, units) => [["Range", fit(sensor, (value) => length(value, units))]],
  images: (sensors) =>
    Object.entries(sensors).map(([name, sensor]) => [name, fit(sensor, (px) => length(px, "px"))]),
  hidden_share: (share) => [["Hidden", percent(share)]],
  loose: (motions, units) =>
    motions.map(({ kind, deviation }) => [
      `Loose ${kind}`,
      kind === "turn" ? degrees(deviation) : length(deviation, units),
    ]),
};

function symmetryOf({ order, free_axes }) {
  return free_axes.length ? "Turns freely" : `${order} poses look alike`;
}

export function objectFacts(object, units) {
  if (!object.evidence) return facts([["Points", whole(object.points)]]);
  const known = Object.entries(object.evidence).filter(([key, value]) => key in EVIDENCE && value !== null);
  const joints = Object.entries(object.joints ?? {}).map(([name, value]) => [
    `Joint ${name}`,
    value === null ? "unseen" : figure(value),
  ]);
  const cell = (value, column) => h("span", value.toFixed(column < 3 ? 3 : units === "mm" ? 1 : 4));
  return [
    facts([
      ...known.flatMap(([key, value]) => EVIDENCE[key](value, units)),
      ["Symmetry", object.symmetry && symmetryOf(object.symmetry)],
      ...joints,
    ]),
    h("p.muted.small", `T_scene_model${units ? `, in ${units}` : ""}`),
    h(
      "div.matrix",
      object.T_scene_model.slice(0, 3).map((row) => row.map(cell)),
    ),
  ];
}

export function horizonFacts({ orientation, confidence, reason, evidence, ranges }) {
  const angles = Object.entries(orientation ?? {}).map(([name, value]) => [sentence(name), degrees(value)]);
  const rangeRow = ({ pixel, range }) => [
    pixel.join(", "),
    range === null ? "no terrain" : length(range, "m"),
  ];
  return [
    h("h3", orientation ? "Orientation" : "No orientation"),
    reason && h("p", reason),
    facts([...angles, ["Confidence", confidence.toFixed(2)]]),
    h("p.muted.small", "The terrain's skyline is red, or yellow where the elevation model may end too soon."),
    evidence && [
      h("h3", "Evidence"),
      facts([
        ["Skyline matched", `${percent(evidence.matched_share)}, over ${figure(evidence.matched_span)}°`],
        ["RMS residual", degrees(evidence.residual)],
        ["Uncertainty", degrees(evidence.uncertainty)],
        ["Best rival's score", percent(evidence.rival_ratio)],
        ["Per 100 m of position error", degrees(evidence.parallax)],
      ]),
    ],
    ranges.length > 0 && [h("h3", "Ranges at the first pixels"), facts(ranges.slice(0, 50).map(rangeRow))],
  ];
}

/** The simple fields of any other result. */
export function plainFacts(result) {
  const simple = Object.entries(result).filter(([, value]) => typeof value !== "object");
  return facts(
    simple.map(([key, value]) => [
      sentence(key.replaceAll("_", " ")),
      typeof value === "number" ? figure(value) : value,
    ]),
  );
}
