package importer

import (
	"cmp"
	"fmt"
	"net"
	"net/netip"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"phishguard/internal/config"
	"phishguard/internal/lan"
)

// draft is a config in the making. It leaves out, with a note, each value that
// our own loader would refuse.
type draft struct {
	Result
	file
	everyone *policy
	// ownLists names phishguard's default feeds.
	ownLists []string

	sourceDir, listDir string
	checks             []config.Check
	takenNames         map[string]bool
	takenClients       map[config.Client]bool
}

func newDraft(sourceDir, listDir string, checks []config.Check) *draft {
	d := &draft{
		everyone: &policy{Name: config.DefaultPolicy}, sourceDir: sourceDir, listDir: listDir, checks: checks,
		takenNames: map[string]bool{config.DefaultPolicy: true}, takenClients: map[config.Client]bool{},
	}
	d.Files, d.Policies = map[string][]byte{}, []*policy{d.everyone}
	defaults, _ := config.Parse("") // the defaults are valid
	for _, feed := range defaults.Lists {
		d.Lists = append(d.Lists, list{Name: d.uniqueName(feed.Name), Source: feed.Source, Category: feed.Category, Refresh: shortly(feed.Refresh)})
		d.ownLists = append(d.ownLists, feed.Name)
	}
	return d
}

var zeroUnits = regexp.MustCompile(`([hm])(0m)?0s$`)

func shortly(span time.Duration) string { return zeroUnits.ReplaceAllString(span.String(), "$1") }

func (d *draft) note(format string, arguments ...any) {
	d.Notes = append(d.Notes, printable(fmt.Sprintf(format, arguments...)))
}

// printable keeps text from the source on its one line of a comment or a terminal.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return '?'
	}, text)
}

// try loads a config in which value stands for the one %s.
func (d *draft) try(template, value string) (*config.Config, bool) {
	if strings.Contains(value, "${file:") { // it would make the daemon read a file
		return nil, false
	}
	cfg, err := config.Parse(fmt.Sprintf(template, strconv.Quote(value)), d.checks...)
	return cfg, err == nil
}

var notInName = regexp.MustCompile(`[^\pL\pM\pN_.-]+`)

// uniqueName makes a name for a list, a policy or a network.
func (d *draft) uniqueName(wanted string) string {
	const maxLength = 48
	letters := []rune(strings.Trim(notInName.ReplaceAllString(wanted, "-"), "_.-"))
	base := cmp.Or(string(letters[:min(len(letters), maxLength)]), "imported")
	name := base
	for n := 2; d.takenNames[strings.ToLower(name)]; n++ {
		name = base + "-" + strconv.Itoa(n)
	}
	d.takenNames[strings.ToLower(name)] = true
	return name
}

func (d *draft) path(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(d.sourceDir, name)
}

// readLines reads a file that the source names.
func (d *draft) readLines(what, name string) []string {
	text, err := readFile(d.path(name))
	if err != nil {
		d.note("left out %s: %v", what, err)
	}
	return strings.Split(strings.TrimPrefix(string(text), "\ufeff"), "\n")
}

// listeners joins each host to each port. In both products 0.0.0.0 covers IPv6 too.
func (d *draft) listeners(hosts []string, port string) (listeners []string) {
	for _, host := range hosts {
		if host == "0.0.0.0" || host == "::" {
			host = ""
		}
		listener := net.JoinHostPort(host, port)
		if _, valid := d.try("admin: {listen: [%s]}", listener); !valid {
			d.note("left out the listener %s", listener)
		} else if !slices.Contains(listeners, listener) {
			listeners = append(listeners, listener)
		}
	}
	if everywhere := ":" + port; slices.Contains(listeners, everywhere) {
		return []string{everywhere}
	}
	return listeners
}

// addPages gives warnings a page wherever devices find DNS.
func (d *draft) addPages() {
	for _, listener := range d.DNS.Listen {
		if host, port, _ := net.SplitHostPort(listener); port == "53" {
			d.Pages.Listen = append(d.Pages.Listen, net.JoinHostPort(host, "80"))
		}
	}
	if len(d.Pages.Listen) > 0 {
		d.note("added pages.listen, as warning pages need port 80; remove it if a web server has that port")
	}
}

func (d *draft) upstreams(texts []string) (kept []string) {
	for _, text := range texts {
		if _, valid := d.try("dns: {upstreams: [%s]}", text); valid {
			kept = append(kept, text)
		} else {
			d.note("left out the upstream %s: phishguard speaks plain DNS, DoT, DoH and DoQ", withoutSecrets(text))
		}
	}
	return kept
}

// withoutSecrets drops the parts of a URL that may hold an account's id or password.
func withoutSecrets(text string) string {
	scheme, rest, isURL := strings.Cut(text, "://")
	if !isURL {
		return text
	}
	host, _, _ := strings.Cut(strings.ReplaceAll(rest, "?", "/"), "/")
	if scheme == "sdns" {
		host = "…"
	}
	return scheme + "://" + host[strings.LastIndexByte(host, '@')+1:]
}

