package blocklist

import (
	"strings"
	"testing"

	"phishguard/internal/blocklist/format"
	"phishguard/internal/config"
)

func TestPlainLists(t *testing.T) {
	const mixed = "a.example\n0.0.0.0 b.example\n*.c.example\nhttp://d.example/"
	runCases(t, []listCase{
		{name: "usual reach", text: mixed, stopped: "x.a.example c.example x.c.example d.example", passed: "x.b.example x.d.example xa.example example"},
		{name: "with subdomains", text: mixed, settings: config.List{Subdomains: new(true)}, stopped: "x.a.example x.b.example x.d.example"},
		{name: "without subdomains", text: mixed, settings: config.List{Subdomains: new(false)}, stopped: "a.example x.c.example", passed: "x.a.example"},
		{name: "escaped labels", text: "a.example", stopped: `\032\255.a.example`, passed: `x\046a.example`},
		{
			name: "several on a line", text: "a.example b.example\nc.example, d.example;\ne.example;f.example\nhttp://g.example/1 http://g.example/2",
			stopped: "a.example b.example c.example e.example f.example g.example/1 g.example/2",
		},
		{
			name: "a title", text: "Blocklist\nSites reported to good.example\nDomain\nbad.example\n2026.01.02",
			stopped: "bad.example", passed: "good.example blocklist", skipped: Skipped{format.Malformed: 3},
		},
		{name: "defanged", text: "a[.]example\nhxxps://b[.]example/x", stopped: "a.example b.example/x", passed: "b.example"},
		{
			name: "a line too long", text: "a.example\n" + strings.Repeat("x", 200_000) + " good.example\nb.example",
			stopped: "a.example b.example", passed: "good.example", skipped: Skipped{format.OverLimit: 1},
		},
		{
			name: "addresses", text: "203.0.113.9\n198.51.100.77/25 ; SBL1\n[2001:db8::1]\n2001:db8:1::/48\n192.0.2.1\t7\n192.0.2.8/33\n192.0.2.16 - 192.0.2.20\n::ffff:192.0.2.2",
			stopped: "203.0.113.9 198.51.100.1 2001:db8::1 2001:db8:1:2::3 192.0.2.1 192.0.2.2", passed: "203.0.113.8 198.51.100.128 2001:db8::2 192.0.2.8",
			skipped: Skipped{format.Malformed: 1, format.Unsupported: 1},
		},
	})
}

func TestFilterRules(t *testing.T) {
	runCases(t, []listCase{
		{
			name: "anchors", text: "||a.example^\n|b.example^\n://c.example|\n||*.d.example^\n||e.example\nf.example^\n||g.example/\n||h.example^$all",
			stopped: "x.a.example b.example c.example x.d.example x.e.example f.example g.example h.example",
			passed:  "xa.example x.b.example x.c.example d.example e.examples xf.example",
		},
		{
			name: "exceptions", text: "@@||good.a.example^\n||a.example^\n||x.good.a.example^\n@@|www.a.example^$document",
			stopped: "a.example x.www.a.example", passed: "good.a.example x.good.a.example www.a.example",
		},
		{
			name: "important", text: "||a.example^$important\n@@||x.a.example^\n@@||y.a.example^$important",
			stopped: "x.a.example", passed: "y.a.example",
		},
		{
			name: "denyallow holds for its own rule", text: "||a.example^$denyallow=b.a.example|c.a.example\n||bad.b.a.example^",
			stopped: "a.example x.a.example bad.b.a.example", passed: "b.a.example x.c.a.example xa.example",
		},
		{
			name: "badfilter",
			text: "||a.example^$badfilter\n||a.example^\n||b.example^$important\n||b.example^$badfilter\n||c*d.example^\n||c*d.example^$badfilter\n" +
				"||e.example^\n@@||e.example^\n@@||e.example^$badfilter\n||f.example^\n|f.example^$badfilter\n/gg[0-9]/\n/gg[0-9]/$badfilter",
			stopped: "b.example e.example f.example", passed: "a.example cxd.example gg1.example",
		},
		{
			name: "wildcards", text: "||login*.example^\n||parcel-\n*outlet.\n://ww9.\n@@||login*ok.example^\nad*s.test",
			stopped: "login1.example x.login.y.example parcel-x.com shoeoutlet.com ww9.a.com adverts.test",
			passed:  "mylogin.example login.example.com myparcel-x.com outlets.com x.ww9.a.com login-ok.example",
		},
		{
			name: "regular expressions", text: `/^Ad[0-9]+\./` + "\n" + `/(one|two)\d\.example$/$important` + "\n@@/^ad1/\n/^x{3}$/\n/(?=a)b/\n/(.{99}){99}/",
			stopped: "ad2.example two2.example ad1.one1.example xxx", passed: "ad1.example bad2.example two2.example.com",
			skipped: Skipped{format.Unsupported: 2},
		},
		{
			name: "addresses", text: "||203.0.113.1^\n$all,ipaddress=203.0.113.2\n://198.51.100.\n@@||198.51.100.7^\n||a.example^$ipaddress=203.0.113.3",
			stopped: "203.0.113.1 203.0.113.2 198.51.100.9", passed: "198.51.100.7 203.0.113.3 a.example", skipped: Skipped{format.Unsupported: 1},
		},
		{
			name: "URLs", text: "||a.example/kit/\n@@||a.example/kit/ok.html\n|https://b.example/x|",
			stopped: "a.example/kit/ www.a.example/kit/x.php?y b.example/x", passed: "a.example a.example/ a.example/kit/ok.html www.b.example/x",
		},
	})
}

