// Reads an overlay.nrrd.

const HEADER_BYTES = 1024;

/** `voxels` has a grey and an item's number for each; `sizes` and `spacing` are for i, j and k. */
export async function readVolume(blob) {
  const [header] = (await blob.slice(0, HEADER_BYTES).text()).split("\n\n");
  const fields = Object.fromEntries(header.split("\n").map((line) => line.split(": ")));
  const vectors = (text) =>
    text.match(/\(.*?\)/g).map((vector) => vector.slice(1, -1).split(",").map(Number));
  const unzipped = blob
    .slice(header.length + 2)
    .stream()
    .pipeThrough(new DecompressionStream("gzip"));
  return {
    voxels: new Uint8Array(await new Response(unzipped).arrayBuffer()),
    sizes: fields.sizes.split(" ").slice(1).map(Number),
    spacing: vectors(fields["space directions"]).map((step) => Math.hypot(...step)),
  };
}
