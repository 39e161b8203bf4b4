package importer

import (
	"net"
	"net/netip"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/miekg/dns"

	"phishguard/internal/config"
)

// blockyRefresh is how often Blocky fetches its lists unless told otherwise.
const blockyRefresh = 4 * time.Hour

var blockySchemes = strings.NewReplacer("tcp+udp:", "", "tcp-tls://", "tls://", "tcp-tls:", "tls://", "quic://", "quic://", "quic:", "quic://")

func blockyUpstreams(texts []string) []string {
	for i := range texts {
		texts[i] = blockySchemes.Replace(texts[i])
	}
	return texts
}

func readBlocky(d *draft, root section) {
	readBlockyListeners(d, root)
	d.DNS.Upstreams = d.upstreams(blockyUpstreams(slices.Concat(
		root.child("upstreams").child("groups").texts("default"), root.child("upstream").texts("default", "externalResolvers"))))
	for _, item := range root.items("bootstrapDns") {
		if entry, isMapping := item.(section); isMapping {
			item = entry["upstream"]
		}
		d.addBootstrap(blockyUpstreams(section{"": item}.texts("")))
	}
	zones := root.child("conditional").child("mapping")
	for _, zone := range zones.keys() {
		d.addForward([]string{zone}, blockyUpstreams(zones.words(zone)))
	}
	d.addReverse(blockyUpstreams(root.child("clientLookup").texts("upstream")))
	readBlockyRecords(d, root.child("customDNS"))
	readBlockyBlocking(d, root.child("blocking"), root.child("clientLookup").child("clients"))
}

func readBlockyListeners(d *draft, root section) {
	listeners := func(key, olderKey string) (all []string) {
		for _, text := range append(root.child("ports").words(key), root.words(olderKey)...) {
			host, port, err := net.SplitHostPort(text)
			if err != nil {
				port = text
			}
			all = append(all, d.listeners([]string{host}, port)...)
		}
		return all
	}
	if d.DNS.Listen = listeners("dns", "port"); len(d.DNS.Listen) == 0 {
		d.DNS.Listen = []string{":53"}
	}
	d.addPages()
	if isSet(root["certFile"]) && isSet(root["keyFile"]) {
		d.DNS.Certificate, d.DNS.Key = d.path(root.text("certFile")), d.path(root.text("keyFile"))
		d.DNS.TLSListen, d.DNS.HTTPSListen = listeners("tls", "tlsPort"), listeners("https", "httpsPort")
	}
}

func readBlockyRecords(d *draft, custom section) {
	names := custom.child("mapping")
	for _, name := range names.keys() {
		for _, answer := range names.words(name) {
			d.addRewrite(name, answer)
			d.addRewrite("*."+name, answer) // in Blocky a name covers its subdomains
		}
	}
	const maxRecords = 100_000 // as $GENERATE makes many of one line
	zone := dns.NewZoneParser(strings.NewReader(custom.text("zone")), ".", "customDNS.zone")
	for record, more := zone.Next(); more && len(d.DNS.Records) < maxRecords; record, more = zone.Next() {
		d.addRecord(strings.ReplaceAll(record.String(), "\t", " "))
	}
	if _, more := zone.Next(); more || zone.Err() != nil {
		d.note("left out the rest of customDNS.zone, which is too long or has an error: %v", zone.Err())
	}
}

// blockyGroup is the lists and exceptions under one name.
type blockyGroup struct{ lists, allow []string }

func readBlockyBlocking(d *draft, blocking, namedClients section) {
	groups := readBlockyGroups(d, blocking)
	assigned := blocking.child("clientGroupsBlock")
	apply := func(target *policy, key string) {
		target.Lists = slices.Clone(d.ownLists)
		for _, name := range assigned.words(key) {
			target.Lists, target.Allow = appendNew(target.Lists, groups[name].lists), appendNew(target.Allow, groups[name].allow)
		}
	}
	apply(d.everyone, "default")
	addresses := map[string][]string{}
	for _, name := range namedClients.keys() {
		addresses[name] = namedClients.words(name)
	}
	for _, key := range assigned.keys() {
		if d.addNetwork(key, blockyClients(key, addresses)) {
			apply(d.policyOf(len(d.Networks)-1), key)
		}
		delete(assigned, key)
	}
	if len(d.everyone.Allow) > 0 {
		d.note("allowed names now cover their subdomains, and those of the default groups hold for every client")
	}
	if answer, known := map[string]string{"zeroip": "null", "nxdomain": ""}[strings.ToLower(section{"": blocking["blockType"]}.text(""))]; known {
		d.everyone.BlockAnswer = answer
		delete(blocking, "blockType")
	}
}

func appendNew(all, more []string) []string {
	known := map[string]bool{}
	return slices.DeleteFunc(slices.Concat(all, more), func(text string) (repeated bool) {
		repeated, known[text] = known[text], true
		return repeated
	})
}

// blockyClients turns names and their wildcards into the addresses that
// clientLookup.clients gives for them.
func blockyClients(key string, addresses map[string][]string) (clients []string) {
	for _, pattern := range splitWords(key) {
		var found []string
		for name, ofName := range addresses {
			if matches, _ := path.Match(strings.ToLower(pattern), strings.ToLower(name)); matches {
				found = append(found, ofName...)
			}
		}
		if slices.Sort(found); found == nil {
			found = []string{pattern}
		}
		clients = append(clients, found...)
	}
	return clients
}

func readBlockyGroups(d *draft, blocking section) map[string]blockyGroup {
	refresh, err := time.ParseDuration(blocking.child("loading").text("refreshPeriod") + blocking.text("refreshPeriod"))
	if err != nil || refresh <= 0 {
		refresh = blockyRefresh
	}
	groups := map[string]blockyGroup{}
	denied, allowed := blocking.child("denylists", "blackLists"), blocking.child("allowlists", "whiteLists")
	for _, name := range denied.keys() {
		var group blockyGroup
		for _, source := range denied.texts(name) {
			if strings.Contains(source, "\n") {
				group.lists = append(group.lists, d.addInlineList(name, source)...)
			} else {
				group.lists = append(group.lists, d.addList(name, source, refresh)...)
			}
		}
		for _, source := range allowed.texts(name) {
			group.allow = append(group.allow, readBlockyAllowlist(d, name, source)...)
		}
		groups[name] = group
	}
	for _, name := range allowed.keys() {
		delete(allowed, name)
		d.note("left out the group %s, which has only allowlists and so blocked everything else", name)
	}
	return groups
}

func readBlockyAllowlist(d *draft, group, source string) (names []string) {
	lines := strings.Split(source, "\n")
	if source = strings.TrimPrefix(source, "file://"); len(lines) == 1 && strings.Contains(source, "://") {
		d.note("left out the allowlist of %s at %s: copy the names that you need to a policy's allow", group, withoutSecrets(source))
		return nil
	} else if len(lines) == 1 {
		lines = d.readLines("an allowlist of "+group, source)
	}
	for _, line := range lines {
		line, _, _ = strings.Cut(line, "#")
		words := strings.Fields(line)
		if len(words) > 1 {
			if _, err := netip.ParseAddr(words[0]); err == nil {
				words = words[1:]
			}
		}
		for _, word := range words {
			if rule, err := config.ParseRule(strings.TrimPrefix(word, "*.")); err == nil {
				names = append(names, rule.String())
			} else {
				d.note("left out %s from the allowlist of %s, as allow takes no patterns", word, group)
			}
		}
	}
	return names
}
