// @ts-check
import { get } from "./api.js";
import { openChange } from "./change.js";
import { button, fill, h, note, refreshNow, table, valueOf } from "./dom.js";
import { ago, count, linkTo } from "./parts.js";

const maxShown = 300;

/** @param {Device} d */
function deviceRow(d) {
  const identity = d.mac ?? d.addresses[0];
  const more = d.addresses.length - 2;
  return [
    [h("a", { href: linkTo("log", { client: identity }) }, d.name ?? d.addresses[0]), note(d.mac)],
    [d.addresses.slice(0, 2).join(", "), more > 0 && note(`and ${more} more`)], d.policy,
    count(d.requests), count(d.stopped), h(d.threats ? "strong.bad" : "span", null, count(d.threats)), ago(d.last_seen),
    button(".changes", "Pause…", identity, () => openChange("pause", { device: identity })),
  ];
}

/** @returns {View} */
export function devices() {
  const words = h("input", { type: "search", "aria-label": "Find a device", placeholder: "Find a device", input: refreshNow });
  const results = h("div.card");
  return {
    root: [h("div.heading", null, h("h1", null, "Devices"), words), results, h("p.quiet", null, "Counts are since the gateway started.")],
    async refresh() {
      const wanted = valueOf(words).trim().toLowerCase();
      const found = (await get("devices")).filter((d) => [d.name, d.mac, d.policy, ...d.addresses].join(" ").toLowerCase().includes(wanted));
      fill(results,
        table(["Device", "Address", "Policy", "#Requests", "#Other stops", "#Threats", "Last seen", ""], found.slice(0, maxShown).map(deviceRow), "No such device has used the gateway."),
        found.length > maxShown && h("p.more.quiet", null, `Search to find the other ${count(found.length - maxShown)}.`));
    },
  };
}