func (d *draft) addBootstrap(texts []string) {
	for _, text := range texts {
		if _, valid := d.try("dns: {bootstrap: [%s]}", text); valid {
			d.DNS.Bootstrap = append(d.DNS.Bootstrap, text)
		} else {
			d.note("left out the bootstrap resolver %s, which is not given by its address", withoutSecrets(text))
		}
	}
}

// addForward gives each zone one entry, with all its servers.
func (d *draft) addForward(zones, upstreams []string) {
	upstreams = d.upstreams(upstreams)
	for _, zone := range zones {
		cfg, valid := d.try("dns: {search_domains: [%s]}", zone)
		if !valid || len(upstreams) == 0 {
			d.note("left out the forwarding of %q: name a whole zone and its server under dns.forward; single labels follow the zone lan", zone)
			continue
		}
		zone = string(cfg.DNS.SearchDomains[0])
		if at := slices.IndexFunc(d.DNS.Forward, func(f forward) bool { return slices.Contains(f.Zones, zone) }); at >= 0 {
			d.DNS.Forward[at].Upstreams = slices.Concat(d.DNS.Forward[at].Upstreams, upstreams)
		} else {
			d.DNS.Forward = append(d.DNS.Forward, forward{Zones: []string{zone}, Upstreams: upstreams})
		}
	}
}

// addReverse sends the private reverse zones to the servers that know the LAN.
func (d *draft) addReverse(upstreams []string) {
	reverse := forward{Upstreams: d.upstreams(upstreams)}
	for _, prefix := range lan.SiteRanges() {
		reverse.Networks = append(reverse.Networks, prefix.String())
	}
	if len(reverse.Upstreams) > 0 {
		d.DNS.Forward = append(d.DNS.Forward, reverse)
	}
}

func (d *draft) addRecord(line string) {
	if _, valid := d.try("dns: {records: [%s]}", line); valid {
		d.DNS.Records = append(d.DNS.Records, line)
	} else {
		d.note("left out the local record %q", line)
	}
}

// addRewrite answers name with an address, or with another name.
func (d *draft) addRewrite(name, answer string) {
	kind := "CNAME"
	if addr, err := netip.ParseAddr(answer); addr.Is4() {
		kind = "A"
	} else if err == nil {
		kind = "AAAA"
	}
	d.addRecord(name + " " + kind + " " + answer)
}

// addList returns the list's name, or nothing if it was left out.
func (d *draft) addList(name, source string, refresh time.Duration) []string {
	if source = strings.TrimPrefix(source, "file://"); !strings.Contains(source, "://") {
		source = d.path(source)
	}
	if at := slices.IndexFunc(d.Lists, func(l list) bool { return l.Source == source }); at >= 0 {
		return []string{d.Lists[at].Name}
	}
	if _, valid := d.try("lists: [{name: a, source: %s}]", source); !valid {
		d.note("left out the list %s, whose source is no URL or file", name)
		return nil
	}
	// In both products a plain name in a list stands for itself alone.
	added := list{Name: d.uniqueName(name), Source: source, Subdomains: new(false)}
	if refresh >= time.Second {
		added.Refresh = shortly(refresh)
	}
	d.Lists = append(d.Lists, added)
	return []string{added.Name}
}

// addInlineList moves lines of the source into a file of their own.
func (d *draft) addInlineList(name, lines string) []string {
	path := filepath.Join(d.listDir, d.uniqueName("imported-"+name)+".txt")
	d.Files[path] = []byte(lines)
	return d.addList(name, path, 0)
}

// addNetwork returns whether any of the clients could be kept.
func (d *draft) addNetwork(name string, clients []string) bool {
	var kept []string
	for _, text := range clients {
		cfg, valid := d.try("networks: [{clients: [%s]}]", text)
		switch {
		case !valid:
			d.note("left out the client %q of %s: give its address or MAC under networks, or a new secret id", text, name)
		case d.takenClients[cfg.Networks[0].Clients[0]]:
			d.note("left out the client %s of %s, as an earlier network has it", text, name)
		default:
			d.takenClients[cfg.Networks[0].Clients[0]], kept = true, append(kept, text)
		}
	}
	if len(kept) > 0 {
		d.Networks = append(d.Networks, network{Name: d.uniqueName(name), Clients: kept})
	}
	return len(kept) > 0
}

// policyOf returns the policy of the network at an index, giving it one if need be.
func (d *draft) policyOf(index int) *policy {
	owner := &d.Networks[index]
	if owner.Policy == "" {
		owner.Policy, d.Policies = owner.Name, append(d.Policies, &policy{Name: owner.Name})
	}
	return d.Policies[slices.IndexFunc(d.Policies, func(p *policy) bool { return p.Name == owner.Policy })]
}
