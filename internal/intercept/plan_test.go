package intercept

import (
	"fmt"
	"math/rand/v2"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"go4.org/netipx"

	"phishguard/classifier"
	"phishguard/internal/blocklist"
	"phishguard/internal/config"
	"phishguard/internal/domain"
	"phishguard/internal/feeds"
	"phishguard/internal/firewall"
	"phishguard/internal/lan"
	"phishguard/internal/testkit"
	"phishguard/internal/weburl"
	"phishguard/policy"
)

func load(t *testing.T, list, settings string) (*config.Config, *policy.Engine, []*blocklist.List) {
	t.Helper()
	cfg, err := config.Parse(fmt.Sprintf("lists: [{source: %q}]\n", testkit.WriteFile(t, t.TempDir(), "list.txt", list)) + settings)
	if err != nil {
		t.Fatal(err)
	}
	lists, _, err := feeds.Load(cfg, classifier.Embedded())
	if err != nil {
		t.Fatal(err)
	}
	engine := policy.NewEngine(&lan.View{})
	engine.Use(policy.NewSnapshot(cfg, lists, classifier.New(classifier.Embedded(), nil), func(domain.Name) bool { return false }))
	return cfg, engine, lists
}

// groupOf walks the members as the kernel does.
func groupOf(plan *firewall.Plan, client policy.Client) firewall.Group {
	for _, member := range plan.Members {
		if member.Client.Prefix.Contains(client.Addr) || !member.Client.Prefix.IsValid() && member.Client.MAC == client.MAC {
			return plan.Groups[member.Group]
		}
	}
	return plan.Groups[0]
}

func TestTheFirewallAgreesWithTheDecision(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	address := func() netip.Addr {
		return netip.MustParseAddr(fmt.Sprintf([]string{"203.0.113.%d", "2001:db8::%x", "10.0.0.%d"}[random.IntN(3)], random.IntN(256)))
	}
	prefixes := func(separator string) string {
		var texts []string
		for range 6 {
			addr := address()
			texts = append(texts, netip.PrefixFrom(addr, addr.BitLen()-random.IntN(8)).Masked().String())
		}
		return strings.Join(texts, separator)
	}
	for range 20 {
		cfg, engine, lists := load(t, prefixes("\n")+"\n"+prefixes("\n"), fmt.Sprintf(`
intercept: {interfaces: [lan]}
policies:
  - {name: default, allow: ['%s'], block: ['%s']}
  - {name: guest, lists: [], stop_bypass: false, allow: ['%s']}
  - {name: watched, mode: monitor}
networks:
  - {clients: [192.168.0.0/16, '02:00:00:00:00:01'], policy: guest}
  - {clients: [192.168.1.0/24, '02:00:00:00:00:02']}
  - {clients: [192.168.1.0/26], policy: watched}`, prefixes("', '"), prefixes("', '"), prefixes("', '")))
		plan, _ := Plan(cfg, nil, engine, lists)
		for range 500 {
			client := policy.Client{Addr: netip.AddrFrom4([4]byte{192, byte(167 + random.IntN(2)), byte(random.IntN(2)), byte(random.IntN(128))})}
			client.MAC = config.MAC{2, 0, 0, 0, 0, byte(random.IntN(8))}
			destination, group := address(), groupOf(plan, client)
			verdict := engine.Decide(&policy.Request{Client: client, Host: weburl.Host{Addr: destination}})
			isListed := slices.ContainsFunc(group.Listed, func(r netipx.IPRange) bool { return r.Contains(destination) })
			if isListed != (verdict.Action == policy.Block) || group.RejectDoT != (verdict.Policy.Name == config.DefaultPolicy) {
				t.Fatalf("%v to %s under %s: the verdict is %s, and the group %+v", client, destination, verdict.Policy.Name, verdict.Action, group)
			}
		}
	}
}

