package pages

import (
	"slices"

	"phishguard/internal/events"
	"phishguard/internal/weburl"
	"phishguard/policy"
)

// finding is how things stand now between one device and one host.
type finding struct {
	client policy.Client
	// request and verdict are the strictest of all that were weighed.
	request policy.Request
	verdict policy.Verdict
	// warned holds each identity that a continue has to cover.
	warned []policy.Client
	// final is whether a policy involved offers no continue.
	final bool
}

// find decides again on what was stopped. url is the page that the person
// wanted, if that is known.
func (s *Site) find(client policy.Client, host weburl.Host, url *weburl.URL, stops []*events.Stop) *finding {
	engine := s.options.Engine
	f := &finding{client: client, request: policy.Request{Client: client, Host: host}}
	f.final = engine.PolicyFor(client).ContinueFor == 0
	for _, stop := range stops {
		if req := stop.Request; req.Host == host {
			if req.URL != nil && url != nil {
				req.URL = url
			}
			f.weigh(req, engine)
		}
	}
	if url != nil {
		f.weigh(policy.Request{Client: client, Host: host, URL: url}, engine)
	}
	if f.verdict.Action == policy.Allow {
		f.weigh(policy.Request{Client: client, Host: host}, engine)
	}
	return f
}

func (f *finding) weigh(req policy.Request, engine *policy.Engine) {
	verdict := engine.Decide(&req)
	if verdict.Action > f.verdict.Action {
		f.request, f.verdict = req, verdict
	}
	if verdict.Action == policy.Warn {
		f.warned = append(f.warned, req.Client)
		f.final = f.final || !verdict.CanContinue()
	}
}

func (f *finding) canContinue() bool { return f.verdict.Action == policy.Warn && !f.final }

// isShared reports whether a continue would reach other devices too.
func (f *finding) isShared() bool {
	return slices.ContainsFunc(f.warned, func(warned policy.Client) bool { return !sameDevice(warned, f.client) })
}
