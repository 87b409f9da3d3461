// The table of groups.

import { cell, fill, find, html } from "./dom.js";
import { compact, count } from "./format.js";

/** @import { Group } from "./status.js" */

/** The filter reaches the rest. */
const maxRows = 100;

/**
 * The states, from worst to best.
 * @type {Record<Group["state"], "good" | "warn" | "bad" | "accent">}
 */
const tones = { lost: "bad", "no leader": "bad", suspended: "warn", degraded: "warn", moving: "accent", ok: "good" };
const states = Object.keys(tones);
const names = new Intl.Collator("en", { numeric: true });

export class GroupTable {
	#section = /** @type {HTMLElement} */ (find("#groups"));
	#filter = /** @type {HTMLInputElement} */ (find("#groups input"));
	#order = /** @type {HTMLSelectElement} */ (find("#groups select"));
	/** @type {(Group & {rate: number | null})[]} */
	#groups = [];

	constructor() {
		this.#section.addEventListener("input", () => this.#draw());
	}

	/**
	 * @param {Group[]} groups
	 * @param {Map<number, number | null>} rates By the groups' ids.
	 */
	show(groups, rates) {
		this.#groups = groups.map((group) => ({ ...group, rate: rates.get(group.id) ?? null }));
		this.#draw();
	}

	#draw() {
		const typed = this.#filter.value.toLowerCase().trim().replace(/\s+/g, " ");
		const busiest = this.#order.value === "rate";
		const matches = this.#groups
			.filter(({ name, kind, state }) => [name, kind, state].some((text) => text.includes(typed)))
			.sort((a, b) => (busiest ? (b.rate ?? 0) - (a.rate ?? 0) : states.indexOf(a.state) - states.indexOf(b.state)) || names.compare(a.name, b.name));
		const shown = matches.slice(0, maxRows), total = count(this.#groups.length);
		this.#section.hidden = this.#groups.length === 0;
		fill(find("#groups .quiet"), [shown.length < this.#groups.length ? `${count(shown.length)} of ${total}` : total]);
		fill(find("#groups tbody"), shown.map(groupRow));
	}
}

/** @param {Group & {rate: number | null}} group */
function groupRow({ name, kind, leader, voters, joining, leaving, state, reason, rate, lag, serviceVersion }) {
	const changes = [joining.length && `${joining.join(", ")} joining`, leaving.length && `${leaving.join(", ")} leaving`];
	return html("tr", "",
		cell("", name),
		cell(kind ? "" : "quiet", kind || "main"),
		cell("", leader ? `Member ${leader}` : null),
		cell("", voters.join(", ") || null, changes.filter(Boolean).join("; ")),
		html("td", "", html("span", `pill ${tones[state]}`, state), ...(reason ? [html("small", "reason", reason)] : [])),
		cell("number", rate === null ? null : compact(rate)),
		cell("number", serviceVersion ? count(lag) : null), // without a version no replica has answered
	);
}
