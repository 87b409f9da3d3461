// Asks for the status every second, and shows it.

import { Chart } from "./chart.js";
import { fill, find, html } from "./dom.js";
import { compact, duration } from "./format.js";
import { GroupTable } from "./groups.js";
import { History } from "./history.js";
import { memberRow } from "./members.js";
import { alarmItems, outageNotice, tiles, verdictOn } from "./overview.js";
import { fetchCluster } from "./status.js";

/** @import { Cluster } from "./status.js" */

const pollInterval = 1000;

const history = new History();
const groups = new GroupTable();
const charts = [
	new Chart("#throughput", [{ key: "rate", label: "callbacks a second", tone: "accent" }], compact),
	new Chart("#latency", [{ key: "p50", label: "median", tone: "accent" }, { key: "p99", label: "99th percentile", tone: "warn" }], duration),
];
/** @type {{cluster: Cluster, time: number} | null} */
let last = null;

/**
 * @param {string} verdict
 * @param {"good" | "warn" | "bad"} tone
 */
function announce(verdict, tone) {
	fill(find("#verdict"), [html("span", `pill ${tone}`, verdict)]);
	document.title = `${verdict} · Lockstep`;
}

/** @param {Cluster} cluster */
function show(cluster) {
	announce(...verdictOn(cluster));
	fill(find("#source"), [`${cluster.clusterId ? `Cluster ${cluster.clusterId}, as` : "As"} member ${cluster.answering} sees it`]);
	fill(find("#outage"), []);
	fill(find("#summary"), tiles(cluster));
	fill(find("#alarms"), alarmItems(cluster));
	fill(find("#members"), cluster.members.map(memberRow));
	groups.show(cluster.groups ?? [], history.rates);
}

async function refresh() {
	const cluster = await fetchCluster().catch((/** @type {Error} */ error) => {
		announce("Disconnected", "bad");
		fill(find("#outage"), [outageNotice(error.message, last)]);
		return null;
	});
	history.add(Date.now(), cluster);
	if (cluster) {
		last = { cluster, time: Date.now() };
		show(cluster);
	}
	document.body.classList.toggle("stale", !cluster);
	for (const chart of charts) chart.draw(history.points);
}

function poll() {
	refresh().finally(() => setTimeout(poll, pollInterval));
}

poll();
