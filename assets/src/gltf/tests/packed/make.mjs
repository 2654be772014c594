// Writes the files beside it with the formats' own encoders:
//   npm install gltfpack draco3dgltf @gltf-transform/core @gltf-transform/extensions && node make.mjs
import { execSync } from 'node:child_process';
import { Document, NodeIO } from '@gltf-transform/core';
import { KHRDracoMeshCompression } from '@gltf-transform/extensions';
import draco from 'draco3dgltf';

// The surface z = xy over the unit square, in 6 by 6 cells, turning a quarter about Y in a second.
const points = Array.from({ length: 49 }, (_, i) => [(i % 7) / 6, Math.floor(i / 7) / 6]);
const cells = points.map((_, i) => i).filter((i) => i % 7 < 6 && i < 42);
const model = new Document();
const buffer = model.createBuffer();
const array = (type, values, Kind = Float32Array) =>
  model.createAccessor().setBuffer(buffer).setType(type).setArray(new Kind(values));
const surface = model.createPrimitive()
  .setIndices(array('SCALAR', cells.flatMap((i) => [i, i + 1, i + 8, i, i + 8, i + 7]), Uint16Array))
  .setAttribute('POSITION', array('VEC3', points.flatMap(([x, y]) => [x, y, x * y])))
  .setAttribute('NORMAL', array('VEC3', points.flatMap(([x, y]) => [-y, -x, 1].map((n) => n / Math.hypot(x, y, 1)))))
  .setAttribute('COLOR_0', array('VEC3', points.flatMap(([x, y]) => [x, y, 0.5])));
const node = model.createNode().setMesh(model.createMesh().addPrimitive(surface));
model.createScene().addChild(node);
const keys = model.createAnimationSampler()
  .setInput(array('SCALAR', [0, 1]))
  .setOutput(array('VEC4', [0, 0, 0, 1, 0, Math.SQRT1_2, 0, Math.SQRT1_2]));
const channel = model.createAnimationChannel().setTargetNode(node).setTargetPath('rotation').setSampler(keys);
model.createAnimation().addSampler(keys).addChannel(channel);

const io = new NodeIO()
  .registerExtensions([KHRDracoMeshCompression])
  .registerDependencies({ 'draco3d.encoder': await draco.createEncoderModule() });
await io.write('plain.glb', model);
for (const [name, flags] of [['quantised', ''], ['meshopt-ext', '-cc -vpf -ce ext'], ['meshopt-khr', '-cz -ce khr']]) {
  execSync(`npx gltfpack -i plain.glb -o ${name}.glb ${flags}`);
}
model.createExtension(KHRDracoMeshCompression).setRequired(true);
await io.write('draco.glb', model);
