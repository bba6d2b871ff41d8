// Comparing outputs with a reference: all of it if it is in the page, or else its block sums.

import { blobNamed } from "./stage.js";

/** @import { Blobs, Dtype, Output } from "./types" */

const ARRAYS = {
  float32: Float32Array,
  float64: Float64Array,
  int32: Int32Array,
  uint32: Uint32Array,
};

/** @param {ArrayBuffer} bytes @param {Dtype} dtype */
function numbersIn(bytes, dtype) {
  if (dtype !== "float16") return new ARRAYS[dtype](bytes);
  return Float32Array.from(new Uint16Array(bytes), (bits) => {
    const [sign, exponent, fraction] = [bits >> 15 ? -1 : 1, (bits >> 10) & 31, bits & 1023];
    if (exponent === 31) return fraction ? Number.NaN : sign * Number.POSITIVE_INFINITY;
    return sign * (exponent ? 1024 + fraction : 2 * fraction) * 2 ** (exponent - 25);
  });
}

/** @param {Output} output @param {ArrayBuffer} bytes */
function elementsOf({ dtype, first, count }, bytes) {
  return numbersIn(bytes, dtype).subarray(first, first + count);
}

/**
 * What is wrong with an output, or "" if it agrees with the whole reference.
 * @param {Output} output @param {ArrayBuffer} bytes @param {Blobs} blobs
 */
export function complaint(output, bytes, blobs) {
  if (!output.expected) return "";
  const wanted = numbersIn(blobNamed(blobs, output.expected.blob).buffer, output.expected.dtype);
  const got = elementsOf(output, bytes);
  let [first, wrong] = [0, 0];
  for (let at = 0; at < got.length; at++) {
    const isClose = Number.isFinite(wanted[at])
      ? Math.abs(got[at] - wanted[at]) <= output.atol + output.rtol * Math.abs(wanted[at])
      : Object.is(got[at], wanted[at]);
    if (!isClose && !wrong++) first = at;
  }
  if (!wrong) return "";
  const [is, should] = [got[first], wanted[first]].map((value) => +value.toPrecision(7));
  return `${wrong} of ${got.length} elements differ. Element ${first} is ${is} and should be ${should}.`;
}

/**
 * The blocks whose sums are furthest from the reference's, for Python to compare in full.
 * verdict.py makes the same sums, and explains them.
 * @param {Output} output @param {ArrayBuffer} bytes @param {Blobs} blobs
 */
export function worstBlocks(output, bytes, blobs) {
  const { block, count, first, returned } = output;
  const numbers = [...Array(Math.ceil(count / block)).keys()];
  if (output.sums) {
    const wanted = new Float64Array(blobNamed(blobs, output.sums).buffer);
    const got = elementsOf(output, bytes);
    const weights = Float64Array.from({ length: block }, (_, at) => weightAt(at));
    const distances = numbers.map((number) => {
      const values = got.subarray(number * block, (number + 1) * block);
      let [finite, others] = [0, 0];
      for (let at = 0; at < values.length; at++) {
        const value = values[at];
        if (Number.isFinite(value)) finite += weights[at] * value;
        else others += weights[at] * (Math.sign(value) || 3);
      }
      const [wantedFinite, wantedOthers, allowed] = wanted.subarray(3 * number);
      if (Math.abs(others - wantedOthers) > 1e-9) return Number.MAX_VALUE;
      return Math.abs(finite - wantedFinite) / allowed;
    });
    numbers.sort((a, b) => distances[b] - distances[a]);
  }
  const size = output.dtype === "float16" ? 2 : 4;
  const byteAt = (/** @type {number} */ element) => size * (first + Math.min(element, count));
  const chosen = numbers.slice(0, returned).sort((a, b) => a - b);
  const parts = chosen.map((n) => bytes.slice(byteAt(n * block), byteAt((n + 1) * block)));
  return { chosen, parts };
}

/** Between 1 and 2, with either sign. @param {number} position */
function weightAt(position) {
  let bits = Math.imul(position + 1, 0x9e3779b1);
  bits = Math.imul(bits ^ (bits >>> 15), 0x85ebca6b) >>> 8;
  return (bits & 1 ? -1 : 1) * (1 + bits / 2 ** 24);
}
