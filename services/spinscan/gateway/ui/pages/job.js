// One job: its progress, and then its result beside the views of it.

import { call, download, failure, follow } from "../api.js";
import { fill, h, save } from "../dom.js";
import { moment, seconds } from "../format.js";
import { horizonFacts, plainFacts } from "../parts/evidence.js";
import { isVolume, objectList, objectsOf, summaryOf, titleOf } from "../parts/findings.js";
import { attempt, badge, problem, progressBar } from "../parts/status.js";
import { cloudView } from "../views/cloud.js";
import { pictureView } from "../views/picture.js";
import { slicesView } from "../views/slices.js";
import { viewer } from "../views/viewer.js";

/** The views of a result as `[title, view]`, and the files that it can be saved as. */
function offerFor(job) {
  const picture = { PNG: "overlay.png" };
  if (job.type === "horizon") return [[["Skyline", pictureView({}, "At the prior")]], picture];
  const common = { ...picture, CSV: "result.csv" };
  if (isVolume(job))
    return [
      [
        ["Slices", slicesView],
        ["Projections", pictureView()],
      ],
      common,
    ];
  const images = job.about.images.map((image) => [image, pictureView({ image }, "Without the offset")]);
  const footprints = job.type !== "coregister" && { GeoJSON: "result.geojson" };
  return [
    images.length
      ? [...images, ["3D", cloudView]]
      : [
          ["3D", cloudView],
          ["Picture", pictureView()],
        ],
    { ...common, ...footprints, PLY: "overlay.ply", GLB: "overlay.glb" },
  ];
}

function heading(job) {
  const { library } = job.about;
  const line = [
    job.type,
    library && `library ${library}`,
    moment(job.created_at),
    job.timings.total && seconds(job.timings.total),
  ];
  return h(
    "div",
    h("div.row", h("h1", titleOf(job)), badge(job.status)),
    h("p.muted.small", line.filter(Boolean).join(" · ")),
  );
}

function downloads(job, files) {
  const status = h("div");
  const button = ([label, file]) => {
    const work = async () => save(await download(["jobs", job.id, file]), `${job.id.slice(0, 8)}-${file}`);
    const element = h("button", { onclick: () => attempt(status, work, element) }, label);
    return element;
  };
  const json = () => save(new Blob([JSON.stringify(job, null, 2)]), `${job.id.slice(0, 8)}.json`);
  const buttons = h("div.chips", Object.entries(files).map(button), h("button", { onclick: json }, "JSON"));
  return h("footer.stack", h("h3", "Download"), buttons, status);
}

const notes = ({ notes = [] }) =>
  notes.length > 0 && [h("h3", "Notes"), notes.map((note) => h("p.muted.small", note))];

function showResult(root, job, signal) {
  const [views, files] = offerFor(job);
  const objects = objectsOf(job);
  const selection = Object.assign(new EventTarget(), {
    number: null,
    set(number) {
      this.number = number;
      this.dispatchEvent(new Event("change"));
    },
  });
  const findings = job.type === "horizon" ? horizonFacts(job.result) : objectList(job, objects, selection);
  const side = h(
    "aside",
    heading(job),
    h("div.scroll.stack", findings, notes(job.result)),
    downloads(job, files),
  );
  root.className = "result";
  fill(root, viewer(views, { job, objects, selection }, signal), side);
}

export async function jobPage(root, signal, id) {
  let job = await call("GET", ["jobs", id], { signal });
  const [bar, status] = [progressBar(), h("div")];
  const cancel = () => attempt(status, () => call("POST", ["jobs", id, "cancel"]));
  const card = (...content) => fill(root, h("section.card.stack.narrow", heading(job), content));
  const running = card(bar.element, status, h("button", { onclick: cancel }, "Cancel"));
  job = await follow(
    job,
    (progress) => {
      bar.update(progress);
      running
        .querySelector(".badge")
        .replaceWith(badge(progress.stage === "waiting for a worker" ? "queued" : "running"));
    },
    signal,
  );
  const back = h("a.button", { href: job.type === "horizon" ? "#/horizon" : "#/" }, "Back to the form");
  if (!job.result) card(job.error && problem(failure(job.error)), back);
  else if (job.type === "horizon" || job.result.matches) showResult(root, job, signal);
  else card(h("p", summaryOf(job)), plainFacts(job.result), notes(job.result));
}
