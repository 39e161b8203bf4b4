// @ts-check
import { download, get } from "./api.js";
import { changeButton } from "./change.js";
import { button, fill, h, note, refreshNow, select, table, valueOf } from "./dom.js";
import { clock, deviceName, folded, hostName, identityOf, linkTo, verdictBadge } from "./parts.js";

const pageLength = 200;
const maxShown = 2000;
const typingPause = 200;

const choices = [
  ["", "Everything"], ["threat=true", "Threats"], ["threat=false", "Not threats"],
  ["action=block", "Blocks"], ["action=warn", "Warnings"], ["action=continue", "Continues"], ["action=allow", "Allowed"],
];

/** @param {Entry[]} entries @param {string} none */
export function logTable(entries, none) {
  return table(["Time", "Verdict", "Name", "Device", ""], folded(entries, 5000).map((entry) => [
    h("time", null, clock(entry.time, true)), verdictBadge(entry),
    [hostName(entry.url ?? entry.host, entry), entry.times > 1 && h("span.tag", null, `×${entry.times}`), note(entry.reason)],
    deviceName(entry),
    changeButton(entry.action === "allow" || entry.action === "continue" ? "block" : "allow", { target: entry.host, device: identityOf(entry) }),
  ]), none);
}

/** @param {URLSearchParams} query @returns {View} */
export function log(query) {
  const client = query.get("client") ?? "";
  /** @type {{filter: Record<string, string>, entries: Entry[], isWhole: boolean} | undefined} */
  let search;
  let typing = 0;
  const restart = () => {
    history.replaceState(null, "", linkTo("log", { q: valueOf(words), show: valueOf(show), client }));
    search = undefined;
    refreshNow();
  };
  const words = h("input", {
    type: "search", value: query.get("q") ?? "", "aria-label": "Search the log", placeholder: "Search names, devices and reasons", autocapitalize: "off",
    input: () => (clearTimeout(typing), (typing = setTimeout(restart, typingPause))),
  });
  const show = select("Show", choices, query.get("show") ?? "", restart);
  const live = /** @type {HTMLInputElement} */ (h("input", { type: "checkbox", checked: true }));
  const results = h("div.card.log");
  const filter = () => ({ q: valueOf(words), client, ...Object.fromEntries(new URLSearchParams(valueOf(show))) });
  const exportAs = (/** @type {string} */ format, /** @type {string} */ text) =>
    button("", text, format, () => download(`log?${new URLSearchParams({ ...filter(), format })}`, `phishguard-log.${format}`));

  async function showOlder() {
    const current = search;
    if (!current) return;
    const older = await get("log", { ...current.filter, limit: `${pageLength}`, before: `${current.entries.at(-1)?.id}` });
    current.entries.push(...older);
    current.isWhole = older.length < pageLength;
  }

  return {
    root: [
      h("div.heading", null, h("h1", null, "Log"), h("div.tools", null, exportAs("csv", "Export CSV"), exportAs("jsonl", "Export JSON lines"))),
      h("div.tools.filters", null, words, show, client && h("a.chip", { href: "#log", title: "Show all devices" }, `${client} ×`), h("label.check", null, live, "Live")),
      results,
    ],
    async refresh() {
      const isNew = !search;
      const current = (search ??= { filter: filter(), entries: [], isWhole: true });
      // Rows hold still under the pointer, so that a click lands on the one that it was meant for.
      if (isNew || (live.checked && !results.querySelector("a:hover, button:hover"))) {
        const newer = await get("log", { ...current.filter, limit: `${pageLength}`, after: `${current.entries[0]?.id ?? 0}` });
        const hasGap = newer.length === pageLength;
        if (newer.length > 0) current.entries = hasGap ? newer : [...newer, ...current.entries].slice(0, maxShown);
        current.isWhole &&= !hasGap;
      }
      if (current !== search) return;
      fill(results, logTable(current.entries, "Nothing in the log matches. Allowed queries are logged only with log.queries on."),
        !current.isWhole && current.entries.length < maxShown && h("p.more", null, button("", "Show older", "", showOlder)));
    },
  };
}
