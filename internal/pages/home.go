package pages

import (
	"net/http"

	"phishguard/internal/domain"
	"phishguard/internal/weburl"
	"phishguard/policy"
)

// maxHomeNotices is about what someone will scroll through on a phone.
const maxHomeNotices = 20

// probeView makes a page look up a probe name and then load itself once more.
// The zero value does neither.
type probeView struct {
	Name domain.Name
	Next string
}

func (s *Site) probeFor(r *http.Request, client policy.Client) probeView {
	query := r.URL.Query()
	if query.Has("checked") || r.TLS != nil {
		return probeView{}
	}
	name := s.newProbe(client)
	if name == "" {
		return probeView{}
	}
	query.Set("checked", "1")
	return probeView{Name: name, Next: r.URL.Path + "?" + query.Encode()}
}

// serveHome tells the device that asks whether it is protected, and what was just stopped.
func (s *Site) serveHome(w http.ResponseWriter, r *http.Request, client policy.Client) {
	var notices []*notice
	seen := map[weburl.Host]bool{}
	stops := s.stopsOf(client, weburl.Host{})
	for _, stop := range stops {
		host := stop.Request.Host
		if seen[host] || len(notices) == maxHomeNotices {
			continue
		}
		seen[host] = true
		if f := s.find(client, host, nil, stops); f.verdict.Action != policy.Allow {
			n := s.offer(f, "")
			n.Time = stop.Time
			notices = append(notices, n)
		}
	}
	render(w, http.StatusOK, homePage(s.protectionOf(r, client), notices, device{
		client: client, policy: s.options.Engine.PolicyFor(client).Name,
		hasCertificate: s.certificate() != nil, hasProxy: s.proxyFor(r, client).IsValid(),
	}))
}
