// @ts-check
import { get } from "./api.js";
import { chart, legend } from "./chart.js";
import { card, empty, fill, h, note, select, sized, valueOf } from "./dom.js";
import { ago, count, counted, folded, hostName, linkTo, verdictBadge } from "./parts.js";

const shownThreats = 6;
const shownDevices = 6;

/** @param {string} tone @param {string} href @param {string} title @param {number} figure @param {string} detail */
const tile = (tone, href, title, figure, detail) =>
  h(`a.card.tile.${tone}`, { href }, h("span", null, title), h("strong", null, count(figure)), note(detail));

/** @param {Period[]} periods @param {Status} status @param {Device[]} devices */
function tiles(periods, status, devices) {
  const sum = (/** @type {keyof Counts} */ key) => periods.reduce((total, period) => total + period[key], 0);
  const waiting = status.incidents + status.reports;
  return [
    tile(sum("threats") ? "bad" : "plain", linkTo("log", { show: "threat=true" }), "Threats", sum("threats"), "phishing lists and the model"),
    tile("plain", linkTo("log", { show: "threat=false" }), "Other stops", sum("stopped"), `${((100 * sum("stopped")) / (sum("requests") || 1)).toFixed(1)}% of all requests`),
    tile("plain", "#devices", "Requests", sum("requests"), `from ${counted(devices.length, "device")}`),
    tile(waiting ? "warn" : "plain", "#inbox", "Needs a look", waiting, `${counted(status.incidents, "incident")}, ${counted(status.reports, "report")}`),
  ];
}

/** @param {(Entry & {gateway?: string})[]} entries */
function threatList(entries) {
  const latest = folded(entries.sort((a, b) => Date.parse(b.time) - Date.parse(a.time)), Infinity).slice(0, shownThreats);
  if (latest.length === 0) return empty("No threat has been seen.");
  return h("ul.feed", null, latest.map((entry) => h("li", null,
    verdictBadge(entry),
    h("div", null, hostName(entry.host, entry), note(entry.reason?.split("; ")[0])),
    h("div.side", null, h("bdi", null, entry.device ?? entry.client), note(entry.gateway && `on ${entry.gateway}, `, ago(entry.time))))));
}

/** @param {Device[]} devices */
function deviceList(devices) {
  const busiest = [...devices].sort((a, b) => b.requests - a.requests).slice(0, shownDevices);
  if (busiest.length === 0) return empty("No device has used the gateway yet. Give one its address for DNS.");
  return h("ul.ranking", null, busiest.map((d) => h("li", null,
    h("a", { href: linkTo("log", { client: d.mac ?? d.addresses[0] }) }, d.name ?? d.addresses[0]),
    note(d.threats > 0 && h("span.bad", null, counted(d.threats, "threat")), " ", count(d.requests)),
    h("span.meter", null, sized(d.requests / busiest[0].requests, h("i"))))));
}

/** @param {URLSearchParams} query @returns {View} */
export function overview(query) {
  const span = select("Period", [["day", "Last 24 hours"], ["hour", "Last hour"]], query.get("span") ?? "day",
    () => (location.hash = linkTo("overview", { span: valueOf(span) })));
  const [figures, activity, threats, ranking] = [h("div.tiles"), h("div"), h("div"), h("div")];
  return {
    root: [
      h("div.heading", null, h("h1", null, "Overview"), span), figures, card("Activity", activity, legend()),
      h("div.split", null,
        card("Latest threats", threats, h("a", { href: linkTo("log", { show: "threat=true" }) }, "All threats")),
        card("Busiest devices", ranking, h("a", { href: "#devices" }, "All devices"))),
    ],
    async refresh(status) {
      const [periods, own, peers, devices] = await Promise.all([
        get("activity", { span: valueOf(span) }), get("log", { threat: "true" }), get("fleet"), get("devices"),
      ]);
      fill(figures, tiles(periods, status, devices));
      fill(activity, chart(periods));
      fill(threats, threatList([...own, ...peers.flatMap((peer) => peer.threats.map((entry) => ({ ...entry, gateway: peer.name })))]));
      fill(ranking, deviceList(devices));
    },
  };
}