func TestServerFormats(t *testing.T) {
	runCases(t, []listCase{
		{
			name:    "dnsmasq",
			text:    "address=/a.example/b.example/#\nserver=/c.example/\naddress=/.d.example/::\nserver=/ok.a.example/#\nlocal=/bad.ok.a.example/\naddress=/*.e.example/\nserver=/corp.example/192.0.2.1\nserver=192.0.2.1\naddress=/#/",
			stopped: "x.a.example b.example c.example d.example bad.ok.a.example x.e.example", passed: "ok.a.example e.example corp.example other.example",
			skipped: Skipped{format.Unsupported: 2, format.Malformed: 1},
		},
		{
			name:    "unbound",
			text:    "server: local-zone: \"a.example\" redirect\n local-data: \"a.example A 0.0.0.0\"\n local-zone: ok.a.example always_transparent\n local-zone: \"b.example\" nodefault\n local-data: 'c.example TXT \"x\"'",
			stopped: "x.a.example", passed: "ok.a.example b.example c.example", skipped: Skipped{format.Unsupported: 2},
		},
		{
			name:    "rpz actions",
			text:    "a.example CNAME .\n*.b.example CNAME *.\nok.b.example CNAME rpz-passthru.\n*.c.example CNAME rpz-passthru.\nbad.c.example A 192.0.2.1\n  AAAA ::1\nd.example CNAME walled.example.\ne.example CNAME rpz-tcp-only.\nns.example.rpz-nsdname CNAME .\n$GENERATE 1-9 x$ CNAME .\nbroken line here\nf.example CNAME rpz-drop.",
			stopped: "a.example x.b.example bad.c.example d.example f.example", passed: "x.a.example b.example ok.b.example x.c.example walled.example e.example ns.example 192.0.2.1",
			skipped: Skipped{format.Unsupported: 3, format.Malformed: 1},
		},
		{
			name:    "rpz addresses",
			text:    "24.0.113.0.203.rpz-ip CNAME .\n32.5.113.0.203.rpz-ip CNAME rpz-passthru.\n48.zz.1.db8.2001.rpz-ip CNAME .\n128.1.zz.db8.2001.rpz-ip CNAME .\n198.51.100.1.rpz-ip CNAME .\n32.1.2.0.192.rpz-client-ip CNAME .",
			stopped: "203.0.113.4 2001:db8:1::9 2001:db8::1 198.51.100.1", passed: "203.0.113.5 1.100.51.198 192.0.2.1", skipped: Skipped{format.Unsupported: 1},
		},
		{
			name:    "a transferred zone",
			text:    "rpz.test. 60 IN SOA ns.test. root.test. 1 1 1 1 1\nrpz.test. 60 IN NS ns.test.\na.example.rpz.test. 60 IN CNAME .\n*.b.example.rpz.test. 60 IN CNAME .",
			stopped: "a.example x.b.example", passed: "rpz.test ns.test a.example.rpz.test",
		},
		{
			name:    "a zone as BIND writes it",
			text:    "$ORIGIN .\n$TTL 60 ; 1 minute\nrpz.test IN SOA ns.test. root.test. (\n 1 ; serial\n 60\n )\n NS ns.test.\n$ORIGIN example.rpz.test.\na CNAME .\n$ORIGIN b.example.rpz.test.\n* CNAME .",
			stopped: "a.example x.b.example", passed: "b.example c.example",
		},
	})
}

