// @ts-check
import { download, get } from "./api.js";
import { changeButton, removeButton } from "./change.js";
import { badge, button, card, fill, h, note, table } from "./dom.js";
import { ago, audience, clock, hostName } from "./parts.js";

const badges = { allow: ["good", "Allow"], block: ["bad", "Block"], pause: ["warn", "Pause"] };

/** @returns {View} */
export function overrides() {
  const [inForce, trail] = [h("div"), h("div")];
  return {
    root: [
      h("div.heading", null, h("h1", null, "Overrides"), h("div.tools", null,
        button("", "Export as config", "", () => download("overrides/export", "overrides.yaml")), changeButton("block", {}), changeButton("allow", {}, ".primary"))),
      card("In force", inForce), card("Audit trail", trail),
    ],
    async refresh() {
      const [all, changes, devices] = await Promise.all([get("overrides"), get("audit"), get("devices")]);
      fill(inForce, table(["Action", "Name", "For", "Until", ""], all.map((o) => [
        badge(badges[o.action][0], badges[o.action][1]),
        [o.target ? hostName(o.target, o.device ? { client: o.device } : undefined) : "Everything", note(o.note)],
        audience(o, devices), o.until ? clock(o.until) : "for good", removeButton("Remove", `overrides/${o.id}`, "The override is removed."),
      ]), "There are none, so the config and the lists decide."));
      fill(trail, table(["When", "Change", "By"], changes.map((c) => [ago(c.time), c.what, c.by]), "Nothing has been changed."));
    },
  };
}
