// Builds the page from nodes. A string is always text: nothing here parses HTML.

import { unknown } from "./format.js";

/** @typedef {Node | string} Child */

/**
 * @param {keyof HTMLElementTagNameMap} tag
 * @param {string} className
 * @param {...Child} children
 */
export function html(tag, className, ...children) {
	const element = document.createElement(tag);
	if (className) element.className = className;
	element.append(...children);
	return element;
}

/**
 * @param {keyof SVGElementTagNameMap} tag
 * @param {Record<string, string | number>} attributes
 * @param {...Child} children
 */
export function svg(tag, attributes, ...children) {
	const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
	for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
	element.append(...children);
	return element;
}

/**
 * @param {string} className
 * @param {Node | string | null} value Null if it is not known.
 * @param {string | null} [note]
 */
export function cell(className, value, note) {
	return html("td", className, value ?? unknown, ...(note ? [html("small", "", note)] : []));
}

/**
 * Returns an element that index.html has.
 * @param {string} selector
 */
export function find(selector) {
	const element = document.querySelector(selector);
	if (!element) throw new Error(`the page has no ${selector}`);
	return element;
}

/**
 * Makes children the content of parent. Nodes that are already right stay, so that a
 * selection or the focus outlives a refresh, and a screen reader hears only what is new.
 * @param {Node} parent
 * @param {Child[]} children
 */
export function fill(parent, children) {
	children.forEach((child, i) => {
		const node = typeof child === "string" ? new Text(child) : child;
		const old = parent.childNodes[i];
		if (!old) parent.appendChild(node);
		else if (old.cloneNode().isEqualNode(node.cloneNode())) fill(old, [...node.childNodes]);
		else old.replaceWith(node);
	});
	while (parent.childNodes.length > children.length) parent.lastChild?.remove();
}
