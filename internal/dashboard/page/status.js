// The admin API's status: the parts of admin.Cluster and peers.Status that the page reads.

/**
 * @typedef {object} Cluster
 * @property {string} clusterId Empty until the member that answers has joined one.
 * @property {number} answering
 * @property {number} leader 0 if there is none.
 * @property {Member[]} members
 * @property {Group[]} [groups] All but the default one.
 *
 * @typedef {object} Group
 * @property {number} id
 * @property {string} name
 * @property {string} kind Empty for the main service.
 * @property {number} leader
 * @property {number[]} voters
 * @property {number[]} joining
 * @property {number[]} leaving
 * @property {"lost" | "no leader" | "suspended" | "moving" | "degraded" | "ok"} state
 * @property {string} [reason]
 * @property {boolean} moving
 * @property {number} lag
 * @property {number} serviceVersion
 *
 * @typedef {object} Member
 * @property {number} id
 * @property {string} address
 * @property {"leader" | "voter" | "standby" | "joining" | "leaving"} role
 * @property {number} [replaces]
 * @property {number} lag
 * @property {Status | null} status Null if it cannot be reached.
 *
 * @typedef {object} Status
 * @property {string} clock
 * @property {boolean} running
 * @property {number} term
 * @property {number} leader
 * @property {number} position
 * @property {number} serviceVersion
 * @property {number} minServiceVersion
 * @property {number} maxServiceVersion
 * @property {number} sessions
 * @property {number} timers
 * @property {number} snapshotPosition
 * @property {number} snapshotSize
 * @property {{used: number, free: number, low?: boolean}} disk
 * @property {Bucket[]} [commits]
 * @property {boolean} [suspended]
 * @property {boolean} [hung]
 * @property {boolean} [fenced]
 * @property {string} [unfit]
 * @property {string[]} [alarms]
 * @property {Record<string, Replica>} [groups] Its replicas of the other groups.
 *
 * @typedef {Pick<Status, "running" | "leader" | "position" | "sessions" | "timers" | "fenced">} Replica
 *
 * @typedef {{seconds: number, count: number}} Bucket Cumulative. The last has 0 seconds, and counts all.
 */

// A member takes up to three seconds to give up on another.
const patienceSeconds = 5;

/**
 * Asks this page's member. An error's message says why there is no answer.
 * @returns {Promise<Cluster>}
 */
export async function fetchCluster() {
	const signal = AbortSignal.timeout(patienceSeconds * 1000);
	let response, body;
	try {
		response = await fetch("../admin/status", { method: "POST", signal });
		body = await response.text();
	} catch {
		throw new Error(signal.aborted ? `It gave no answer in ${patienceSeconds} seconds.` : "The connection failed.");
	}
	if (!response.ok) throw new Error(`It answered ${response.status}: ${body.trim().slice(0, 200)}`);
	return JSON.parse(body);
}

/**
 * Returns the sound, running member that has applied the most, if there is one.
 * @param {Member[]} members
 * @returns {Member & {status: Status} | undefined}
 */
export function furthest(members) {
	return members
		.flatMap(({ status, ...member }) => (status?.running && !status.fenced ? [{ ...member, status }] : []))
		.sort((a, b) => b.status.position - a.status.position)[0];
}

/**
 * Returns the members that run a group, each with that replica's status in place of the default group's.
 * @param {Cluster} cluster
 * @param {string} name
 * @returns {Member[]}
 */
export function replicasOf({ members }, name) {
	return members.flatMap(({ status, ...member }) =>
		status?.groups && Object.hasOwn(status.groups, name) ? [{ ...member, status: { ...status, fenced: false, ...status.groups[name] } }] : [],
	);
}

/**
 * Returns each alarm once, with the members that raise it.
 * @param {Cluster} cluster
 */
export function alarmsOf(cluster) {
	/** @type {Map<string, number[]>} */
	const alarms = new Map();
	for (const { id, status } of cluster.members) {
		for (const text of new Set(status?.alarms)) alarms.set(text, [...(alarms.get(text) ?? []), id]);
	}
	return alarms;
}
