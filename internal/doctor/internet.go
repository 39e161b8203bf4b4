package doctor

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/miekg/dns"
	"github.com/prometheus/client_golang/prometheus"

	"phishguard/dnsfilter"
	"phishguard/dnsfilter/upstream"
	"phishguard/dnsfilter/wire"
	"phishguard/internal/config"
	"phishguard/internal/domain"
	"phishguard/internal/listen"
)

// maxSkew is past what a cache in front of a feed can explain, and enough to
// upset schedules and fresh certificates.
const maxSkew = time.Hour

var silence = slog.New(slog.DiscardHandler)

// inParallel returns work's result for each item, in order.
func inParallel[Item, Result any](items []Item, work func(Item) Result) []Result {
	const atOnce = 16
	results := make([]Result, len(items))
	for first := 0; first < len(items); first += atOnce {
		var working sync.WaitGroup
		for i := first; i < min(first+atOnce, len(items)); i++ {
			working.Go(func() { results[i] = work(items[i]) })
		}
		working.Wait()
	}
	return results
}

func (v *visit) checkUpstreams(settings *config.DNS) {
	options := upstream.Options{Log: silence, Metrics: upstream.NewMetrics(prometheus.NewRegistry())}
	options.Bootstrap = upstream.NewGroup(settings.Bootstrap, options)
	defer options.Bootstrap.Close()
	check := func(key string, servers []config.Upstream, zone domain.Name, worst Level) {
		failures := inParallel(servers, func(server config.Upstream) error { return ask(server, zone, options) })
		if slices.Contains(failures, nil) {
			worst = Warning
		}
		for i, err := range failures {
			if err == nil {
				v.say(Fine, "upstreams", "%s answers", servers[i])
			} else {
				v.say(worst, "upstreams", "%s: %v; see that this machine may reach its port %d, or change %s", servers[i], err, servers[i].Port, key)
			}
		}
	}
	check("dns.upstreams", settings.Upstreams, "", Failure)
	for i, forward := range settings.Forward {
		if slices.ContainsFunc(settings.Forward[:i], func(earlier config.Forward) bool { return slices.Equal(earlier.Upstreams, forward.Upstreams) }) {
			continue
		}
		check("dns.forward", forward.Upstreams, append(slices.Clip(forward.Zones), "")[0], Warning)
	}
}

// ask asks for a zone's SOA record, which says nothing of anyone's browsing.
func ask(server config.Upstream, zone domain.Name, options upstream.Options) error {
	group := upstream.NewGroup([]config.Upstream{server}, options)
	defer group.Close()
	question, err := wire.AppendQuestion(nil, zone, dns.TypeSOA)
	if err != nil {
		return err
	}
	answer, err := group.Exchange(question)
	// A router's resolver need not have a SOA record for the LAN's zone.
	if err == nil && zone == "" && !answer.IsConclusive() {
		return fmt.Errorf("it answers %s", dns.RcodeToString[answer.Rcode()])
	}
	return err
}

// feedReply is how a feed's server answered.
type feedReply struct {
	date time.Time
	err  error
}

// checkFeeds returns the times that their servers gave.
func (v *visit) checkFeeds(ctx context.Context) (dates []time.Time) {
	for _, note := range v.ListNotes {
		if !v.running { // which has said it already, and knows more
			v.say(Warning, "feeds", "%s; the daemon fetches feeds when it runs", note)
		}
	}
	transport, err := transportThrough(v.Config.DNS)
	if err != nil {
		v.say(Failure, "feeds", "%v", err)
		return nil
	}
	feeds := slices.DeleteFunc(slices.Clone(v.Config.Lists), func(list config.List) bool { return !list.IsFeed() })
	for i, reply := range inParallel(feeds, func(feed config.List) feedReply { return askFeed(ctx, transport, feed) }) {
		if reply.err != nil {
			v.say(Warning, "feeds", "%s: %v; check its source, and that this machine may reach the web", feeds[i].Name, reply.err)
		} else {
			v.say(Fine, "feeds", "%s can be fetched", feeds[i].Name)
		}
		if !reply.date.IsZero() {
			dates = append(dates, reply.date)
		}
	}
	return dates
}

// transportThrough resolves names as the daemon does, not as the system would.
func transportThrough(settings config.DNS) (*http.Transport, error) {
	resolver := dnsfilter.New(dnsfilter.Options{Log: silence, Metrics: prometheus.NewRegistry()})
	var change listen.Change
	err := resolver.Prepare(&change, &config.Config{DNS: config.DNS{
		Upstreams: settings.Upstreams, Bootstrap: settings.Bootstrap, Forward: settings.Forward, Records: settings.Records, CacheSize: 1 << 16,
	}})
	if err != nil {
		return nil, err
	}
	change.Commit()
	return &http.Transport{DisableKeepAlives: true, DialContext: func(ctx context.Context, network, address string) (conn net.Conn, err error) {
		host, port, _ := net.SplitHostPort(address) // net/http made it
		if net.ParseIP(host) != nil {
			return new(net.Dialer).DialContext(ctx, network, address)
		}
		_, addrs, err := resolver.Resolve(ctx, domain.Name(strings.ToLower(host)))
		for _, addr := range addrs {
			if conn, err = new(net.Dialer).DialContext(ctx, network, net.JoinHostPort(addr.String(), port)); err == nil {
				break
			}
		}
		return conn, err
	}}, nil
}

func askFeed(ctx context.Context, transport *http.Transport, feed config.List) (reply feedReply) {
	response, err := get(ctx, transport, feed.Source, feed.Headers)
	if withURL, is := errors.AsType[*url.Error](err); is {
		err = withURL.Err // the URL may hold a key
	}
	if err != nil {
		return feedReply{err: err}
	}
	_ = response.Body.Close()
	reply.date, _ = http.ParseTime(response.Header.Get("Date")) // zero if there is none
	if response.StatusCode >= http.StatusBadRequest {
		reply.err = fmt.Errorf("its server answers %d", response.StatusCode)
	}
	return reply
}

// checkClock compares the clock with what is known to be past, and with other servers'.
func (v *visit) checkClock(others []time.Time) {
	const remedy = "encrypted upstreams, feeds and schedules need the right time, so turn on NTP"
	now := time.Now()
	shown := now.UTC().Format("2006-01-02 15:04 MST")
	switch {
	case now.Before(v.Built.AddDate(0, 0, -1)):
		v.say(Failure, "clock", "%s is before this program was made; %s", shown, remedy)
	case len(others) > 0 && !slices.ContainsFunc(others, func(other time.Time) bool { return now.Sub(other).Abs() < maxSkew }):
		v.say(Warning, "clock", "%s is %s away from the feeds' servers; %s", shown, now.Sub(others[0]).Abs().Round(time.Minute), remedy)
	default:
		v.say(Fine, "clock", "%s", shown)
	}
}
