// Numbers and times, as the page writes them.

/** Stands for a value that is not known. */
export const unknown = "–";

const grouped = new Intl.NumberFormat("en");
const rounded = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });
const shortened = new Intl.NumberFormat("en", { maximumSignificantDigits: 3, notation: "compact" });

/** @param {number} n */
export const count = (n) => grouped.format(n);

/** @param {number} n */
export const compact = (n) => shortened.format(n);

/** @param {number} n */
export function bytes(n) {
	const units = ["B", "KiB", "MiB", "GiB", "TiB", "PiB"];
	let unit = 0;
	for (; n >= 1000 && unit < units.length - 1; unit++) n /= 1024;
	return `${rounded.format(n)} ${units[unit]}`;
}

/** @param {number} seconds */
export const duration = (seconds) => (seconds < 1 ? `${rounded.format(seconds * 1000)} ms` : `${rounded.format(seconds)} s`);

/** @param {number} time In milliseconds since 1970. */
export const clock = (time) => new Date(time).toLocaleTimeString("en-GB");

/**
 * @param {number} n
 * @param {string} noun
 */
export const plural = (n, noun) => `${count(n)} ${noun}${n === 1 ? "" : "s"}`;
