package pages

import "phishguard/policy"

// state is one answer to "is this device protected?".
type state struct{ headline, lead markup }

var (
	checking        = state{headline: "Checking this device…"}
	protected       = state{"This device is protected", "It looks up the names of sites through phishguard."}
	proxied         = state{"This browser is protected", "It reaches the web through phishguard's proxy."}
	watched         = state{"Nothing is stopped for this device", "Whoever runs this network has paused phishguard, or set it only to watch."}
	untestable      = state{"Is this device protected?", fill(`The check needs the <a href="http://%s/">plain version of this page</a>.`, HomeName)}
	partlyProtected = state{"This device is only partly protected", "Some of its look-ups go past phishguard."}
	unprotected     = state{"This device is not protected", "It does not look up the names of sites through phishguard."}
)

// bypass is one way round the gateway.
type bypass struct{ name, remedy markup }

var (
	routersIPv6 = bypass{"the router's own IPv6 DNS", "Routers announce themselves as the DNS server for IPv6, whatever their DHCP settings say. " +
		"In the router's IPv6 settings, give phishguard's address as the DNS server, or turn that announcement (RDNSS and DHCPv6) off."}
	secondServer = bypass{"a second DNS server", "Devices take turns between the DNS servers that they know. " +
		"In the router's DHCP settings and on this device, make phishguard the only one. Then reconnect the device to the network."}
	secureDNS = bypass{"secure DNS in the browser, or a VPN", "Turn off “Use secure DNS” in Chrome and Edge, or “DNS over HTTPS” in Firefox. " +
		"On Android, set Private DNS to Automatic. A VPN and iCloud Private Relay bring their own DNS."}
)

// device is who opened the home page, and what can be set up on it.
type device struct {
	client                   policy.Client
	policy                   string
	hasCertificate, hasProxy bool
}

func homePage(p *protection, notices []*notice, d device) page {
	home := page{title: "Is this device protected?", tone: plainTone, next: p.Next, body: p.section() + recentSection(notices) + d.section()}
	if len(p.Bypasses) > 0 {
		home.tone = warnTone
	}
	for _, name := range p.Probes {
		home.body += probeImage(name)
	}
	return home
}

func (p *protection) section() markup {
	text := fill("<h1>%s</h1>\n", p.State.headline) + when(p.State.lead != "", fill(`<p class="lead">%s</p>`, p.State.lead))
	opening := markup(" open><summary>Most likely:")
	for _, way := range p.Bypasses {
		text += fill(`<details class="card"%s %s</summary><p>%s</p></details>`, opening, way.name, way.remedy)
		opening = "><summary>Or:"
	}
	return text + when(p.TriedSecureDNS, `<p class="card">This device tried to use its own encrypted DNS, which this network does not allow.
If it says that it is offline, set Private DNS to Automatic on Android, or turn off secure DNS in the browser.</p>`) +
		when(len(p.Bypasses) > 0 || p.State == protected, `<p><a href="/">Check again</a></p>`)
}

func recentSection(notices []*notice) markup {
	text := markup("\n<h2>Recently stopped on this device</h2>\n")
	if len(notices) == 0 {
		return text + `<p>Nothing was stopped in the last half hour. If a site will not open, try it again and then <a href="/">reload this page</a>.</p>`
	}
	text += "<p>If a site or an app would not open in the last half hour, it may be one of these.</p>"
	for _, n := range notices {
		text += fill(`
<section class="card %s">
<p class="status"><span>%s</span> %s</p>
<h2 class="host">%s%s</h2>
%s
%s
</section>`, n.tone(), when(n.Blocked, "Blocked")+when(!n.Blocked, "Warning"), n.Age(),
			n.Host, when(n.LooksLike != "", fill(` <small>(<bdi>%s</bdi>)</small>`, n.LooksLike)), n.reasonList(), n.continueOffer())
	}
	return text
}

func (d device) section() markup {
	return fill(`
<h2>Set up this device</h2>
<ul>
<li>See a harmless <a href="http://%s/">test warning</a> or <a href="http://%s/">test block</a>.</li>
%s%s
</ul>
<footer>This device is %s · Policy %s</footer>`, policy.WarnTestName, policy.BlockTestName,
		when(d.hasCertificate, `<li><a href="/certificate">Install the gateway's certificate</a>, if whoever runs this network asked you to.</li>`),
		when(d.hasProxy, `<li>To use the proxy, give this <a href="/proxy.pac">link's address</a> as the automatic proxy configuration.</li>`),
		d.client.Addr, d.policy)
}
