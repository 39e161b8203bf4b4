package alerts

import (
	"cmp"
	"encoding/json"
	"fmt"
	"mime"
	"net/http"
	"strings"
	"time"

	"phishguard/internal/config"
	"phishguard/internal/events"
	"phishguard/internal/lookback"
	"phishguard/internal/reports"
)

// Alert is one message, and the body of a plain JSON webhook.
type Alert struct {
	// ID is the same in each retry, so that a receiver can drop a repeat.
	ID      string           `json:"id"`
	Kind    config.AlertKind `json:"kind"`
	Time    time.Time        `json:"time"`
	Gateway string           `json:"gateway"`
	Title   string           `json:"title"`
	Text    string           `json:"text"`

	Verdict  *events.Entry      `json:"verdict,omitempty"`
	Incident *lookback.Incident `json:"incident,omitempty"`
	Report   *reports.Report    `json:"report,omitempty"`
	List     string             `json:"list,omitempty"`

	// subject is the same for alerts that would tell an admin nothing new.
	subject string
}

// defang keeps chat programs from linking to a hostile name, and from fetching it for a preview.
var defang = strings.NewReplacer(".", "[.]", "://", "[:]//").Replace

func who(device, client string) string {
	if device == "" {
		return client
	}
	return defang(device) + " (" + client + ")"
}

// ForEntry returns the alert for a threat or a continue.
func ForEntry(e *events.Entry) Alert {
	a := Alert{Kind: config.AlertThreat, Verdict: e, subject: fmt.Sprint(e.Action, e.Mode, cmp.Or(e.MAC, e.Asker.String()), " ", e.Host)}
	switch {
	case e.Action == events.ActionContinue:
		a.Kind, a.Title = config.AlertContinue, "Continued past a warning"
	case e.Mode != string(config.Enforce):
		a.Title = "Threat let through (" + e.Mode + ")"
	case e.Action == "warn":
		a.Title = "Warned of a threat"
	default:
		a.Title = "Blocked a threat"
	}
	a.Title += ": " + defang(e.Host)
	a.Text = who(e.Device, e.Client) + ": " + defang(e.Reason)
	return a
}

// maxNamedVisits keeps an incident's text within what chat services take.
const maxNamedVisits = 10

// ForIncident returns the alert for a look-back incident.
func ForIncident(incident lookback.Incident) Alert {
	what := "it"
	if incident.Page {
		what = "a page on it"
	}
	lines := []string{fmt.Sprintf("The list %s now has %s.", defang(incident.List), what)}
	for _, visit := range incident.Visits[:min(len(incident.Visits), maxNamedVisits)] {
		lines = append(lines, fmt.Sprintf("%s %s, last at %s.", who(visit.Device, visit.Client.String()), visit.Summary(), visit.Last.Format("2 Jan 15:04 MST")))
	}
	if more := len(incident.Visits) - maxNamedVisits; more > 0 {
		lines = append(lines, fmt.Sprintf("The dashboard has %d more.", more))
	}
	return Alert{
		Kind: config.AlertIncident, Incident: &incident, subject: incident.ID,
		Title: "Reached before it was listed: " + defang(incident.Host), Text: strings.Join(lines, "\n"),
	}
}

// ForReport returns the alert for a false-alarm report.
func ForReport(report reports.Report) Alert {
	return Alert{
		Kind: config.AlertReport, Report: &report, subject: report.ID, Title: "Reported as a false alarm: " + defang(report.Host),
		Text: who(report.Device, report.Client.String()) + ": " + cmp.Or(defang(report.Comment), "no comment"),
	}
}

// ForStaleList returns the alert for a list that has gone without a refresh.
func ForStaleList(name, problem string) Alert {
	return Alert{Kind: config.AlertStaleList, List: name, subject: name, Title: "Stale list: " + defang(name), Text: problem}
}

// slackText escapes what Slack would take for a link or a mention.
var slackText = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", "@", "(at)").Replace

// encode returns the request's body, and sets its headers.
func (a *Alert) encode(format config.AlertFormat, header http.Header) []byte {
	var body any = a
	switch format {
	case config.AlertNtfy:
		header.Set("Content-Type", "text/plain; charset=utf-8")
		header.Set("Title", mime.QEncoding.Encode("utf-8", a.Title))
		header.Set("Tags", string(a.Kind))
		if a.Kind == config.AlertIncident || a.Kind == config.AlertContinue {
			header.Set("Priority", "high")
		}
		return []byte(a.Text + "\nGateway " + a.Gateway)
	case config.AlertSlack:
		body = map[string]any{"text": slackText(a.Title + "\n" + a.Text + "\nGateway " + a.Gateway), "mrkdwn": false, "unfurl_links": false}
	}
	header.Set("Content-Type", "application/json")
	text, _ := json.Marshal(body) // it holds nothing that JSON cannot
	return text
}
