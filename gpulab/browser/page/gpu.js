// Opening the GPU behind the page, or finding out why there is none.

/** @import { Gpu } from "./types" */

const FEATURES = /** @type {const} */ (["shader-f16", "subgroups", "timestamp-query"]);
const LIMITS = /** @type {const} */ ([
  "maxBufferSize",
  "maxComputeInvocationsPerWorkgroup",
  "maxComputeWorkgroupSizeX",
  "maxComputeWorkgroupSizeY",
  "maxComputeWorkgroupSizeZ",
  "maxComputeWorkgroupStorageSize",
  "maxComputeWorkgroupsPerDimension",
  "maxStorageBufferBindingSize",
  "maxStorageBuffersPerShaderStage",
  "maxUniformBufferBindingSize",
]);

/**
 * A device with all that the adapter allows. An error's message is written for the reader.
 * @returns {Promise<Gpu>}
 */
export async function openGpu() {
  if (!globalThis.isSecureContext) {
    throw new Error("This page is not secure, and WebGPU needs https or localhost.");
  }
  if (!navigator.gpu) throw new Error("This browser has no WebGPU.");
  const adapter = await navigator.gpu.requestAdapter({ powerPreference: "high-performance" });
  if (!adapter) throw new Error("This browser's WebGPU finds no GPU that it can use.");

  const features = FEATURES.filter((name) => adapter.features.has(name));
  const limits = Object.fromEntries(LIMITS.map((name) => [name, adapter.limits[name]]));
  const device = await adapter.requestDevice({
    requiredFeatures: features,
    requiredLimits: limits,
  });
  // Most browsers tell only the vendor and the architecture, such as "nvidia ampere".
  const { description, vendor, architecture, isFallbackAdapter } = adapter.info;
  const name = description || `${vendor} ${architecture}`.trim() || "an unnamed GPU";
  const lost = device.lost.then(({ message }) => {
    throw new Error(`The browser lost its GPU. ${message}`);
  });
  lost.catch(() => {}); // It matters only to whoever is waiting for the device.
  const isSoftware = Boolean(isFallbackAdapter);
  return { device, lost, facts: { name, vendor, isSoftware, features, limits } };
}
