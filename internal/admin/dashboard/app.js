// @ts-check
// The frame around the views: login, navigation, the theme, and refreshing.
import { ApiError, get, hasSession, logIn, logOut } from "./api.js";
import { openChange, removeButton } from "./change.js";
import { devices } from "./devices.js";
import { byId, fill, h, messageOf, toast, valueOf } from "./dom.js";
import { health } from "./health.js";
import { inbox } from "./inbox.js";
import { log } from "./log.js";
import { overrides } from "./overrides.js";
import { overview } from "./overview.js";
import { audience, clock, counted, linkTo } from "./parts.js";
import { thresholds } from "./thresholds.js";
import { why } from "./why.js";

/** @type {Record<string, (query: URLSearchParams, status: Status) => View>} */
const views = { overview, log, inbox, devices, overrides, thresholds, health, why };
const refreshInterval = 2000;
const themes = ["system", "light", "dark"];

/** @type {View | undefined} */
let view;
let isRefreshing = false;
let isWantedAgain = false;

/** @param {string} name */
const titleOf = (name) => name[0].toUpperCase() + name.slice(1);

function route() {
  const [name, query] = location.hash.slice(1).split("?");
  return { name: Object.hasOwn(views, name) ? name : "overview", query: new URLSearchParams(query) };
}

/** @param {boolean} isLoggedIn */
function showApp(isLoggedIn) {
  const changed = byId("login").hidden !== isLoggedIn;
  byId("login").hidden = isLoggedIn;
  byId("app").hidden = !isLoggedIn;
  if (isLoggedIn || !changed) return;
  view = undefined;
  fill(byId("view"));
  byId("secret").focus();
}

/** @param {Status} status */
function showFrame(status) {
  /** @type {Record<string, number>} */
  const waiting = { inbox: status.incidents + status.reports, health: status.problems.length };
  document.body.classList.toggle("read-only", status.role !== "admin");
  fill(byId("nav"), Object.keys(views).filter((name) => name !== "why").map((name) =>
    h("a", { href: `#${name}`, "aria-current": name === route().name && "page" }, titleOf(name), waiting[name] > 0 && h("span.count", null, waiting[name]))));
  fill(byId("gateway"), status.name, status.role !== "admin" && " (read-only)");
  const [tone, text] = status.pauses.some((pause) => !pause.device && !pause.policy) ? ["warn", "Paused"]
    : status.problems.length ? ["warn", counted(status.problems.length, "warning")]
    : status.policies.every((policy) => policy.mode === "monitor") ? ["plain", "Monitoring"] : ["good", "Protecting"];
  fill(byId("state"), h(`span.state.${tone}`, null, text));
}

/** @param {Override[]} pauses @param {string} trouble */
function showBanners(pauses, trouble) {
  fill(byId("banners"), trouble && h("p.banner.bad", null, trouble), pauses.map((pause) =>
    h("p.banner.warn", null, `Filtering is paused for ${audience(pause)}${pause.until ? ` until ${clock(pause.until)}` : ""}.`,
      removeButton("Resume", `overrides/${pause.id}`, "Filtering has resumed."))));
}

/**
 * openView shows a view once it has its data, so that no empty frame flashes by.
 * @param {Status} status
 */
async function openView(status) {
  const { name, query } = route();
  const opened = (view = views[name](query, status));
  await opened.refresh(status).finally(() => {
    document.title = `${titleOf(name)} · phishguard`;
    byId("view").replaceChildren(h("div.stack", null, opened.root));
    if (document.activeElement !== byId("target") || name === "why") byId("view").focus({ preventScroll: true });
    scrollTo(0, 0);
  });
}

/** refresh never overlaps itself, so that answers cannot arrive out of order. */
async function refresh() {
  if (isRefreshing) return void (isWantedAgain = true);
  isRefreshing = true;
  /** @type {Override[]} */
  let pauses = [];
  try {
    const status = await get("status");
    pauses = status.pauses;
    showApp(true);
    showFrame(status);
    await (view ? view.refresh(status) : openView(status));
    showBanners(pauses, "");
  } catch (error) {
    showApp(!(error instanceof ApiError && error.status === 401));
    showBanners(pauses, messageOf(error));
  }
  isRefreshing = false;
  if (isWantedAgain) {
    isWantedAgain = false;
    await refresh();
  }
}

/** @param {string} theme */
function useTheme(theme) {
  document.documentElement.dataset.theme = theme;
  localStorage.setItem("theme", theme);
  byId("theme").textContent = `Theme: ${theme}`;
}

byId("login").addEventListener("submit", (event) => {
  event.preventDefault();
  logIn(valueOf(byId("secret"))).then(() => {
    /** @type {HTMLFormElement} */ (byId("login")).reset();
    fill(byId("login-error"));
    return refresh();
  }, (error) => fill(byId("login-error"), messageOf(error)));
});
byId("ask").addEventListener("submit", (event) => {
  event.preventDefault();
  location.hash = linkTo("why", { target: valueOf(byId("target")).trim() });
  /** @type {HTMLFormElement} */ (byId("ask")).reset();
});
byId("logout").addEventListener("click", () => logOut().then(() => location.reload(), (error) => toast(messageOf(error))));
byId("pause").addEventListener("click", () => openChange("pause", {}).catch((error) => toast(messageOf(error))));
byId("theme").addEventListener("click", () => useTheme(themes[(themes.indexOf(localStorage.getItem("theme") ?? "") + 1) % themes.length]));
addEventListener("keydown", (event) => {
  if (event.key !== "/" || document.activeElement?.matches("input, select")) return;
  event.preventDefault();
  /** @type {HTMLInputElement} */ (byId("target")).select();
  byId("target").focus();
});
addEventListener("hashchange", () => {
  view = undefined;
  refresh();
});
addEventListener("refresh", refresh);
setInterval(() => document.hidden || byId("app").hidden || isRefreshing || refresh(), refreshInterval);

useTheme(localStorage.getItem("theme") ?? themes[0]);
if (hasSession()) refresh();
else showApp(false);
