// Past and running jobs, newest first.

import { call, hasEnded, pause } from "../api.js";
import { fill, h, table } from "../dom.js";
import { moment, percent, seconds } from "../format.js";
import { summaryOf, titleOf } from "../parts/findings.js";
import { badge } from "../parts/status.js";

const PAGE = 25;
const REFRESH_MS = 2000;

function row(job) {
  const progress = `${percent(job.progress.fraction)} ${job.progress.stage}`;
  return [
    h("a", { href: `#/jobs/${job.id}` }, titleOf(job)),
    job.type,
    job.about.library,
    badge(job.status),
    h("span.muted.clipped", job.error?.detail ?? (hasEnded(job) ? summaryOf(job) : progress)),
    moment(job.created_at),
    hasEnded(job) && seconds(job.timings.total),
  ];
}

export async function jobsPage(root, signal) {
  const list = h("section.card.jobs");
  let [offset, shown] = [0, ""];
  const turner = (label, by) =>
    h("button", { onclick: () => ((offset = Math.max(offset + by, 0)), refresh()) }, label);
  const [newer, older] = [turner("Newer", -PAGE), turner("Older", PAGE)];

  async function refresh() {
    const jobs = await call("GET", ["jobs"], { query: { limit: PAGE + 1, offset }, signal });
    // Drawing the same list again would take the focus and any selected text.
    if (shown === (shown = JSON.stringify(jobs))) return;
    [newer.hidden, older.hidden] = [!offset, jobs.length <= PAGE];
    const headings = ["Job", "Type", "Library", "Status", "Outcome", "Submitted", "Took"];
    fill(
      list,
      jobs.length ? table(headings, jobs.slice(0, PAGE).map(row)) : h("p.muted", "There are no jobs yet."),
    );
  }

  await refresh();
  fill(root, h("div.row", h("h1", "Jobs"), newer, older), list);
  while (!signal.aborted) {
    await pause(REFRESH_MS);
    if (!document.hidden) await refresh();
  }
}
