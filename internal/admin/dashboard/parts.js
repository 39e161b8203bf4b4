// @ts-check
// How names, times, devices and verdicts are shown, the same in every view.
import { badge, h, note } from "./dom.js";

/** @param {number} number */
export const count = (number) => number.toLocaleString("en");

/** @param {number} number @param {string} thing */
export const counted = (number, thing) => `${count(number)} ${thing}${number === 1 ? "" : "s"}`;

/** @param {number} share */
export const oneIn = (share) => `1 in ${count(Number((1 / Math.max(share, 1e-9)).toPrecision(2)))}`;

/** @param {string} time @param {boolean} [withSeconds] */
export function clock(time, withSeconds) {
  const date = new Date(time);
  const day = date.toDateString() === new Date().toDateString() ? "" : `${date.toLocaleDateString([], { day: "numeric", month: "short" })} `;
  return day + date.toLocaleTimeString([], { hour: "2-digit", minute: "2-digit", second: withSeconds ? "2-digit" : undefined, hourCycle: "h23" });
}

/** @param {string} time */
export function ago(time) {
  const minutes = Math.floor((Date.now() - Date.parse(time)) / 60_000);
  const hours = Math.floor(minutes / 60);
  const text = minutes < 1 ? "just now" : hours < 1 ? `${minutes} min ago` : hours < 48 ? `${hours} h ago` : `${Math.floor(hours / 24)} days ago`;
  return h("time", { datetime: time, title: new Date(time).toLocaleString() }, text);
}

/** @param {string} view @param {Record<string, string>} query */
export const linkTo = (view, query) => `#${view}?${new URLSearchParams(query)}`;

/** @param {Client} who @returns {string} what an override calls the device, or nothing if the log masks it */
export const identityOf = (who) => who.mac ?? (who.client.includes("/") ? "" : who.client);

/**
 * hostName shows a name in its ASCII form. It leads to the verdict, and never to the site.
 * @param {string} target @param {Client} [who]
 */
export function hostName(target, who) {
  const link = h("a.host", { href: linkTo("why", { target, client: who ? identityOf(who) : "" }) }, target);
  return [link, target.includes("xn--") && h("span.tag", { title: "An international name, which a browser may draw like another" }, "IDN")];
}

/** @param {Client} who */
export const deviceName = (who) => (who.device ? [h("bdi", null, who.device), note(who.client)] : who.client);

/** @param {{action: Action, threat?: boolean, mode?: string}} verdict */
export function verdictBadge({ action, threat, mode = "enforce" }) {
  if (action === "allow") return badge("good", "Allowed");
  if (action === "continue") return badge("continued", "Continued");
  const tone = action === "warn" ? "warn" : threat ? "bad" : "plain";
  if (mode !== "enforce") return badge(`${tone}.hollow`, `Would ${action}`);
  return badge(tone, action === "warn" ? "Warned" : threat ? "Phishing" : "Blocked");
}

/** @param {Visit} visit */
export function visitRow(visit) {
  const warning = visit.continued ? badge("continued", "Continued") : visit.warned ? badge("warn", "Warned") : badge("plain", "Not warned");
  return [deviceName(visit), [visit.connected ? badge("bad", "Connected") : badge("plain", "Looked up"), " ", warning], clock(visit.first), clock(visit.last)];
}

export const visitHeadings = ["Device", "What happened", "First", "Last"];

/** @param {Override} override @param {Device[]} [devices] */
export function audience({ device, policy }, devices = []) {
  if (!device) return policy ? `policy ${policy}` : "everyone";
  const name = devices.find((d) => d.mac === device || d.addresses.includes(device))?.name;
  return name ? `${name} (${device})` : `device ${device}`;
}

/** @param {Device[]} devices */
export const deviceOptions = (devices) =>
  devices.map((d) => [d.mac ?? d.addresses[0], d.name ? `${d.name} (${d.addresses[0]})` : d.addresses[0]]);

/**
 * folded joins the entries of one visit, which asks for several record types at once.
 * @template {Entry} Kind @param {Kind[]} entries the latest first @param {number} window in milliseconds
 */
export function folded(entries, window) {
  /** @type {Map<string, Kind & {times: number}>} */
  const latest = new Map();
  return entries.flatMap((entry) => {
    const key = [entry.client, entry.host, entry.url, entry.action, entry.mode].join(" ");
    const same = latest.get(key);
    if (same && Date.parse(same.time) - Date.parse(entry.time) < window) return same.times++, [];
    const first = { ...entry, times: 1 };
    latest.set(key, first);
    return [first];
  });
}
