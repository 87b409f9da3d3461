// Draws the auctions and sends the forms. What people wrote is only ever set as text.

import { request, watch } from "./house.js";

/**
 * @typedef {import("./house.js").Auction} Auction
 * @typedef {import("./house.js").Participant} Participant
 * @typedef {{auction: Auction, element: HTMLElement}} Card
 */

/** The house removes an auction this many milliseconds after its close, with no event. */
const keptAfterClose = 60000;
/** A participant that every house has. A visitor acts as it until they choose or join. */
const responder = "501";

/** @type {Map<bigint, Card>} */
const cards = new Map();
/** @type {Map<bigint, string>} */
let names = new Map();
/** The latest load of the names. Each follows the one before, so that an old list never replaces a new one. */
let loading = Promise.resolve();
let loadWaits = false;

/**
 * @param {string} selector
 * @param {ParentNode} [within]
 */
const find = (selector, within = document) => /** @type {HTMLElement} */ (within.querySelector(selector));
const actor = /** @type {HTMLSelectElement} */ (find("#actor"));
const template = /** @type {HTMLTemplateElement} */ (find("#card"));

/** Isolates a name, so that its direction marks cannot reorder the words around it. @param {bigint} id */
const nameOf = (id) => `\u2068${names.get(id) || `Participant ${id}`}\u2069`;

/** Participants have no events, so they are fetched at each connection and when a stranger appears. */
async function loadNames() {
  /** @type {Participant[]} */
  const participants = await request("GET", "/api/participants");
  names = new Map(participants.map(({ id, name }) => [id, name]));
  actor.replaceChildren(...participants.map(({ id, name }) => new Option(name || `Participant ${id}`, String(id))));
  actor.value = sessionStorage.getItem("actor") ?? responder;
  cards.forEach(draw);
}

function refreshNames() {
  if (!loadWaits) {
    loadWaits = true;
    loading = loading.then(() => {
      loadWaits = false;
      return loadNames().catch(() => {}); // ids stand in until the next try
    });
  }
  return loading;
}

/** @param {string} time */
function until(time) {
  const seconds = Math.max(0, Math.ceil((Date.parse(time) - Date.now()) / 1000));
  if (seconds >= 3600) return `on ${new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle: "short" })}`;
  return `in ${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, "0")}`;
}

/** @param {Card} card */
function draw({ auction, element }) {
  const { status, winner, bids } = auction;
  const texts = {
    timing: { PRE_OPEN: `Opens ${until(auction.start)}`, OPEN: `Closes ${until(auction.end)}`, CLOSED: "Closed" }[status] +
      ` · sold by ${nameOf(auction.creator)}`,
    name: auction.name,
    description: auction.description,
    price: auction.price.toLocaleString("en"),
    standing: winner === null ? "No bids" : `${nameOf(winner)} ${status === "CLOSED" ? "won" : "leads"} after ${bids} bid${bids > 1 ? "s" : ""}`,
  };
  for (const [part, text] of Object.entries(texts)) {
    const shown = find(`.${part}`, element);
    if (shown.textContent !== text) shown.textContent = text; // or a selection would be lost
  }
  find(".price", element).classList.toggle("long", texts.price.length > 10);
  find("form", element).hidden = status !== "OPEN";
  find("input", element).setAttribute("placeholder", `${auction.price + 1n} or more`);
  element.classList.toggle("leading", String(winner) === actor.value);
}

/**
 * Sends a form, one submission at a time, and shows a failure beside it.
 * @param {HTMLElement} element
 * @param {(fields: Record<string, string>) => Promise<unknown>} send
 */
function onSubmit(element, send) {
  const form = /** @type {HTMLFormElement} */ (element);
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    const [button, output] = [find("button", form), find("output", form)];
    button.toggleAttribute("disabled", true);
    output.textContent = "";
    try {
      await send(/** @type {Record<string, string>} */ (Object.fromEntries(new FormData(form))));
      form.reset();
    } catch (error) {
      output.textContent = /** @type {Error} */ (error).message;
    }
    button.toggleAttribute("disabled", false);
  });
}

/** Keeps an auction's card if it has one, so that a half-typed bid survives a reconnection. @param {Auction} auction */
function show(auction) {
  let element = cards.get(auction.id)?.element;
  if (!element) {
    element = find("article", /** @type {DocumentFragment} */ (template.content.cloneNode(true)));
    element.id = `auction-${auction.id}`;
    onSubmit(find("form", element), ({ price }) => request("POST", `/api/auctions/${auction.id}/bids`, { bidder: actor.value, price }));
    find("#auctions").append(element);
  }
  cards.set(auction.id, { auction, element });
  draw({ auction, element });
  if (auction.status === "CLOSED") setTimeout(remove, keptAfterClose, auction.id);
  if (!names.has(auction.winner ?? auction.creator)) refreshNames();
}

/** @param {bigint} id */
function remove(id) {
  cards.get(id)?.element.remove();
  cards.delete(id);
}

/**
 * @param {import("./house.js").HouseEvent} event
 * @param {string} member
 */
function apply(event, member) {
  if (event.event === "listed") {
    const listed = new Set(event.auctions.map(({ id }) => id));
    [...cards.keys()].filter((id) => !listed.has(id)).forEach(remove);
    event.auctions.forEach(show);
    showConnection(`Live through ${new URL(member).host}`, true);
    refreshNames();
  } else if (event.event === "created") {
    show(event);
  } else if (event.event === "updated") {
    const card = cards.get(event.id);
    if (card) show({ ...card.auction, ...event });
  }
  find("#empty").hidden = cards.size > 0;
}

/**
 * @param {string} text
 * @param {boolean} live
 */
function showConnection(text, live) {
  find("#connection").textContent = text;
  find("#connection").classList.toggle("live", live);
}

actor.addEventListener("change", () => {
  sessionStorage.setItem("actor", actor.value);
  cards.forEach(draw);
});
onSubmit(find("#join"), async ({ name }) => {
  const id = String(crypto.getRandomValues(new BigUint64Array(1))[0] >> 12n); // too many to collide
  await request("PUT", `/api/participants/${id}`, { name });
  sessionStorage.setItem("actor", id);
  await refreshNames();
});
onSubmit(find("#sell"), ({ name, description, duration }) =>
  request("POST", "/api/auctions", { creator: actor.value, name, description: description || undefined, duration }));
setInterval(() => cards.forEach(draw), 1000);
watch(apply, () => showConnection("Reconnecting…", false));
