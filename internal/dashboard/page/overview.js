// What the page says of the cluster as a whole.

import { html } from "./dom.js";
import { clock, count, plural, unknown } from "./format.js";
import { alarmsOf, furthest, replicasOf } from "./status.js";

/** @import { Cluster } from "./status.js" */

/**
 * Returns the worst that is true of the cluster.
 * @param {Cluster} cluster
 * @returns {[verdict: string, tone: "good" | "warn" | "bad"]}
 */
export function verdictOn(cluster) {
	const alarms = alarmsOf(cluster).size;
	if (!cluster.clusterId) return ["Waiting for members", "warn"];
	if (!leaderOf(cluster)) return ["No leader", "bad"];
	const groups = cluster.groups ?? [], leaderless = groups.filter(({ leader }) => !leader).length;
	if (leaderless > 0) return [`${plural(leaderless, "group")} with no leader`, "bad"];
	const suspended = groups.filter(({ state }) => state === "suspended").length + Number(furthest(cluster.members)?.status.suspended ?? false);
	if (suspended > 0) return [suspended > groups.length ? "Suspended" : `${plural(suspended, "group")} suspended`, "warn"];
	if (alarms > 0) return [plural(alarms, "alarm"), "warn"];
	return ["Healthy", "good"];
}

/**
 * A leader that cannot be reached is none, though the others have yet to notice.
 * @param {Cluster} cluster
 */
function leaderOf(cluster) {
	return cluster.members.find(({ id, status }) => id === cluster.leader && status?.running);
}

/** @param {Cluster} cluster */
export function tiles(cluster) {
	const { members } = cluster, leader = leaderOf(cluster), state = furthest(members)?.status;
	const up = members.filter(({ status }) => status?.running).length;
	const supported = Math.min(...members.map(({ status }) => status?.maxServiceVersion ?? 0));
	const groups = cluster.groups ?? [], ofDefault = groups.length > 0 ? ", default group" : "";
	const others = groups.map(({ name }) => furthest(replicasOf(cluster, name))?.status);
	const total = (/** @type {"sessions" | "timers"} */ key) => (state ? count(others.reduce((sum, other) => sum + (other?.[key] ?? 0), state[key])) : unknown);
	return [
		tile("Leader", leader ? `Member ${leader.id}` : "None", state ? `term ${count((leader?.status ?? state).term)}${ofDefault}` : "", leader ? "" : "bad"),
		tile("Members up", `${up} of ${members.length}`, up < members.length ? `${members.length - up} not running` : "all running", up < members.length ? "warn" : ""),
		tile("Service version", state ? String(state.serviceVersion) : unknown, (state && supported > state.serviceVersion ? `can be upgraded to ${supported}` : "active") + ofDefault),
		tile("Sessions", total("sessions"), "open, or just closed"),
		tile("Timers", total("timers"), "pending"),
	];
}

/**
 * @param {string} label
 * @param {string} value
 * @param {string} note
 * @param {"" | "warn" | "bad"} tone
 */
function tile(label, value, note, tone = "") {
	return html("div", "card", html("dt", "", label), html("dd", tone, value, html("small", "", note)));
}

/** @param {Cluster} cluster */
export function alarmItems(cluster) {
	return [...alarmsOf(cluster)].map(([text, ids]) =>
		html("li", "notice warn", html("span", "", text), html("small", "", `on member${ids.length > 1 ? "s" : ""} ${ids.join(", ")}`)),
	);
}

/**
 * Says that the page's own member does not answer, and offers the others.
 * @param {string} reason
 * @param {{cluster: Cluster, time: number} | null} last Its last answer.
 */
export function outageNotice(reason, last) {
	const others = last?.cluster.members.filter(({ id }) => id !== last.cluster.answering) ?? [];
	const links = others.map(({ id, address }) => {
		const link = html("a", "", `Member ${id}`);
		link.setAttribute("href", `${location.protocol}//${address}${location.pathname}`);
		return link;
	});
	return html("div", "notice bad",
		html("strong", "", `${last ? `Member ${last.cluster.answering}` : location.host}, which serves this page, cannot be reached.`),
		html("p", "", reason),
		html("p", "", last ? `What follows is from ${clock(last.time)}. ` : "", "This page keeps trying."),
		...(links.length > 0 ? [html("p", "", "The cluster may still be working. Ask another member:", ...links)] : []),
	);
}
