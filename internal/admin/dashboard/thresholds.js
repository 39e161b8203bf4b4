// @ts-check
import { get } from "./api.js";
import { card, empty, fill, h, refreshNow, select, table, valueOf } from "./dom.js";
import { clock, count, counted, hostName, oneIn, verdictBadge } from "./parts.js";

const steps = [0, 0.0001, 0.0002, 0.0005, 0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1];

/** @param {number} share */
const setting = (share) => (share ? `${share}` : "off");

/** @param {Preview} preview @param {Policy} policy @param {number} share */
function outcome(preview, policy, share) {
  if (!policy.look_back_seconds) return empty("This policy has look_back off, so no traffic is remembered to try a threshold on.");
  if (!preview.since) return empty("No device of this policy has reached an unknown site yet.");
  return [
    h("p.lead", null, `Of ${counted(preview.hosts, "unknown host")} reached since ${clock(preview.since)}, `, h("code", null, `warn_at: ${setting(share)}`),
      " would warn of ", h("strong", null, count(preview.warned_then)), `. The present setting, ${setting(policy.warn_at)}, warns of ${count(preview.warned_now)}.`),
    table(["Would be", "Name", "#Score"], preview.changes.map((c) => [verdictBadge({ action: c.action }), hostName(c.host), c.score.toFixed(5)]), "No verdict would change."),
  ];
}

/** @param {URLSearchParams} _ @param {Status} status @returns {View} */
export function thresholds(_, { policies }) {
  const chosen = () => policies.find((p) => p.name === valueOf(policy)) ?? policies[0];
  const slider = /** @type {HTMLInputElement} */ (h("input", { type: "range", id: "warn-at", min: 0, max: steps.length - 1, input: refreshNow }));
  const reset = () => (slider.valueAsNumber = Math.max(steps.findIndex((step) => step >= chosen().warn_at), 0));
  const policy = select("Policy", policies.map((p) => [p.name, `Policy ${p.name}`]), "", () => (reset(), refreshNow()));
  const [label, results] = [h("label", { for: "warn-at" }), h("div.card")];
  let shown = "";
  reset();
  return {
    root: [
      h("div.heading", null, h("h1", null, "Thresholds"), policy),
      card("Try another warning level", [
        h("p.quiet", null, "This changes nothing. To keep a level, set warn_at in the config and reload."), label, slider,
        h("div.ends.quiet", null, h("span", null, "Fewer false alarms"), h("span", null, "More phishing caught"))]),
      results,
    ],
    async refresh() {
      const [share, settings] = [steps[slider.valueAsNumber], chosen()];
      if (shown === `${settings.name} ${share}`) return; // each preview scores all remembered hosts
      const text = share ? `Warn on about ${oneIn(share)} honest, unknown sites` : "Never warn";
      label.textContent = text;
      slider.setAttribute("aria-valuetext", text);
      fill(results, outcome(await get("preview", { policy: settings.name, warn_at: setting(share) }), settings, share));
      shown = `${settings.name} ${share}`;
    },
  };
}
