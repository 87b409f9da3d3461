// @ts-check

/** @typedef {{key: string, instances: number, passing: number}} Tally */
/** @typedef {{keys: number, instances: number, passing: number, services: Tally[]}} Summary */
/** @typedef {{protocol: string, address: string, port: number, metadata?: Record<string, string>,
 *   check: {interval: number, healthPath?: string}, health: "starting" | "passing" | "failing", since: string, reason?: string}} Entry */

const refreshMillis = 2000;
const patienceMillis = 5000;

/** @param {string} id */
const element = (id) => /** @type {HTMLElement} */ (document.getElementById(id));
const filter = /** @type {HTMLInputElement} */ (element("filter"));
const token = /** @type {HTMLInputElement} */ (element("token"));

/**
 * @template T
 * @param {string} path
 * @param {Record<string, string>} query
 * @returns {Promise<T>}
 */
async function get(path, query) {
  const response = await fetch(`${path}?${new URLSearchParams(query)}`, {
    headers: token.value ? { Authorization: `Bearer ${token.value.trim()}` } : {},
    signal: AbortSignal.timeout(patienceMillis),
  });
  if (response.status === 401) element("login").hidden = false;
  const body = await response.json();
  if (!response.ok) throw new Error(body.error.message);
  return body;
}

/**
 * @param {(string | Node)[]} contents
 * @param {number} marked the cell that gets the class
 * @param {string} className
 */
function row(contents, marked, className) {
  const tr = document.createElement("tr");
  for (const content of contents) tr.insertCell().append(content);
  tr.cells[marked].className = className;
  return tr;
}

/** @param {Tally} tally */
function serviceRow({ key, instances, passing }) {
  const [serviceId, tag = ""] = key.split("|");
  const link = document.createElement("a");
  link.href = `#${new URLSearchParams({ serviceId, tag })}`;
  link.textContent = serviceId;
  return row([link, tag, `${passing} of ${instances}`], 2, passing === instances ? "passing" : passing ? "degraded" : "failing");
}

/** @param {Entry} entry */
function instanceRow({ protocol, address, port, metadata = {}, check, health, since, reason }) {
  const host = address.includes(":") && !address.startsWith("[") ? `[${address}]` : address;
  return row([
    `${protocol}://${host}:${port}`,
    reason ? `${health}: ${reason}` : health,
    new Date(since).toLocaleString(),
    `${check.healthPath ? `GET ${check.healthPath}` : "TTL"}, ${check.interval / 1000} s`,
    Object.entries(metadata).map(([name, value]) => `${name}: ${value}`).join("\n"),
  ], 1, health);
}

/**
 * Rows that are the same stay, and so keep their focus and selection.
 * @param {string} id
 * @param {HTMLTableRowElement[]} rows
 */
function fill(id, rows) {
  const body = element(id);
  rows.forEach((tr, i) => {
    const old = body.children[i];
    if (!old) body.append(tr);
    else if (!old.isEqualNode(tr)) old.replaceWith(tr);
  });
  while (body.children.length > rows.length) body.lastElementChild?.remove();
}

/** @returns {Promise<() => void>} a function that shows what was read */
async function read() {
  const { serviceId = "", tag = "" } = Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
  /** @type {[Summary, Entry[]]} */
  const [{ keys, instances, passing, services }, entries] = await Promise.all([
    get("/services/summary", { contains: filter.value.trim() }),
    serviceId ? get("/services/health", { serviceId, tag }) : [],
  ]);
  return () => {
    const cut = services.length < keys ? `. Showing the first ${services.length}: use the filter` : "";
    element("totals").textContent = `Services: ${keys}. Instances passing: ${passing} of ${instances}${cut}.`;
    element("chosen").textContent = `${serviceId}${tag && ` (${tag})`}${entries.length ? "" : " has no instances"}`;
    element("detail").hidden = !serviceId;
    element("problem").hidden = true;
    fill("services", services.map(serviceRow));
    fill("instances", entries.map(instanceRow));
  };
}

let latest = 0;

async function refresh() {
  const turn = ++latest;
  const show = await read().catch((/** @type {Error} */ error) => () => {
    element("problem").textContent = `Not up to date: ${error.message}`;
    element("problem").hidden = false;
  });
  if (turn !== latest) return;
  show();
  setTimeout(() => turn === latest && refresh(), refreshMillis);
}

addEventListener("hashchange", refresh);
addEventListener("input", refresh);
refresh();
