// @ts-check
import { call, get } from "./api.js";
import { badge, button, card, fill, h, note, table } from "./dom.js";
import { ago, count, counted } from "./parts.js";

/** A gateway reports every ten seconds. */
const silentAfter = 60_000;

/** @param {string | undefined} problem */
const condition = (problem) => (problem ? [badge("warn", "Trouble"), note(problem)] : badge("good", "Healthy"));

/** @param {List} list */
function listRow(list) {
  return [
    [list.name, note([list.category ?? "ordinary", list.feed ? "feed" : "file", `${list.action}s`].join(" · "))], count(list.entries),
    h("span", { title: list.skipped_causes }, count(list.skipped)), count(list.set_aside), list.updated ? ago(list.updated) : "never", condition(list.problem),
  ];
}

/** @param {Gateway} peer @param {Status} status */
function peerRow(peer, status) {
  const isSilent = Date.now() - Date.parse(peer.seen) > silentAfter;
  return [peer.name, peer.rules === status.rules_hash ? "The same" : badge("warn", "Different"), ago(peer.seen), condition(isSilent ? "it has stopped reporting" : undefined)];
}

/** @param {Status} status */
function about(status) {
  const test = async () => `Sent to ${counted((await (await call("POST", "alerts/test")).json()).sent, "webhook")}.`;
  const facts = [
    ["Name", status.name], ["Version", status.version], ["Started", ago(status.started)], ["Model trained", status.model_trained.slice(0, 10)],
    ["Config hash", h("code", null, status.config_hash)],
    ["Alerts", [counted(status.webhooks, "webhook"), " ", status.webhooks > 0 && button(".changes", "Send a test", "", test)]],
  ];
  return h("dl", null, facts.map(([name, value]) => [h("dt", null, name), h("dd", null, value)]));
}

/** @returns {View} */
export function health() {
  const cards = h("div.stack");
  return {
    root: [h("h1", null, "Health"), cards],
    async refresh(status) {
      const [lists, upstreams, peers] = await Promise.all([get("lists"), get("upstreams"), get("fleet")]);
      fill(cards,
        status.problems.length > 0 && card("Warnings", h("ul.problems", null, status.problems.map((problem) => h("li", null, problem)))),
        card("Lists", table(["List", "#Entries", "#Skipped", "#Set aside", "Updated", "Health"], lists.map(listRow), "The config has no lists.")),
        card("DNS upstreams", table(["Upstream", "#Latency", "Health"], upstreams.map((u) => [
          h("code", null, u.name), u.latency_seconds ? `${(1000 * u.latency_seconds).toFixed(1)} ms` : "–", condition(u.healthy ? undefined : u.problem),
        ]), "The config has no upstreams.")),
        status.fleet !== "off" && card("Other gateways", table(["Gateway", "Rules", "Last report", "Health"], peers.map((peer) => peerRow(peer, status)), "No other gateway has joined."),
          status.fleet === "connected" ? badge("good", "Store connected") : badge("warn", "Store down")),
        card("This gateway", about(status)));
    },
  };
}