func TestTables(t *testing.T) {
	runCases(t, []listCase{
		{
			name:    "PhishTank",
			text:    "phish_id,url,phish_detail_url,target\n1,\"http://a.example/x,y\",http://tank.example/1,Other\n2,,http://tank.example/2,Other\n3,\"http://b.example/\"z,http://tank.example/3\n4,http://c.example/x,http://tank.example/4",
			stopped: "a.example/x,y c.example/x", passed: "tank.example/1 tank.example/2 a.example/x", skipped: Skipped{format.Malformed: 1},
		},
		{
			name:    "URLhaus, with its header in a comment",
			text:    "####\n# Dump\n# id,dateadded,url,url_status,urlhaus_link\n\"1\",\"2026-01-02 03:04:05\",\"http://203.0.113.1:81/bin.sh\",\"online\",\"https://haus.example/url/1/\"\n\"2\",\"2026-01-02\",\"ftp://a.example/x\",\"online\",\"https://haus.example/url/2/\"",
			stopped: "http://203.0.113.1:81/bin.sh", passed: "203.0.113.1 haus.example/url/1/ haus.example/url/2/", skipped: Skipped{format.Unsupported: 1},
		},
		{
			name: "a spreadsheet", text: "Blocklist\nReported sites;;\n;;\nImitates;Domain Name;Note\nbank.example;a.example;\"seen by\nx;good.example;\ny\"\nbank.example ; b.example ;\n;;",
			stopped: "a.example b.example", passed: "bank.example good.example", skipped: Skipped{format.Malformed: 2},
		},
		{
			name: "PhishTank JSON", text: `[{"phish_id":1,"url":"http:\/\/a.example\/x","phish_detail_url":"http://tank.example/1"},{"phish_id":2},7,{"url":3}]`,
			stopped: "a.example/x", passed: "a.example tank.example/1", skipped: Skipped{format.Malformed: 3},
		},
	})
}

func TestURLEntries(t *testing.T) {
	runCases(t, []listCase{
		{
			name: "only that URL", text: "http://a.example/kit/\nhttps://a.example:8443/Log%69n.php", settings: phishing,
			stopped: "https://a.example/kit/ a.example/x/../kit/?id=1 http://A.example./Login.php#x",
			passed:  "a.example a.example/ a.example/kit/x www.a.example/kit/ a.example/login.php",
		},
		{
			name: "roots", text: "https://a.example/\nhttps://bad.pages.dev\nhttps://famous.example/\nhttps://b.example/?id=1\nhttp://203.0.113.1/\nhttps://pages.dev/", settings: phishing,
			stopped: "a.example a.example/x bad.pages.dev famous.example/ b.example/?id=1 203.0.113.1/x",
			passed:  "famous.example famous.example/x famous.example/?p=1 b.example b.example/ 203.0.113.1 good.pages.dev",
		},
		{
			name: "a link for each victim", text: "http://a.example/in.php?email=ann@corp.example&step=1\nhttp://b.example/x?bob%40corp.example", settings: phishing,
			stopped: "a.example/in.php?email=eve@corp.example&step=1 a.example/in.php?step=1&utm_source=mail b.example/x?eve@corp.example b.example/x",
			passed:  "a.example/in.php?step=2 a.example/in.php",
		},
		{
			name: "shared sites", settings: phishing,
			text: "https://bit.ly/3xYz\nhttps://docs.google.com/forms/d/e/X1/viewform?usp=sf_link\nhttps://www.youtube.com/watch\nhttps://www.google.com/url?q=http://a.example/?e=a@b.example\n" +
				"https://famous.example/pay?to=thief@a.example\n||sites.google.com/view/",
			stopped: "bit.ly/3xYz?x=1 docs.google.com/forms/d/e/X1/viewform?pli=1 www.google.com/url?q=http://a.example/?e=a@b.example&fbclid=1 famous.example/pay?to=thief@a.example",
			passed: "bit.ly/3xyz www.youtube.com/watch?v=1 www.google.com/url?q=http://b.example/ www.google.com/url famous.example/pay?to=shop@b.example " +
				"famous.example/pay sites.google.com/view/school",
		},
		{name: "the LAN", text: "http://192.168.1.1/\nbad.example", passed: "192.168.1.1/", skipped: Skipped{format.Unsupported: 1}},
	})
}
