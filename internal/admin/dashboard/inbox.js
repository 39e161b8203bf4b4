// @ts-check
import { call, get } from "./api.js";
import { changeButton, removeButton } from "./change.js";
import { card, empty, fill, h, note, table } from "./dom.js";
import { ago, counted, deviceName, hostName, identityOf, visitHeadings, visitRow } from "./parts.js";

/** @param {Incident} incident */
function incidentItem(incident) {
  return h("article", null,
    h("div.heading", null,
      h("div", null, hostName(incident.host),
        note(`${incident.page ? "A page on it was" : "It was"} listed in ${incident.list} `, ago(incident.time), `, after ${counted(incident.visits.length, "device")} had reached it.`)),
      removeButton("Dismiss", `incidents/${incident.id}`, "The incident is dismissed.")),
    table(visitHeadings, incident.visits.map(visitRow), ""));
}

/** @param {FalseAlarm} report */
function reportRow(report) {
  const path = `reports/${report.id}`;
  return [
    [hostName(report.url ?? report.host, report), note(report.reason)], deviceName(report), report.comment && h("q", null, report.comment), ago(report.time),
    h("div.tools.end", null, changeButton("allow", { target: report.host, device: identityOf(report), then: () => call("DELETE", path) }),
      removeButton("Dismiss", path, "The report is dismissed.")),
  ];
}

/** @returns {View} */
export function inbox() {
  const [incidentList, reportList] = [h("div"), h("div")];
  return {
    root: [
      h("h1", null, "Inbox"),
      card("Reached before it was listed", [
        h("p.quiet", null, "“Looked up” may be only a browser fetching ahead. Ask whoever connected whether they typed a password."), incidentList]),
      card("Reported as false alarms", reportList),
    ],
    async refresh() {
      const [incidents, reports] = await Promise.all([get("incidents"), get("reports")]);
      fill(incidentList, incidents.length ? incidents.map(incidentItem) : empty("No feed has listed a site that a device reached before."));
      fill(reportList, table(["Name", "Device", "Comment", "Sent", ""], reports.map(reportRow), "No one has reported a mistake from a block or warning page."));
    },
  };
}
