// Reads an overlay.glb, and stands it upright.

const ARRAYS = { 5121: Uint8Array, 5125: Uint32Array, 5126: Float32Array };
const WIDTHS = { SCALAR: 1, VEC3: 3, VEC4: 4 };
// Plotly's camera sees nothing nearer than 0.01, and goes no farther than 100.
const RADIUS = 10;

export const minus = (a, b) => a.map((value, axis) => value - b[axis]);
export const scaled = (a, factor) => a.map((value) => value * factor);
export const unit = (a) => scaled(a, 1 / Math.hypot(...a));
const cross = ([a, b, c], [x, y, z]) => [b * z - c * y, c * x - a * z, a * y - b * x];

/** Every `step`th value from `first` on. */
export function column(values, first, step) {
  const picked = new values.constructor(values.length / step);
  for (let n = 0; n < picked.length; n++) picked[n] = values[n * step + first];
  return picked;
}

/** Takes packed points to their x, y and z about `target`, with `up` as z, in steps of `size`. */
function uprighter({ up, target }, size) {
  const across = unit(cross(Math.abs(up[0]) < 0.9 ? [1, 0, 0] : [0, 1, 0], up));
  return (points) =>
    [across, cross(up, across), up].map(([a, b, c]) => {
      const along = new Float32Array(points.length / 3);
      for (let n = 0; n < along.length; n++) {
        along[n] =
          (a * (points[3 * n] - target[0]) +
            b * (points[3 * n + 1] - target[1]) +
            c * (points[3 * n + 2] - target[2])) /
          size;
      }
      return along;
    });
}

/** But for strays, the scan comes out within `radius` of the origin. `eye` is the side to look from. */
export function readScene(buffer) {
  const textBytes = new DataView(buffer).getUint32(12, true);
  const gltf = JSON.parse(new TextDecoder().decode(new Uint8Array(buffer, 20, textBytes)));
  const read = (index) => {
    const { componentType, type, count, bufferView } = gltf.accessors[index];
    return new ARRAYS[componentType](
      buffer,
      28 + textBytes + gltf.bufferViews[bufferView].byteOffset,
      count * WIDTHS[type],
    );
  };
  const view = gltf.scenes[0].extras;
  const { POSITION, COLOR_0 } = gltf.meshes.find(({ name }) => name === "scan").primitives[0].attributes;
  const [x, y, z] = uprighter(view, 1)(read(POSITION));
  const reaches = x.map((_, n) => Math.hypot(x[n], y[n], z[n])).sort();
  const upright = uprighter(view, (reaches[Math.floor(0.99 * reaches.length)] || 1) / RADIUS);
  const solid = ({ extras, primitives: [{ attributes, indices }] }) => ({
    number: extras.object,
    vertices: upright(read(attributes.POSITION)),
    corners: read(indices),
  });
  return {
    points: upright(read(POSITION)),
    greys: column(read(COLOR_0), 0, 4),
    onModels: view.points_on_models,
    total: view.scan_points,
    solids: gltf.meshes.filter(({ extras }) => extras?.object).map(solid),
    eye: unit(upright(view.eye).map(([value]) => value)),
    radius: RADIUS,
  };
}
