package pages

import (
	"net/http"
	"net/netip"

	"phishguard/internal/config"
	"phishguard/internal/events"
	"phishguard/internal/reports"
	"phishguard/policy"
)

const reportPath = "/report"

// TakeReports has people's false-alarm reports go to file, which says whether
// there was room. It is called before the site is in use.
func (s *Site) TakeReports(file func(reports.Report, netip.Addr, config.MAC) bool) {
	s.fileReport = file
}

func (s *Site) serveReport(w http.ResponseWriter, r *http.Request, client policy.Client) {
	f, accepted := s.takeOffer(w, r, client, &s.reportOffers)
	if f == nil {
		return
	}
	report := reports.Report{
		Host: accepted.host.String(), Action: f.verdict.Action.String(), Comment: r.PostFormValue("comment"),
		Policy: s.options.Engine.PolicyFor(client).Name,
	}
	if f.verdict.Action == policy.Allow {
		render(w, http.StatusOK, continuedPage(accepted.host))
		return
	}
	if report.Reason = events.ReasonText(f.verdict.Explain(&f.request).Reasons); f.request.URL != nil {
		report.URL = f.request.URL.WithoutQuery()
	}
	if !s.fileReport(report, client.Addr, client.MAC) {
		s.Fail(w, r, http.StatusTooManyRequests, Failure{
			Title: "Too many reports are waiting", Advice: "Tell whoever runs your network in person.",
		})
		return
	}
	render(w, http.StatusOK, reportedPage(accepted.host))
}
