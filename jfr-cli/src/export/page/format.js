// Numbers for people to read.

/** @type {Record<string, [number, string][]>} */
const SCALES = {
  nanoseconds: [
    [3.6e12, "h"],
    [6e10, "min"],
    [1e9, "s"],
    [1e6, "ms"],
    [1e3, "µs"],
    [1, "ns"],
  ],
  bytes: [
    [2 ** 40, "TiB"],
    [2 ** 30, "GiB"],
    [2 ** 20, "MiB"],
    [2 ** 10, "KiB"],
    [1, "B"],
  ],
};

/** @param {number} count */
export function showSamples(count) {
  return `${count.toLocaleString("en-US")} ${count === 1 ? "sample" : "samples"}`;
}

/**
 * @param {number} amount
 * @param {string} unit
 */
export function showAmount(amount, unit) {
  const scales = SCALES[unit];
  if (!scales) {
    return showSamples(amount);
  }
  // 90 s is easier to read than 1.50 min.
  const [size, symbol] =
    scales.find(([size]) => amount >= size * (size > 1e9 && unit !== "bytes" ? 10 : 1)) ?? scales[scales.length - 1];
  const scaled = amount / size;
  return `${scaled.toFixed(size === 1 || scaled >= 100 ? 0 : scaled >= 10 ? 1 : 2)} ${symbol}`;
}

/**
 * @param {number} part
 * @param {number} whole
 */
export function ratio(part, whole) {
  return whole > 0 ? part / whole : 0;
}

/** @param {number} share */
export function showShare(share) {
  return `${(share * 100).toFixed(2)}%`;
}

/** @param {number} change */
export function showChange(change) {
  return `${change < 0 ? "−" : "+"}${showShare(Math.abs(change))}`;
}
