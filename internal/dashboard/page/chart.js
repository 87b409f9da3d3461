// A line chart of the latest points. Its legend reads the last one, or the one under the pointer.

import { fill, find, html, svg } from "./dom.js";
import { clock, unknown } from "./format.js";
import { retention } from "./history.js";

/** @import { Point } from "./history.js" */

/**
 * @typedef {{key: "rate" | "p50" | "p99", label: string, tone: "accent" | "warn"}} Series
 * @typedef {{x: (time: number) => number, y: (value: number) => number}} Scale
 */

const margin = { left: 52, right: 4, top: 16, bottom: 20 };
// The time axis grows from this many milliseconds to all that is kept.
const leastSpan = 30_000;
const leastLabelWidth = 80;

export class Chart {
	#plot;
	#legend;
	#series;
	#format;
	/** @type {Point[]} */
	#points = [];
	/** @type {number | null} */
	#pointerX = null;

	/**
	 * @param {string} figure A selector.
	 * @param {Series[]} series
	 * @param {(value: number) => string} format
	 */
	constructor(figure, series, format) {
		this.#plot = /** @type {SVGSVGElement} */ (find(`${figure} svg`));
		this.#legend = find(`${figure} .legend`);
		this.#series = series;
		this.#format = format;
		/** @param {number | null} x */
		const pointAt = (x) => {
			this.#pointerX = x;
			this.draw();
		};
		this.#plot.addEventListener("pointermove", (event) => pointAt(event.clientX - this.#plot.getBoundingClientRect().left));
		this.#plot.addEventListener("pointerleave", () => pointAt(null));
		new ResizeObserver(() => this.draw()).observe(this.#plot);
	}

	/** @param {Point[]} points */
	draw(points = this.#points) {
		this.#points = points;
		const last = points.at(-1);
		if (!last) return;
		const { width, height } = this.#plot.getBoundingClientRect();
		const right = width - margin.right, bottom = height - margin.bottom;
		const span = Math.min(Math.max(last.time - points[0].time, leastSpan), retention);
		const values = valueTicks(Math.max(...points.flatMap((point) => this.#series.map(({ key }) => point[key] ?? 0))));
		/** @type {Scale} */
		const scale = {
			x: (time) => right - ((last.time - time) / span) * (right - margin.left),
			y: (value) => bottom - (value / Math.max(...values)) * (bottom - margin.top),
		};
		const { x, y } = scale, pointerX = this.#pointerX;
		const pointed = pointerX === null ? null : points.reduce((a, b) => (Math.abs(x(b.time) - pointerX) < Math.abs(x(a.time) - pointerX) ? b : a));
		/** @param {Point} point */
		const marker = ({ time }) => svg("line", { class: "marker", x1: x(time), x2: x(time), y1: margin.top, y2: bottom });

		fill(this.#plot, [
			...values.flatMap((value) => [
				svg("line", { class: "grid", x1: margin.left, x2: right, y1: y(value), y2: y(value) }),
				svg("text", { x: margin.left - 8, y: y(value) + 4, "text-anchor": "end" }, this.#format(value)),
			]),
			...timeTicks(last.time, span, right - margin.left)
				.filter((time) => x(time) < width - leastLabelWidth / 3)
				.map((time) => svg("text", { x: x(time), y: height - 3, "text-anchor": "middle" }, clock(time))),
			...this.#series.flatMap((series) => trace(points, series, scale)),
			...points.filter((point) => point.newLeader).flatMap((point) => [
				marker(point),
				svg("text", { class: "takeover", x: x(point.time), y: margin.top - 5, "text-anchor": "end" }, `${point.newLeader} leads`),
			]),
			...(pointed ? [marker(pointed)] : []),
		]);
		fill(this.#legend, [
			...(pointed ? [html("span", "", clock(pointed.time))] : []),
			...this.#series.map(({ key, label, tone }) => {
				const value = (pointed ?? last)[key];
				return html("span", tone, `${label} `, html("b", key, value === null ? unknown : this.#format(value)));
			}),
		]);
	}
}

/**
 * Draws a series, with a gap wherever it is not known. A lone point is a dot.
 * @param {Point[]} points
 * @param {Series} series
 * @param {Scale} scale
 */
function trace(points, { key, tone }, { x, y }) {
	let line = "", area = "";
	points.forEach(({ time, [key]: value }, i) => {
		if (value === null) return;
		const at = `${x(time)} ${y(value)}`, ground = `${x(time)} ${y(0)}`;
		const first = (points[i - 1]?.[key] ?? null) === null, last = (points[i + 1]?.[key] ?? null) === null;
		line += `${first ? `M${at}` : ""}L${at}`;
		area += `${first ? `M${ground}` : ""}L${at}${last ? `L${ground}Z` : ""}`;
	});
	return [svg("path", { class: `area ${tone}`, d: area }), svg("path", { class: `line ${tone}`, d: line })];
}

/**
 * Returns round values from 0 to at least greatest.
 * @param {number} greatest
 */
function valueTicks(greatest) {
	if (greatest === 0) return [0, 1];
	const power = 10 ** Math.floor(Math.log10(greatest / 4));
	const step = power * ([1, 2, 5].find((factor) => 4 * factor * power >= greatest) ?? 10);
	return Array.from({ length: Math.ceil(greatest / step) + 1 }, (_, i) => i * step);
}

/**
 * Returns round times in the span that ends at end, as many as fit in width pixels.
 * @param {number} end
 * @param {number} span
 * @param {number} width
 */
function timeTicks(end, span, width) {
	const step = [10_000, 15_000, 30_000, 60_000].find((step) => (width * step) / span >= leastLabelWidth) ?? 120_000;
	const times = [];
	for (let time = end - (end % step); time >= end - span; time -= step) times.push(time);
	return times;
}
