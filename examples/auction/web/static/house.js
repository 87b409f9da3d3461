// The JSON API, through whichever member is alive.

/**
 * @typedef {{id: bigint, name: string}} Participant
 * @typedef {{id: bigint, status: "PRE_OPEN"|"OPEN"|"CLOSED", price: bigint, bids: bigint, winner: bigint|null}} Update
 * @typedef {Update & {creator: bigint, name: string, description: string, start: string, end: string}} Auction
 * @typedef {{event: "listed", auctions: Auction[], members: string[]} | {event: "quiet"}
 *   | ({event: "created"} & Auction) | ({event: "updated"} & Update)} HouseEvent
 */

/** A member that is silent for this many milliseconds is frozen: a watch says something every two seconds. */
const silence = 8000;
const retryPause = 250;
/** How long a request is tried for. */
const patience = 30000;
/** After these statuses another member may do better. */
const retryable = [429, 503, 504];

/** The member that served the page comes first. */
let members = [location.origin];
let current = location.origin;

/** @param {string} failed a member that let us down, and may have been left already */
async function moveOn(failed) {
  if (current === failed) current = members[(members.indexOf(failed) + 1) % members.length];
  await new Promise((resolve) => setTimeout(resolve, retryPause * (0.5 + Math.random())));
}

/**
 * Reads numbers as bigints, since ids and prices have 64 bits.
 * @param {string} text
 */
function parse(text) {
  /** @type {(key: string, value: unknown, context?: {source: string}) => unknown} */
  const exact = (_, value, context) => (typeof value === "number" ? BigInt(context?.source ?? value) : value);
  return JSON.parse(text, exact);
}

/**
 * Makes a request. Every attempt has the same idempotency key, so it is applied at most once.
 * @template Answer
 * @param {"GET"|"POST"|"PUT"} method
 * @param {string} path
 * @param {Record<string, string|undefined>} [fields]
 * @returns {Promise<Answer>}
 */
export async function request(method, path, fields) {
  const headers = { "Idempotency-Key": crypto.getRandomValues(new Uint32Array(4)).join("-"), "Lockstep-Timeout": "5s" };
  for (const deadline = performance.now() + patience; performance.now() < deadline; ) {
    const member = current;
    const options = { method, headers, body: fields && JSON.stringify(fields), signal: AbortSignal.timeout(silence) };
    const answer = await fetch(member + path, { ...options, credentials: "include" })
      .then(async (response) => ({ status: response.status, body: parse(await response.text()) }))
      .catch(() => null);
    if (answer && answer.status < 300) return answer.body;
    if (answer && !retryable.includes(answer.status)) throw new Error(answer.body.error.message);
    await moveOn(member);
  }
  throw new Error("No member answers, so this may or may not have been done.");
}

/**
 * Watches for ever. Each connection begins with a "listed" event, which replaces all that went before.
 * @param {(event: HouseEvent, member: string) => void} onEvent
 * @param {() => void} onLoss
 */
export async function watch(onEvent, onLoss) {
  for (;;) {
    const member = current;
    const socket = new WebSocket(member.replace("http", "ws") + "/api/watch");
    await new Promise((lost) => {
      let watchdog = setTimeout(lost, silence);
      socket.onclose = lost;
      socket.onmessage = ({ data }) => {
        clearTimeout(watchdog);
        watchdog = setTimeout(lost, silence);
        /** @type {HouseEvent} */
        const event = parse(data);
        if (event.event === "listed") members = [...new Set([location.origin, ...event.members])];
        onEvent(event, member);
      };
    });
    socket.onmessage = null;
    socket.close();
    onLoss();
    await moveOn(member);
  }
}
