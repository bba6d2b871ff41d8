// Reads the path of the page's script and then jobs, a line of JSON each, and prints the page's answers.
import { createRequire } from "node:module";
import { createInterface } from "node:readline";
import { pathToFileURL } from "node:url";

const dawn = await import(pathToFileURL(createRequire(import.meta.url).resolve("webgpu")));
Object.assign(globalThis, dawn.globals, { isSecureContext: true });
Object.defineProperty(globalThis, "navigator", { value: { gpu: dawn.create([]) } });

let page, gpu;
for await (const line of createInterface({ input: process.stdin })) {
  const message = JSON.parse(line);
  if (!page) {
    page = await import(pathToFileURL(message));
    gpu = await page.openGpu();
    console.log(JSON.stringify(gpu.facts));
    continue;
  }
  const { job } = message;
  const bytesOf = (name) => new Uint8Array(Buffer.from(message.blobs[name], "base64"));
  const blobs = new Map(job.blobs.map((name) => [name, bytesOf(name)]));
  try {
    const { outputs, timing } = await page.play(gpu, job, blobs);
    const worst = job.outputs.map((output, at) => page.worstBlocks(output, outputs[at], blobs));
    const blocks = worst.map(({ chosen }) => chosen);
    const data = worst.map(({ parts }) => Buffer.concat(parts.map((part) => Buffer.from(part))));
    const encoded = data.map((bytes) => bytes.toString("base64"));
    console.log(JSON.stringify({ kind: "result", timing, blocks, data: encoded }));
  } catch (error) {
    console.log(JSON.stringify({ kind: "failure", message: error.message }));
  }
}
