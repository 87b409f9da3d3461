// The table of members.

import { cell, html } from "./dom.js";
import { bytes, count, plural } from "./format.js";

/** @import { Member, Status } from "./status.js" */

/** @param {Member} member */
export function memberRow({ id, address, role, replaces, lag, status }) {
	const [state, tone] = stateOf(status);
	const live = status?.running ? status : null;
	return html("tr", "",
		cell("", `Member ${id}`, address),
		cell("", role === "leader" ? html("span", "pill accent", role) : role, replaces ? `replaces ${replaces}` : share(id, status)),
		html("td", "", html("span", `pill ${tone}`, state), ...(status?.unfit ? [html("small", "reason", status.unfit)] : [])),
		cell("number", live && count(live.position)),
		cell("number", live && count(lag), live && (lag === 1 ? "entry" : "entries")),
		cell("number", live && String(live.serviceVersion), status && `supports ${versionRange(status)}`),
		live?.snapshotSize ? cell("number", bytes(live.snapshotSize), `at ${count(live.snapshotPosition)}`) : cell("number", live && "none"),
		cell("number", live && bytes(live.disk.used), live && `${bytes(live.disk.free)} free`),
	);
}

/**
 * Says how many groups a member has and leads, if it has any.
 * @param {number} id
 * @param {Status | null} status
 */
function share(id, status) {
	const replicas = Object.values(status?.groups ?? {});
	return replicas.length > 0 ? `leads ${count(replicas.filter(({ leader }) => leader === id).length)} of its ${plural(replicas.length, "group")}` : "";
}

/**
 * Returns the worst that is true of a member.
 * @param {Status | null} status
 * @returns {[state: string, tone: "good" | "warn" | "bad"]}
 */
function stateOf(status) {
	if (!status) return ["unreachable", "bad"];
	if (!status.running) return ["starting", "warn"];
	if (status.hung) return ["hung", "bad"];
	if (status.fenced) return ["fenced", "bad"];
	if (status.disk.low) return ["disk low", "warn"];
	if (status.unfit) return ["cannot lead", "warn"];
	return ["up", "good"];
}

/** @param {Status} status */
function versionRange({ minServiceVersion: min, maxServiceVersion: max }) {
	return min === max ? String(min) : `${min} to ${max}`;
}
