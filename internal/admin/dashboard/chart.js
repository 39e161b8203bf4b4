// @ts-check
// Activity over time. Threats have a scale of their own, as they are few beside the rest.
import { h, sized } from "./dom.js";
import { clock, count, counted } from "./parts.js";

/** @param {number} most @returns {number} a round, even figure to end an axis on */
function axisEnd(most) {
  const unit = 10 ** Math.floor(Math.log10(Math.max(most, 1)));
  return [2, 4, 6, 8, 10].map((step) => step * unit).find((end) => end >= most) ?? most;
}

/** @param {Period} p */
const describe = (p) => `${clock(p.start)}: ${counted(p.requests, "request")}, ${count(p.stopped)} stopped by lists and rules, ${counted(p.threats, "threat")}`;

/**
 * @param {string} selector @param {Period[]} periods
 * @param {(period: Period) => number} total @param {(period: Period) => number} part
 */
function plot(selector, periods, total, part) {
  const end = axisEnd(Math.max(...periods.map(total)));
  const bar = (/** @type {Period} */ p) => total(p) > 0 && sized(total(p) / end, h("i", null, sized(part(p) / total(p), h("b"))));
  return h(`div.plot${selector}`, null,
    h("div.scale", null, [end, end / 2, 0].map((mark) => h("span", null, mark.toLocaleString("en", { notation: "compact" })))),
    h("div.bars", null, periods.map((p) => h("span", { title: describe(p) }, bar(p)))));
}

/** @param {Period[]} periods */
export function chart(periods) {
  const busiest = periods.reduce((a, b) => (b.requests > a.requests ? b : a));
  const marks = periods.filter((_, index) => index % (periods.length / 6) === 0);
  return h("div", { role: "img", "aria-label": `Requests and threats over time. The busiest period was at ${describe(busiest)}.` },
    plot("", periods, (p) => p.requests, (p) => p.stopped),
    plot(".threats", periods, (p) => p.threats, () => 0),
    h("div.times", null, marks.map((p) => h("span", null, clock(p.start).slice(-5)))));
}

export const legend = () => h("p.legend", null, h("span.requests", null, "Requests"), h("span.stopped", null, "Lists and rules"), h("span.threats", null, "Threats"));
