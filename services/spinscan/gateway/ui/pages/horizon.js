// Orient a photograph by its skyline.

import { call, fileId } from "../api.js";
import { fill, h } from "../dom.js";
import { cameraField, fileField, numberField, required } from "../parts/fields.js";
import { attempt } from "../parts/status.js";

const photo = fileField("Drop a photograph here", "PNG, JPEG or TIFF, with the skyline in view.");
const dem = fileField("Drop an elevation model here", "A GeoTIFF of heights that reaches the skyline.");
const camera = cameraField();
const position = numberField("Camera's position, in the model's coordinates", "east, north, height");
const prior = numberField("Rough orientation in degrees, if known", "yaw, pitch, roll");

async function submit(onProgress) {
  const files = [
    required(photo.value(), "Drop in a photograph."),
    required(dem.value(), "Drop in an elevation model."),
  ];
  const [yaw, pitch, roll] = prior.value() ?? [];
  const json = {
    position: required(position.value(), "Say where the camera stood."),
    orientation: prior.value() && { yaw, pitch, roll },
    photo: {
      camera: required(
        await camera.value(onProgress),
        "Give the camera's intrinsics, or a calibration file.",
      ),
      file: await fileId(files[0], onProgress),
    },
    dem: { file: await fileId(files[1], onProgress) },
  };
  location.hash = `#/jobs/${(await call("POST", ["jobs", "horizon"], { json })).id}`;
}

const status = h("div");
const button = h("button.primary", { onclick: () => attempt(status, submit, button) }, "Orient");
const form = h(
  "div.columns",
  h(
    "section.card.stack",
    h("h2", h("span.step", 1), "The photograph"),
    photo.element,
    camera.element,
    prior.element,
  ),
  h(
    "section.card.stack",
    h("h2", h("span.step", 2), "The terrain"),
    dem.element,
    position.element,
    status,
    button,
  ),
);

export function horizonPage(root) {
  const lead = h(
    "p.muted",
    "Its skyline is matched to the terrain's, which gives the camera's yaw, pitch and roll.",
  );
  fill(root, h("div", h("h1", "Orient a photograph"), lead), form);
}
