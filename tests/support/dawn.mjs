// Reads a JSON list of WGSL sources, and prints a JSON list of each one's errors.
import { createRequire } from "node:module";
import { json } from "node:stream/consumers";
import { pathToFileURL } from "node:url";

// Unlike import, require looks in NODE_PATH, so the package may be installed anywhere.
const { create } = await import(pathToFileURL(createRequire(import.meta.url).resolve("webgpu")));

// Dawn crashes if this object is collected, as a variable would be after its last use.
globalThis.gpu = create(["backend=null"]);
const adapter = await globalThis.gpu.requestAdapter();
const device = await adapter.requestDevice({ requiredFeatures: ["shader-f16", "subgroups"] });

const errors = [];
for (const code of await json(process.stdin)) {
  device.pushErrorScope("validation"); // Otherwise Dawn also prints each error.
  const { messages } = await device.createShaderModule({ code }).getCompilationInfo();
  await device.popErrorScope();
  errors.push(messages.filter((m) => m.type === "error").map((m) => `line ${m.lineNum}: ${m.message}`));
}
process.stdout.write("\n" + JSON.stringify(errors), () => process.exit());
