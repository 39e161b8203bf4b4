package routerbench

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os/exec"
	"time"

	"github.com/miekg/dns"

	"phishguard/bench/harness"
	"phishguard/internal/firewall"
	"phishguard/internal/testkit/netlab"
)

const (
	routerDNS = "192.168.1.1:53"
	// samples is how many queries or connections make one median.
	samples = 500

	daemonConfig = `
state_dir: router-state
dns: {upstreams: [` + netlab.Resolver4 + `]}
lists: [{source: router-list.txt, category: phishing}]
intercept: {interfaces: [br-lan]}
`
)

// measure is one column of the table.
type measure struct {
	name, format string
	take         func() (float64, error)
}

// Run measures with the router forwarding, and then with phishguard intercepting.
func Run(rig *harness.Rig) error {
	if !harness.Installed("dnsmasq") {
		return nil
	}
	site, stop, err := build(rig)
	if err != nil {
		return err
	}
	defer stop()
	measures := []measure{
		{"HTTPS download, MB/s", "%.0f", func() (float64, error) { return download("https", rig.Duration) }},
		{"HTTP download, MB/s", "%.0f", func() (float64, error) { return download("http", rig.Duration) }},
		{"New connection, µs", "%.0f", func() (float64, error) { return median(connect) }},
		{"Cached query, µs", "%.0f", func() (float64, error) { return median(func() error { _, err := ask("shop.example"); return err }) }},
	}
	if harness.Installed("chromium") {
		measures = append(measures, measure{"Page load, ms", "%.0f", func() (float64, error) { return site.loadPages(rig.Dir) }})
	}
	table := harness.Table{Title: "Through a router"}
	results := map[[2]string][]float64{}
	for range rig.Rounds {
		for _, row := range []string{"forwarding", "phishguard"} {
			err := under(rig, row == "phishguard", func() error {
				for _, m := range measures {
					value, err := m.take()
					if err != nil {
						return fmt.Errorf("%s, %s: %w", row, m.name, err)
					}
					cell := [2]string{row, m.name}
					results[cell] = append(results[cell], value)
					table.Set(row, m.name, m.format, harness.Median(results[cell]))
				}
				return nil
			})
			if err != nil {
				return err
			}
		}
	}
	fmt.Print(table.String())
	return nil
}

// build makes the network, with dnsmasq on the router and on the internet.
func build(rig *harness.Rig) (s *site, stop func(), err error) {
	if err := netlab.Build(); err != nil {
		return nil, nil, err
	}
	resolverFile, err := rig.Write("resolv.conf", "nameserver 192.168.1.1\n")
	if err = errors.Join(err, harness.Run("mount", "--bind", resolverFile, "/etc/resolv.conf")); err != nil {
		return nil, nil, err
	}
	// The servers end with the suite's process namespace.
	for _, command := range []*exec.Cmd{
		netlab.Internet.Dnsmasq("--address=/#/"+netlab.Site4, "--local=/#/", "--local-ttl=600"),
		netlab.Router.Dnsmasq("--server=" + netlab.Resolver4),
	} {
		if err := command.Start(); err != nil {
			return nil, nil, err
		}
	}
	return startSite()
}

// under runs work with or without the daemon, once DNS shows that to be so.
func under(rig *harness.Rig, intercepted bool, work func() error) error {
	isReady := func() bool {
		reply, err := ask("bad.example")
		return err == nil && (reply.Rcode == dns.RcodeNameError) == intercepted
	}
	if intercepted {
		_, listErr := rig.Write("router-list.txt", "bad.example\n")
		path, err := rig.Write("router.yaml", daemonConfig)
		if err := errors.Join(listErr, err); err != nil {
			return err
		}
		arguments := netlab.Router.Command(rig.Phishguard, "serve", "--config", path).Args
		daemon, err := rig.Start(harness.ServerCore, isReady, arguments[0], arguments[1:]...)
		if err != nil {
			return err
		}
		err = work()
		daemon.Stop()
		return errors.Join(err, netlab.Router.Do(firewall.Remove))
	}
	for tries := 0; !isReady(); tries++ {
		if time.Sleep(50 * time.Millisecond); tries == 100 {
			return errors.New("dnsmasq did not start")
		}
	}
	return work()
}

func ask(name string) (*dns.Msg, error) {
	return dns.Exchange(new(dns.Msg).SetQuestion(name+".", dns.TypeA), routerDNS)
}

func median(work func() error) (microseconds float64, err error) {
	times := make([]float64, samples)
	for i := range times {
		started := time.Now()
		if err := work(); err != nil {
			return 0, err
		}
		times[i] = float64(time.Since(started).Nanoseconds()) / 1e3
	}
	return harness.Median(times), nil
}

var client = http.Client{Transport: &http.Transport{
	DisableKeepAlives: true,
	TLSClientConfig:   &tls.Config{InsecureSkipVerify: true}, // the site's certificate is its own
	DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
		_, port, _ := net.SplitHostPort(address)
		return new(net.Dialer).DialContext(ctx, network, net.JoinHostPort(netlab.Site4, port))
	},
}}

func fetch(url string, use func(io.Reader) error) error {
	response, err := client.Get(url)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s answered %s", url, response.Status)
	}
	return use(response.Body)
}

// connect opens a TLS connection, and fetches an empty page on it.
func connect() error {
	return fetch("https://shop.example/empty", func(io.Reader) error { return nil })
}

func download(scheme string, span time.Duration) (megabytesPerSecond float64, err error) {
	err = fetch(scheme+"://shop.example/endless", func(body io.Reader) error {
		buffer, started, total := make([]byte, 256<<10), time.Now(), 0.0
		for time.Since(started) < span {
			n, err := body.Read(buffer)
			if total += float64(n); err != nil {
				return err
			}
		}
		megabytesPerSecond = total / 1e6 / time.Since(started).Seconds()
		return nil
	})
	return megabytesPerSecond, err
}
