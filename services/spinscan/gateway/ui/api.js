// The server's routes. A failure is thrown as an Error with the problem's `detail` and `code`.

import { bytes } from "./format.js";
import { askForKey, storedKey } from "./parts/key.js";

const OUTAGE_TRIES = 30;

export const failure = ({ detail, code, status }) => Object.assign(new Error(detail), { code, status });
export const hasEnded = (job) => !["queued", "running"].includes(job.status);
export const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** `fetch` cannot tell how far an upload has come. */
function send(method, url, { body, headers, onSent, signal }) {
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted();
    const request = new XMLHttpRequest();
    const abort = () => request.abort();
    request.open(method, url);
    request.responseType = "blob";
    for (const [name, value] of Object.entries(headers)) request.setRequestHeader(name, value);
    if (onSent) request.upload.onprogress = (event) => onSent(event.loaded / event.total);
    request.onload = () => resolve(request);
    request.onabort = () => reject(signal.reason);
    request.onerror = () =>
      reject(failure({ detail: "The server does not answer. Is it running?", status: 503 }));
    request.onloadend = () => signal?.removeEventListener("abort", abort);
    signal?.addEventListener("abort", abort);
    request.send(body);
  });
}

/** The reply as a Blob. `path` is a list of segments under /v1. */
export async function download(path, { method = "GET", query = {}, json, ...options } = {}) {
  const given = Object.entries(query).filter(([, value]) => value !== undefined);
  const url = `v1/${path.map(encodeURIComponent).join("/")}?${new URLSearchParams(given)}`;
  const body = json ? JSON.stringify(json) : options.body;
  for (;;) {
    const key = storedKey();
    const headers = {
      ...(body && { "Content-Type": json ? "application/json" : "application/octet-stream" }),
      ...(key && { Authorization: `Bearer ${key}` }),
      ...options.headers,
    };
    const { status, response } = await send(method, url, { ...options, body, headers });
    if (status < 300) return response;
    if (status !== 401) {
      const isProblem = response.type === "application/problem+json";
      throw failure(
        isProblem ? JSON.parse(await response.text()) : { detail: `The server answered ${status}.`, status },
      );
    }
    if (key === storedKey()) await askForKey();
  }
}

export async function call(method, path, options) {
  const reply = await download(path, { method, ...options });
  return reply?.size ? JSON.parse(await reply.text()) : null;
}

/** Sends a File's bytes to `path`, and reports to `onProgress` as a job would. */
export async function sendFile(method, path, file, onProgress, query) {
  const onSent = (fraction) => onProgress({ stage: `uploading ${file.name}`, fraction });
  onSent(0);
  // A browser shows no refusal until it has sent the whole file.
  const { upload_bytes } = await call("GET", ["limits"]);
  if (file.size > upload_bytes) {
    throw new Error(
      `${file.name} is over ${bytes(upload_bytes)}. SPINSCAN_MAX_UPLOAD_BYTES raises that limit.`,
    );
  }
  return call(method, path, { query, body: file, onSent });
}

export const upload = (file, onProgress, path = ["files"], query = {}) =>
  sendFile("POST", path, file, onProgress, { name: file.name, ...query });

export const fileId = async (file, onProgress) => (await upload(file, onProgress)).id;

/** The job once it has ended, however it did. It outlasts a restart of the server. */
export async function follow(job, onProgress, signal) {
  for (let misses = 0; !hasEnded(job);) {
    onProgress(job.progress);
    try {
      job = await call("GET", ["jobs", job.id], { headers: { Prefer: "wait=0.3" }, signal });
      misses = 0;
    } catch (error) {
      if (!(error.status > 501) || ++misses > OUTAGE_TRIES) throw error;
      await pause(1000);
    }
  }
  return job;
}

export async function resultOf(job, onProgress) {
  const { error, result } = await follow(job, onProgress);
  if (!result) throw failure(error ?? { detail: "The job was canceled." });
  return result;
}

export async function register(library, name, source, onProgress) {
  return resultOf(await call("PUT", ["libraries", library, "models", name], { json: source }), onProgress);
}
