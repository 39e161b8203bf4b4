// @ts-check
import { get } from "./api.js";
import { changeButton, removeButton } from "./change.js";
import { card, fill, h, note, select, sized, table, valueOf } from "./dom.js";
import { logTable } from "./log.js";
import { audience, deviceOptions, hostName, linkTo, oneIn, verdictBadge, visitHeadings, visitRow } from "./parts.js";

/** The gauge runs over this many powers of ten of the share of honest sites. */
const decades = 6;

/** @param {number} share */
const position = (share) => Math.min(-Math.log10(Math.max(share, 1e-12)) / decades, 1);

/** @param {Why} why */
function gauge(why) {
  const zone = (/** @type {string} */ name, /** @type {number} */ share) =>
    share > 0 && sized(position(share), h(`i.${name}`, null, h("span", null, name === "warn" ? "Warn" : "Block")));
  const meaning = why.score === 0 ? "It is well known or local, so the model does not judge it."
    : why.score < 0.9 ? "It looks like an ordinary unknown site." : `About ${oneIn(1 - why.score)} honest, unknown sites looks this bad.`;
  return [
    h("p", null, h("strong", null, Number(why.score.toFixed(7))), " ", h("span.quiet", null, meaning)),
    h("div.gauge", { "aria-hidden": "true" }, zone("warn", why.warn_at), zone("bad", why.block_at), sized(position(1 - why.score), h("b"))),
  ];
}

/** @param {Why} why @param {Device[]} devices */
function decider(why, devices) {
  if (why.override) return [`An override for ${audience(why.override, devices)}: `, h("code", null, `${why.override.action} ${why.rule}`)];
  if (why.rule) return [why.locked ? "A locked rule in the config: " : "A rule in the config: ", h("code", null, why.rule)];
  return { list: "A list", classifier: "The model", grant: "The user's continue", rule: "A built-in rule" }[why.decided_by] ?? "Nothing speaks against it";
}

/** @param {Why} why @param {string} client @param {Device[]} devices */
function verdict(why, client, devices) {
  const given = { target: why.host, device: client };
  const facts = [
    ["Decided by", decider(why, devices)],
    why.reasons.length > 0 && ["Reasons", h("ul", null, why.reasons.map((reason) => h("li", null, reason.text, h("span.tag", null, reason.kind))))],
    ["Policy", [why.policy, why.mode !== "enforce" && note(why.mode === "paused" ? "Paused, so it is let through." : "In monitor mode, so it is let through.")]],
    ["Score", gauge(why)],
  ];
  return [
    h("div.heading", null,
      h("p.subject", null, verdictBadge(why), h("span.host", null, why.url ?? why.host)),
      h("div.tools", null,
        why.override && removeButton("Remove override", `overrides/${why.override.id}`, "The override is removed."),
        why.action !== "allow" && !why.locked && changeButton("allow", given, ".primary"),
        why.action !== "block" && changeButton("block", { target: why.host }))),
    h("dl", null, facts.map((fact) => fact && [h("dt", null, fact[0]), h("dd", null, fact[1])])),
  ];
}

/** @param {URLSearchParams} query @returns {View} */
export function why(query) {
  const [target, client] = [query.get("target") ?? "", query.get("client") ?? ""];
  const [chooser, answer, visitors, stops] = [h("div"), h("section.card"), h("div"), h("div.log")];
  /** @type {Entry[]} */
  let entries = [];
  return {
    root: [h("div.heading", null, h("h1", null, "Why"), chooser), answer, card("Who reached it", visitors), card("In the log", stops)],
    async refresh() {
      const [judged, visits, devices] = await Promise.all([get("why", { target, client }), get("visits", { target }), get("devices")]);
      if (!chooser.hasChildNodes()) {
        const known = deviceOptions(devices);
        if (client && !known.some(([identity]) => identity === client)) known.unshift([client, client]);
        const device = select("Device", [["", "For the default policy"], ...known.map(([identity, text]) => [identity, `For ${text}`])], client,
          () => (location.hash = linkTo("why", { target, client: valueOf(device) })));
        chooser.append(device);
      }
      fill(answer, verdict(judged, client, devices));
      fill(visitors, table(["Name", ...visitHeadings], visits.map((visit) => [hostName(visit.host, visit), ...visitRow(visit)]),
        "No visit is remembered. Those to well-known sites, and under a policy without look-back, never are."));
      entries = [...await get("log", { q: judged.host, limit: "30", after: `${entries[0]?.id ?? 0}` }), ...entries].slice(0, 30);
      fill(stops, logTable(entries, "It is not in the log."));
    },
  };
}
