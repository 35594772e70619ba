// Finds a model (in mm) in a scan (in m, taken from its origin), through generated types.
//
//     node find.js URL MODEL SCAN

import { openAsBlob } from "node:fs";
import { parse } from "node:path";
import createClient from "openapi-fetch";
import type { components, paths } from "./spinscan.js";

type Problem = components["schemas"]["Problem"];

const [baseUrl, model, scan] = process.argv.slice(2);
const key = process.env.SPINSCAN_API_KEY;
const client = createClient<paths>({ baseUrl, headers: key ? { Authorization: `Bearer ${key}` } : {} });

// A refusal is returned as `error`, not thrown.
function expect<T>({ data, error }: { data?: T; error?: Problem }): T {
  if (data === undefined) throw new Error(error?.detail);
  return data;
}

async function upload(path: string): Promise<string> {
  const bytes = await openAsBlob(path);
  const reply = await client.POST("/v1/files", {
    params: { query: { name: parse(path).base } },
    headers: { "Content-Type": "application/octet-stream" },
    // The generated type of a binary body is string, and the default serializer would send a Blob as "{}".
    body: "",
    bodySerializer: () => bytes,
  });
  return expect(reply).id;
}

async function succeeded(id: string) {
  for (;;) {
    const params = { path: { job: id }, header: { prefer: "wait=30" } };
    const job = expect(await client.GET("/v1/jobs/{job}", { params }));
    if (job.status === "succeeded") return job;
    if (job.status === "failed" || job.status === "canceled") throw new Error(job.error?.detail ?? job.status);
  }
}

const name = parse(model).name;
const adding = await client.PUT("/v1/libraries/{library}/models/{model}", {
  params: { path: { library: "example", model: name } },
  body: { file: await upload(model), units: "mm" },
});
await succeeded(expect(adding).id);

const searching = await client.POST("/v1/jobs/recognize", {
  body: {
    library: "example",
    models: [name],
    scene: { file: await upload(scan), units: "m", viewpoint: [0, 0, 0] },
  },
});
const job = await succeeded(expect(searching).id);

// Checking `type` narrows `result` to that job's own.
if (job.type === "recognize" && job.result) {
  for (const match of job.result.matches) {
    const position = match.T_scene_model.slice(0, 3).map((row) => row[3]);
    console.log(JSON.stringify({ model: match.model, seen: match.evidence.visible_share, position }));
  }
}
