// @ts-check
// The dialog that makes an allow, a block or a pause.
import { call, get } from "./api.js";
import { button, byId, h, messageOf, refreshNow, select, toast, valueOf } from "./dom.js";
import { audience, clock, deviceOptions } from "./parts.js";

const lengths = [["5m", "5 minutes"], ["15m", "15 minutes"], ["1h", "1 hour"], ["8h", "8 hours"], ["1d", "1 day"], ["7d", "1 week"]];

const wording = {
  allow: { verb: "Allow", done: "Allowed", length: "1h", help: "A name covers its subdomains. Devices may take some seconds to notice." },
  block: { verb: "Block", done: "Blocked", length: "", help: "A name covers its subdomains. An address is blocked in DNS and on the web only, and a URL where the proxy sees it." },
  pause: { verb: "Pause", done: "Paused", length: "5m", help: "Everything is let through, phishing too, apart from locked blocks. Verdicts are still logged." },
};

/** @param {string} label @param {HTMLElement} control */
const field = (label, control) => h("label", null, label, control);

/**
 * @param {Override["action"]} action
 * @param {{target?: string, device?: string, then?: () => Promise<unknown>}} given
 */
export async function openChange(action, { target = "", device = "", then }) {
  const [status, devices] = await Promise.all([get("status"), get("devices")]);
  const words = wording[action];
  const known = deviceOptions(devices);
  if (device && !known.some(([identity]) => identity === device)) known.unshift([device, device]);
  const name = h("input.mono", { value: target, required: true, autocapitalize: "off", spellcheck: "false", placeholder: "example.com" });
  const scope = select("For", [
    ["", "Everyone"],
    ...status.policies.map((policy) => [`policy ${policy.name}`, `Policy ${policy.name}`]),
    ...known.map(([identity, text]) => [`device ${identity}`, text]),
  ], device && `device ${device}`);
  const length = select("How long", action === "pause" ? lengths : [...lengths, ["", "For good"]], words.length);
  const reason = h("input", { maxlength: 120, placeholder: "Optional, for the audit trail" });
  const error = h("p.error", { role: "alert" });
  const dialog = /** @type {HTMLDialogElement} */ (byId("dialog"));

  /** @param {Event} event */
  async function submit(event) {
    event.preventDefault();
    const [kind, ...who] = valueOf(scope).split(" ");
    const request = { action, target: valueOf(name), for: valueOf(length) || undefined, note: valueOf(reason), ...(kind && { [kind]: who.join(" ") }) };
    try {
      /** @type {Override} */
      const made = await (await call("POST", "overrides", request)).json();
      await then?.();
      dialog.close();
      toast(`${words.done} ${made.target ?? "filtering"} for ${audience(made, devices)}${made.until ? ` until ${clock(made.until)}` : ""}.`);
      refreshNow();
    } catch (failure) {
      error.textContent = messageOf(failure);
    }
  }

  dialog.replaceChildren(h("form", { submit },
    h("h2", { id: "dialog-title" }, action === "pause" ? "Pause filtering" : `${words.verb} a site`),
    action !== "pause" && field("Name, address or URL", name),
    h("div.pair", null, field("For", scope), field("How long", length)),
    field("Note", reason), h("p.quiet", null, words.help), error,
    h("div.tools.end", null, button("", "Cancel", "", () => dialog.close()), h("button.primary", null, words.verb))));
  dialog.showModal();
}

/** @param {"allow" | "block"} action @param {Parameters<typeof openChange>[1]} given @param {string} [selector] */
export const changeButton = (action, given, selector = "") =>
  button(`.changes${selector}`, `${wording[action].verb}…`, `${given.target} ${given.device}`, () => openChange(action, given));

/** @param {string} text @param {string} path @param {string} done */
export const removeButton = (text, path, done) => button(".changes", text, path, () => call("DELETE", path).then(() => done));
