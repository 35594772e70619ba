// A scene as plotly's traces and labels.

import { colourOf } from "../colours.js";
import { labelOf } from "../parts/findings.js";
import { column } from "./glb.js";

const [GREY_STEP, DIMMING, SPRINKLING] = [10, 0.66, 31];
const LIGHTING = {
  ambient: 0.5,
  diffuse: 0.75,
  specular: 0.08,
  fresnel: 0,
  facenormalsepsilon: 0,
  vertexnormalsepsilon: 0,
};

/** Plotly reads tags and entities in its texts. */
const escaped = (text) => text.replace(/[&<>$]/g, (character) => `&#${character.charCodeAt(0)};`);

/**
 * A trace for each grey, since plotly would parse a colour for every point. The points on a model would
 * cover it, so all but a sprinkling of them are in traces of their own.
 */
export function scanTraces({ points, greys, onModels }) {
  const covers = (n) => n >= greys.length - onModels && n % SPRINKLING > 0;
  const shade = (n) => Math.round((greys[n] * DIMMING) / GREY_STEP) * GREY_STEP;
  const groups = Map.groupBy(greys.keys(), (n) => (covers(n) ? -shade(n) : shade(n)));
  return [...groups.values()].map((members) => {
    const [[x, y, z], grey] = [points.map((along) => members.map((n) => along[n])), shade(members[0])];
    const marker = {
      symbol: "square",
      size: 1.15,
      color: `rgb(${grey - 10},${grey - 2},${grey + 12})`,
      line: { width: 0 },
    };
    return {
      type: "scatter3d",
      mode: "markers",
      meta: covers(members[0]) ? "covering" : "scan",
      x,
      y,
      z,
      marker,
      hoverinfo: "skip",
    };
  });
}

/** A trace for each look, not each object, since a survey has hundreds. */
export function modelTraces(solids, objects) {
  const looks = Map.groupBy(solids, ({ number }) => `${colourOf(number)} ${objects[number - 1].doubtful}`);
  return [...looks.values()].map((group) => {
    const { number, doubtful } = objects[group[0].number - 1];
    const [x, y, z] = [0, 1, 2].map((axis) => group.flatMap(({ vertices }) => [...vertices[axis]]));
    let first = 0;
    const corners = group.flatMap((solid) => {
      const shifted = Array.from(solid.corners, (corner) => corner + first);
      first += solid.vertices[0].length;
      return shifted;
    });
    const [i, j, k] = [0, 1, 2].map((corner) => column(corners, corner, 3));
    const look = {
      color: colourOf(number),
      opacity: doubtful ? 0.45 : 1,
      flatshading: true,
      lighting: LIGHTING,
    };
    return {
      type: "mesh3d",
      meta: doubtful ? "candidates" : "matches",
      x,
      y,
      z,
      i,
      j,
      k,
      ...look,
      hoverinfo: "skip",
    };
  });
}

export function boundsOf({ vertices }) {
  const [low, high] = [Math.min, Math.max].map((pick) =>
    vertices.map((along) => along.reduce((a, b) => pick(a, b))),
  );
  const centre = low.map((value, axis) => (value + high[axis]) / 2);
  const highest = vertices[2].indexOf(high[2]);
  const top = vertices.map((along) => along[highest]);
  return { centre, top, radius: Math.hypot(...high.map((value, axis) => value - centre[axis])) };
}

export function labelFor(object, { top: [x, y, z] }, isSelected) {
  const colour = colourOf(object.number);
  return {
    x,
    y,
    z,
    ax: 0,
    ay: -28,
    arrowhead: 0,
    arrowwidth: 1,
    arrowcolor: colour,
    name: String(object.number),
    text: escaped(labelOf(object)),
    font: {
      size: 12,
      color: isSelected ? "#0d1117" : "#e8ecf2",
      style: object.doubtful ? "italic" : "normal",
    },
    bgcolor: isSelected ? colour : "rgba(13,17,23,0.85)",
    bordercolor: object.doubtful ? "#6b7686" : colour,
    borderpad: 3,
    captureevents: true,
  };
}
