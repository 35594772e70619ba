// An overlay that the server drew. A click shows it at full size.

import { download } from "../api.js";
import { fill, h } from "../dom.js";
import { toggle } from "../parts/fields.js";
import { covered } from "./viewer.js";

/** `uncorrected` labels the switch to how things lay before the job, if there is such a thing. */
export function pictureView(query = {}, uncorrected = null) {
  return async (stage, tools, { job, selection, signal }) => {
    const image = h("img", {
      alt: "The result, drawn over its input",
      onclick: () => frame.classList.toggle("full"),
    });
    const frame = h("div.picture", image);
    let [corrected, latest] = [true, 0];

    async function draw() {
      const turn = ++latest;
      const options = { query: { ...query, corrected, only: selection.number ?? undefined }, signal };
      const blob = await download(["jobs", job.id, "overlay.png"], options);
      if (turn !== latest) return;
      URL.revokeObjectURL(image.src);
      image.src = URL.createObjectURL(blob);
      stage.prepend(frame);
    }

    const redraw = () => covered(stage, draw);
    fill(tools, uncorrected && toggle(uncorrected, false, (checked) => ((corrected = !checked), redraw())));
    selection.addEventListener("change", redraw, { signal });
    signal.addEventListener("abort", () => URL.revokeObjectURL(image.src));
    await draw();
  };
}
