package importer

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"
)

func readAdGuard(d *draft, root section) {
	delete(root, "schema_version")
	dns, filtering := root.child("dns"), root.child("filtering", "dns") // older versions have one section for both
	hosts := dns.texts("bind_hosts", "bind_host")
	if len(hosts) == 0 {
		hosts = []string{""}
	}
	d.DNS.Listen = d.listeners(hosts, cmp.Or(dns.text("port"), "53"))
	d.addPages()
	readAdGuardTLS(d, root.child("tls"), hosts)
	readAdGuardUpstreams(d, dns)
	for _, rewrite := range slices.Concat(filtering.entries("rewrites"), dns.entries("rewrites")) {
		switch name, answer := rewrite.text("domain"), rewrite.text("answer"); {
		case rewrite.isOff("enabled"):
		case answer == "A", answer == "AAAA", answer == name:
			d.note("left out the rewrite of %s, which is an exception from another", name)
		default:
			d.addRewrite(name, answer)
		}
	}
	readAdGuardLists(d, root, filtering)
	readAdGuardRules(d, root.texts("user_rules"), readAdGuardClients(d, root))

	if filtering["blocking_mode"] == "null_ip" {
		d.everyone.BlockAnswer = "null"
	}
	if slices.Contains([]any{"default", "nxdomain", "null_ip"}, filtering["blocking_mode"]) {
		delete(filtering, "blocking_mode")
	}
	if paused, unfiltered := filtering.isOff("protection_enabled"), filtering.isOff("filtering_enabled"); paused || unfiltered {
		d.note("filtering was switched off, and is on here; mode: monitor in a policy stops nothing")
	}
	if len(dns.texts("allowed_clients", "disallowed_clients")) > 0 {
		d.note("left out dns.allowed_clients and dns.disallowed_clients: phishguard serves the private ranges and what networks names")
	}
}

func readAdGuardTLS(d *draft, tls section, hosts []string) {
	if tls["enabled"] != true || tls["certificate_path"] == "" || tls["private_key_path"] == "" || !tls.hasAny("certificate_path") {
		return
	}
	delete(tls, "enabled")
	d.DNS.Certificate, d.DNS.Key = d.path(tls.text("certificate_path")), d.path(tls.text("private_key_path"))
	listeners := func(key string) []string {
		if port := tls.text(key); port != "" && port != "0" {
			return d.listeners(hosts, port)
		}
		return nil
	}
	d.DNS.TLSListen, d.DNS.HTTPSListen, d.DNS.QUICListen = listeners("port_dns_over_tls"), listeners("port_https"), listeners("port_dns_over_quic")
}

func readAdGuardUpstreams(d *draft, dns section) {
	lines := dns.texts("upstream_dns")
	if name := dns.text("upstream_dns_file"); name != "" {
		lines = d.readLines("dns.upstream_dns_file", name)
	}
	for _, line := range append(lines, dns.texts("fallback_dns")...) {
		line = strings.ReplaceAll(strings.TrimSpace(line), "h3://", "https://")
		zones, servers, isForward := strings.Cut(strings.TrimPrefix(line, "[/"), "/]")
		switch {
		case strings.HasPrefix(line, "#"):
		case isForward && strings.TrimSpace(servers) == "#":
			d.note("left out %s: a forwarded zone can have no exceptions", line)
		case isForward:
			d.addForward(strings.Split(zones, "/"), strings.Fields(servers))
		default:
			d.DNS.Upstreams = append(d.DNS.Upstreams, d.upstreams(strings.Fields(line))...)
		}
	}
	d.addBootstrap(dns.texts("bootstrap_dns"))
	if servers := dns.texts("local_ptr_upstreams"); !dns.isOff("use_private_ptr_resolvers") {
		d.addReverse(servers)
	}
}

func readAdGuardLists(d *draft, root, filtering section) {
	hours, _ := strconv.Atoi(filtering.text("filters_update_interval")) // without it, our default applies
	for _, filter := range root.entries("filters") {
		if name := filter.text("name"); filter.isOff("enabled") {
			d.note("left out the list %s, which was switched off", name)
		} else {
			d.addList(name, filter.text("url"), time.Duration(hours)*time.Hour)
		}
	}
	for _, filter := range root.entries("whitelist_filters") {
		if !filter.isOff("enabled") {
			d.note("left out the allowlist %s: copy the names that you need to a policy's allow", filter.text("name"))
		}
	}
}

// readAdGuardClients returns the index of each client's network, by its name in the source.
func readAdGuardClients(d *draft, root section) map[string]int {
	clients := root.child("clients").entries("persistent")
	if root.child("clients") == nil { // as older versions have them
		clients = root.entries("clients")
	}
	networks := map[string]int{}
	for _, client := range clients {
		name := client.text("name")
		if !d.addNetwork(name, client.texts("ids", "ip", "mac")) {
			continue
		}
		networks[name] = len(d.Networks) - 1
		if global, unfiltered := !client.isOff("use_global_settings"), client.isOff("filtering_enabled"); !global && unfiltered {
			d.policyOf(networks[name]).Mode = "monitor"
		}
		delete(client, "uid")
		delete(client, "use_global_blocked_services")
		delete(client.child("blocked_services"), "schedule")
		if rest := client.remaining("."); len(rest) > 0 {
			d.note("left out of the client %s: %s", name, strings.ReplaceAll(strings.Join(rest, ", "), ".", ""))
		}
	}
	return networks
}
