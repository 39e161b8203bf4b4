package pages

import (
	"phishguard/internal/domain"
	"phishguard/internal/weburl"
)

// outcomePage is a short page about one host.
func outcomePage(title string, host any, text, footer markup) page {
	return page{title: title, tone: plainTone, body: fill(`<h1>%s</h1>
<p class="address"><strong>%s</strong></p>
<p class="lead">%s</p>
%s`, title, host, text, when(footer != "", fill(`<footer>%s</footer>`, footer)))}
}

// clearPage links to wanted, which must be an http or https URL.
func clearPage(host weburl.Host, wanted string, probe probeView) page {
	return outcomePage("This site is not stopped now", host,
		fill(`Your browser may remember an earlier answer for about a minute. Wait a moment, then <a href="%s">try it again</a>.`, wanted), "").withProbe(probe)
}

func (p page) withProbe(probe probeView) page {
	p.next, p.body = probe.Next, p.body+when(probe.Name != "", probeImage(probe.Name))
	return p
}

func probeImage(name domain.Name) markup { return fill(`<img hidden alt="" src="http://%s/">`, name) }

func continuedPage(host weburl.Host) page {
	return outcomePage("The warning is lifted", host,
		fill(`Go back to the tab or app and try again, or <a href="https://%s/">open the site</a>. Be careful with passwords and payments there.`, host),
		`<a href="/">Back to what was stopped</a>`)
}

func reportedPage(host weburl.Host) page {
	return outcomePage("Thank you, your report is sent", host,
		"Whoever runs your network can now look at it. The site stays stopped until they allow it.",
		`<a href="/">See what was stopped on this device</a>`)
}

func testedPage(name domain.Name) page {
	return outcomePage("You reached the test site", name,
		"It was let through, because you continued past the warning or because the gateway does not stop it for this device. A real site would be showing now.",
		fill(`<a href="http://%s/">The gateway's home page</a>`, HomeName))
}

func failurePage(failure Failure) page {
	return page{title: failure.Title, tone: warnTone, body: fill("<h1>%s</h1>\n", failure.Title) +
		when(failure.Advice != "", fill(`<p class="lead">%s</p>`, failure.Advice)) +
		when(failure.Detail != "", fill(`<footer>For whoever runs your network: %s</footer>`, failure.Detail))}
}
