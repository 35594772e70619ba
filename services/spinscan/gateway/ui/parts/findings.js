// What a job found, as a list to choose from.

import { colourOf } from "../colours.js";
import { facts, fill, h } from "../dom.js";
import { count, degrees } from "../format.js";
import { objectFacts } from "./evidence.js";

export const titleOf = (job) => job.about.model ?? job.about.file ?? job.id;
// Of the results that `search` can give, only that of a volume lacks this field.
export const isVolume = (job) => job.type !== "coregister" && !("regions" in job.result);

/** Numbered as the overlays number them. */
export function objectsOf({ result: { matches = [], candidates = [], regions }, about }) {
  const found = about.regions_only
    ? regions.map((region) => ({ ...region, confidence: region.atd_gof_normalised }))
    : [...matches, ...candidates];
  return found.map((entry, index) => ({ ...entry, number: index + 1, doubtful: index >= matches.length }));
}

export const labelOf = ({ model, doubtful, confidence }) =>
  `${model}${doubtful ? "?" : ""} ${confidence.toFixed(2)}`;

export function summaryOf({ type, result, about }) {
  if (!result) return "";
  if (about.regions_only) return count(result.regions.length, "region");
  if (type === "horizon")
    return result.orientation ? `Yaw ${degrees(result.orientation.yaw)}` : "No orientation";
  if (type === "register") return "Added to its library";
  if (!result.matches) return "";
  const doubtful = result.candidates.length ? `, ${result.candidates.length} doubtful` : "";
  return count(result.matches.length, "match", "matches") + doubtful;
}

function entry(object, units, selection) {
  const body = h("div.evidence");
  const summary = h(
    "summary",
    h("span.swatch"),
    h("span.name", object.model),
    object.doubtful && object.evidence && h("span.badge.doubtful", "doubtful"),
    h("span.meter"),
    h("span.figure", object.confidence.toFixed(2)),
  );
  const element = h(object.doubtful ? "details.object.doubtful" : "details.object", summary, body);
  element.style.setProperty("--colour", colourOf(object.number));
  element.style.setProperty("--share", `${100 * object.confidence}%`);
  summary.onclick = (event) => {
    event.preventDefault();
    selection.set(element.open ? null : object.number);
  };
  selection.addEventListener("change", () => {
    element.open = selection.number === object.number;
    if (element.open) fill(body, objectFacts(object, units)).parentNode.scrollIntoView({ block: "nearest" });
  });
  return element;
}

export function objectList({ result, about }, objects, selection) {
  const entries = (doubtful) =>
    h(
      "div",
      objects
        .filter((object) => object.doubtful === doubtful)
        .map((object) => entry(object, result.units, selection)),
    );
  const aside = (text) => h("p.muted.small", text);
  if (about.regions_only) {
    const caution = aside("Places where a model may be, scored against the best. None was identified.");
    return [h("h3", count(objects.length, "region")), caution, entries(true)];
  }
  const { matches, candidates } = result;
  const signed = (value) => `${value < 0 ? "−" : "+"}${Math.abs(value).toFixed(1)}`;
  const offsets = Object.entries(result.offsets ?? {}).map(([name, pair]) => [
    name,
    `${pair.map(signed).join(", ")} px`,
  ]);
  return [
    h("h3", count(matches.length, "match", "matches")),
    matches.length
      ? entries(false)
      : aside("Nothing was found surely enough to act on. If something should be there, check the units."),
    candidates.length > 0 && [
      h("h3", count(candidates.length, "candidate")),
      aside("Too unsure to act on."),
      entries(true),
    ],
    offsets.length > 0 && [h("h3", "Image offsets"), facts(offsets)],
  ];
}