func TestARuleMayReachTheEndOfTheAddresses(t *testing.T) {
	cfg, engine, lists := load(t, "", "intercept: {interfaces: [lan]}\npolicies: [{name: default, block: [128.0.0.0/1, '::/0']}]")
	plan, _ := Plan(cfg, nil, engine, lists)
	if got := fmt.Sprint(plan.Groups[0].Listed); got != "[128.0.0.0-255.255.255.255 ::-ffff:ffff:ffff:ffff:ffff:ffff:ffff:ffff]" {
		t.Errorf("got %s", got)
	}
}

func TestTooManyAddressesAreAWarning(t *testing.T) {
	var list strings.Builder
	for i := range maxListed + 1 {
		fmt.Fprintf(&list, "2001:db8:%x:%x::1\n", i>>16, i&0xffff)
	}
	cfg, engine, lists := load(t, list.String(), "intercept: {interfaces: [lan]}")
	plan, problems := Plan(cfg, []lan.Link{{Name: "lan"}}, engine, lists)
	if len(plan.Groups[0].Listed) > 0 || !plan.Groups[0].RejectDoT || len(problems) != 1 || !strings.Contains(problems[0], "reject_listed") {
		t.Errorf("%d ranges, and the problems %q", len(plan.Groups[0].Listed), problems)
	}
}

func TestWhatTheMachineAddsToThePlan(t *testing.T) {
	link := func(name string, tunnel bool, addresses ...string) lan.Link {
		l := lan.Link{Name: name, Tunnel: tunnel}
		for _, address := range addresses {
			l.Addresses = append(l.Addresses, netip.MustParsePrefix(address))
		}
		return l
	}
	links := []lan.Link{
		link("lo", true, "127.0.0.1/8"), link("wan", false, "203.0.113.2/24"), link("wg0", true, "10.8.0.1/24"),
		link("lan", false, "192.168.1.1/24", "2001:db8:1::1/64", "fd00::1/64", "fe80::1/64"),
	}
	cfg, engine, lists := load(t, "", `
intercept: {interfaces: [lan]}
dns: {listen: ["192.168.1.1:53"], upstreams: [192.168.1.5, 203.0.113.53]}
pages: {address: [192.168.1.1, 192.168.254.254]}`)
	plan, _ := Plan(cfg, links, engine, lists)
	got := fmt.Sprint(plan.Uplinks, plan.Targets, plan.Pages, plan.Answered, plan.ExemptRanges)
	if want := "[wan] [192.168.1.1 fd00::1] [192.168.254.254-192.168.254.254] [192.168.1.1-192.168.1.1] [192.168.1.5-192.168.1.5]"; got != want {
		t.Errorf("got %s\nwant %s", got, want)
	}
}

func TestEveryKnownServiceIsANameOrAnAddress(t *testing.T) {
	for _, name := range knownDoH().names {
		if rule, err := config.ParseRule(string(name)); err != nil || rule.Name != name || name.Parent() == "" {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestOnlyAStoppedDeviceIsExcusedAndItIsTriedAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		watch, round := newPassageWatch(), uint64(0)
		stopped, other := firewall.Path{Source: netip.MustParseAddr("192.168.1.9")}, firewall.Path{Source: netip.MustParseAddr("192.168.1.10")}
		expect := func(offered, admitted uint64, want string) {
			t.Helper()
			round += 10
			watch.update(map[firewall.Path]firewall.Passage{stopped: {Offered: offered, Admitted: admitted}, other: {Offered: round, Admitted: round}})
			if got := fmt.Sprint(watch.excused()); got != want {
				t.Errorf("after %d of %d: %s", admitted, offered, got)
			}
		}
		expect(100, 50, "[]") // some loss is no conflict
		expect(2, 2, "[]")    // nor are counts that start anew
		expect(4, 2, "[]")
		expect(6, 2, "[192.168.1.9]")
		time.Sleep(firstRetry)
		expect(6, 2, "[]")
		expect(10, 0, "[192.168.1.9]")
		time.Sleep(firstRetry)
		expect(10, 0, "[192.168.1.9]")
		time.Sleep(firstRetry)
		expect(20, 10, "[]")
	})
}
