// Turns the members' running totals into rates and percentiles.

import { furthest, replicasOf } from "./status.js";

/** @import { Bucket, Cluster, Member } from "./status.js" */

/**
 * @typedef {object} Point What happened since the point before. Null means that it is not known.
 * @property {number} time In milliseconds, on the browser's clock.
 * @property {number | null} rate Callbacks a second, in all the groups whose rates are known.
 * @property {number | null} p50 Seconds to commit.
 * @property {number | null} p99
 * @property {number} newLeader The member that took over, or 0.
 */

/** How long a point is kept, in milliseconds. */
export const retention = 5 * 60 * 1000;

const defaultGroupId = 1;

export class History {
	/** @type {Point[]} */
	points = [];
	/**
	 * Each group's latest rate, by its id.
	 * @type {Map<number, number | null>}
	 */
	rates = new Map();
	/** @type {Map<number, Meter>} */
	#meters = new Map();
	/** @type {Cluster | null} */
	#previous = null;
	#clusterId = "";
	#leader = 0;

	/**
	 * @param {number} time
	 * @param {Cluster | null} cluster Null if there was no answer, which leaves a gap.
	 */
	add(time, cluster) {
		if (cluster?.clusterId && cluster.clusterId !== this.#clusterId) {
			this.#clusterId = cluster.clusterId;
			this.#previous = null;
			this.#leader = 0;
			this.#meters.clear();
		}
		/** @type {Point} */
		const point = { time, rate: this.#measure(cluster), p50: null, p99: null, newLeader: 0 };
		if (cluster && this.#previous) {
			const commits = commitsBetween(this.#previous, cluster);
			point.p50 = quantile(commits, 0.5);
			point.p99 = quantile(commits, 0.99);
		}
		if (cluster?.leader) {
			if (this.#leader && cluster.leader !== this.#leader) point.newLeader = cluster.leader;
			this.#leader = cluster.leader;
		}
		this.#previous = cluster;
		this.points = [...this.points.filter((old) => old.time < time && old.time >= time - retention), point];
	}

	/**
	 * Reads every group's meter, and returns the total.
	 * @param {Cluster | null} cluster
	 */
	#measure(cluster) {
		if (!cluster) {
			for (const meter of this.#meters.values()) meter.read([]);
			return null;
		}
		const replicas = new Map([[defaultGroupId, cluster.members]]);
		for (const { id, name } of cluster.groups ?? []) replicas.set(id, replicasOf(cluster, name));
		this.#meters = new Map([...replicas.keys()].map((id) => [id, this.#meters.get(id) ?? new Meter()]));
		this.rates = new Map([...this.#meters].map(([id, meter]) => [id, meter.read(replicas.get(id) ?? [])]));
		const known = [...this.rates.values()].filter((rate) => rate !== null);
		return known.length > 0 ? known.reduce((sum, rate) => sum + rate) : null;
	}
}

/** Follows one group's position. */
class Meter {
	/** @type {Member[]} */
	#previous = [];
	#highestPosition = 0;

	/**
	 * Returns the callbacks a second since the last reading, or null.
	 * @param {Member[]} replicas
	 */
	read(replicas) {
		const rate = rateBetween(this.#previous, replicas, this.#highestPosition);
		this.#highestPosition = Math.max(this.#highestPosition, furthest(replicas)?.status.position ?? 0);
		this.#previous = replicas;
		return rate;
	}
}

/**
 * Measures one member, on its own clock. A member that replays or catches up races
 * through old callbacks, so this takes the one that was furthest on, and gives null
 * while even that one is short of a position that has been seen.
 * @param {Member[]} before
 * @param {Member[]} after
 * @param {number} highestPosition
 */
function rateBetween(before, after, highestPosition) {
	const start = furthest(before.filter(({ id }) => statusOf(after, id)?.running));
	const end = start && statusOf(after, start.id);
	if (!end || end.position < highestPosition) return null;
	const seconds = (Date.parse(end.clock) - Date.parse(start.status.clock)) / 1000;
	const wasAhead = start.id === furthest(before)?.id;
	// A survivor may have been a little behind a leader that has since gone.
	const from = wasAhead ? start.status.position : highestPosition;
	return seconds > 0 && from >= highestPosition ? (end.position - from) / seconds : null;
}

/**
 * Returns the commits in between, counted by upper bound in rising order. Each member
 * counts only while it leads, so the sum over all is right across a change of leader.
 * @param {Cluster} before
 * @param {Cluster} after
 */
function commitsBetween(before, after) {
	/** @type {Map<number, number>} */
	const sum = new Map();
	for (const { id, status } of after.members) {
		const earlier = statusOf(before.members, id);
		if (!earlier || !status) continue; // its counts may be of any age
		const old = separate(earlier.commits), counts = separate(status.commits);
		const restarted = [...counts].some(([bound, count]) => count < (old.get(bound) ?? 0));
		for (const [bound, count] of counts) {
			sum.set(bound, (sum.get(bound) ?? 0) + count - (restarted ? 0 : (old.get(bound) ?? 0)));
		}
	}
	return [...sum].sort(([a], [b]) => a - b);
}

/**
 * Returns each bucket's own count, by its upper bound.
 * @param {Bucket[]} buckets
 */
function separate(buckets = []) {
	return new Map(buckets.map(({ seconds, count }, i) => [seconds || Infinity, count - (buckets[i - 1]?.count ?? 0)]));
}

/**
 * Interpolates within a bucket, as Prometheus does.
 * @param {[bound: number, count: number][]} buckets
 * @param {number} fraction
 */
function quantile(buckets, fraction) {
	let rank = fraction * buckets.reduce((total, [, count]) => total + count, 0);
	let lower = 0;
	for (const [bound, count] of buckets) {
		if (count > 0 && rank <= count) return bound === Infinity ? lower : lower + ((bound - lower) * rank) / count;
		rank -= count;
		lower = bound;
	}
	return null;
}

/**
 * @param {Member[]} members
 * @param {number} id
 */
function statusOf(members, id) {
	return members.find((member) => member.id === id)?.status;
}
