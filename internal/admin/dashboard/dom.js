// @ts-check
// Building the page. Strings only ever become text nodes, never markup.

/** @param {Child[]} children @returns {(Node | string)[]} */
function nodes(children) {
  return children.flatMap((child) => {
    if (Array.isArray(child)) return nodes(child);
    return child instanceof Node ? [child] : child || child === 0 ? [String(child)] : [];
  });
}

/**
 * h makes an element from "tag.class.class", its attributes or handlers, and its children.
 * @param {string} selector @param {Record<string, unknown> | null} [attributes] @param {Child[]} children
 */
export function h(selector, attributes, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  for (const [name, value] of Object.entries(attributes ?? {})) {
    if (typeof value === "function") element.addEventListener(name, /** @type {EventListener} */ (value));
    else if (value !== false && value !== undefined) element.setAttribute(name, value === true ? "" : String(value));
  }
  element.append(...nodes(children));
  return element;
}

/** @param {string} id */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @param {Element} control */
export const valueOf = (control) => /** @type {HTMLInputElement} */ (control).value;

const controls = "a, button, input, select";

/**
 * fill replaces an element's content only if that changes it, and keeps the keyboard's place.
 * @param {HTMLElement} element @param {Child[]} children
 */
export function fill(element, ...children) {
  const next = h("div", null, children);
  if (next.innerHTML === element.innerHTML) return;
  const focused = document.activeElement;
  const place = [...element.querySelectorAll(controls)].findIndex((control) => control === focused);
  element.replaceChildren(...next.childNodes);
  if (place < 0) return;
  const now = /** @type {HTMLElement[]} */ ([...element.querySelectorAll(controls)]);
  (now.find((control) => control.isEqualNode(focused)) ?? byId("view")).focus({ preventScroll: true });
}

/** @param {number} share of the parent's width or height, from 0 to 1 @param {HTMLElement} element */
export function sized(share, element) {
  element.style.setProperty("--share", `${(100 * share).toFixed(2)}%`);
  return element;
}

/** @param {string} title @param {Child} body @param {Child} [tools] */
export const card = (title, body, tools) => h("section.card", null, h("div.heading", null, h("h2", null, title), tools), body);

/** @param {Child[]} text */
export const empty = (...text) => h("p.empty", null, text);

/** @param {Child[]} text */
export const note = (...text) => h("span.note", null, text);

/** @param {string} tone @param {string} text */
export const badge = (tone, text) => h(`span.badge.${tone}`, null, text);

/**
 * table takes headings, of which "#" starts one over figures. On a phone each row becomes a small card.
 * @param {string[]} headings @param {Child[][]} rows @param {string} none
 */
export function table(headings, rows, none) {
  if (rows.length === 0) return empty(none);
  const columns = headings.map((text) => ({ label: text.replace("#", ""), kind: text.startsWith("#") ? ".figure" : "" }));
  return h("table", null,
    h("thead", null, h("tr", null, columns.map((c) => h(`th${c.kind}`, { scope: "col" }, c.label)))),
    h("tbody", null, rows.map((row) => h("tr", null, columns.map((c, i) => h(`td${c.kind}`, { "data-label": c.label }, row[i]))))));
}

/** @param {string} label @param {string[][]} options each a value and its text @param {string} chosen @param {() => void} [change] */
export function select(label, options, chosen, change) {
  return h("select", { "aria-label": label, change }, options.map(([value, text]) => h("option", { value, selected: value === chosen }, text)));
}

/** @param {unknown} error */
export function messageOf(error) {
  const text = error instanceof Error ? error.message : String(error);
  return `${text[0].toUpperCase()}${text.slice(1)}.`;
}

let toastTimer = 0;

/** @param {string} text */
export function toast(text) {
  byId("toast").textContent = text;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (byId("toast").textContent = ""), 5000);
}

export const refreshNow = () => void dispatchEvent(new Event("refresh"));

/**
 * button runs work, shows the text that it returns or its error, and refreshes the page.
 * fill keeps a button whose markup is the same, so key must differ wherever work does.
 * @param {string} selector its classes, such as ".primary" @param {string} text @param {string} key @param {() => Promise<string | void> | void} work
 */
export function button(selector, text, key, work) {
  const click = async () => {
    const outcome = await (async () => work())().catch(messageOf);
    if (outcome) toast(outcome);
    refreshNow();
  };
  return h(`button${selector}`, { type: "button", "data-key": key, click }, text);
}
