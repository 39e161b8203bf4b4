package pages

import (
	"unicode"
	"unicode/utf8"
)

// stoppedPage is the block page or the warning page.
func stoppedPage(n *notice) page {
	return page{title: n.Headline(), tone: n.tone(), body: fill(`<h1>%s</h1>
<p class="address"><strong>%s</strong>%s%s</p>
<p class="lead">%s</p>
<h2>Why it was stopped</h2>
%s
<h2>What to do</h2>
%s
%s%s
<footer>Policy %s · %s</footer>`,
		n.Headline(), n.Host, n.Path, when(n.LooksLike != "", fill(`<small>Browsers may show it as <bdi>%s</bdi></small>`, n.LooksLike)),
		n.lead(), n.reasonList(), n.advice(), n.continueOffer(), n.reportOffer(), n.Policy, n.Time.Format("2 Jan 2006 15:04 MST"))}
}

func (n *notice) tone() tone {
	if n.Blocked {
		return blockTone
	}
	return warnTone
}

func (n *notice) lead() markup {
	switch {
	case n.Imitates != "":
		return fill(`It is made to look like <strong>%s</strong>, but it is a different site.`, n.Imitates)
	case n.Threat && n.Blocked:
		return "It shows strong signs of phishing: tricking people out of passwords, card numbers or money."
	case n.Threat:
		return "It resembles sites that trick people out of passwords, card numbers or money."
	case n.Blocked:
		return "The people who run this network chose not to allow it."
	}
	return "The people who run this network chose to warn about it."
}

func (n *notice) reasonList() markup {
	var items markup
	for _, reason := range n.Reasons {
		first, size := utf8.DecodeRuneInString(reason.Text)
		items += fill(`<li>%s%s.</li>`, string(unicode.ToUpper(first)), reason.Text[size:])
	}
	return fill(`<ul class="reasons">%s</ul>`, items)
}

func (n *notice) advice() markup {
	if !n.Threat {
		return `<p>You can close this tab or go back.</p>`
	}
	service := markup("the real service")
	if n.Imitates != "" {
		service = fill(`<strong>%s</strong>`, n.Imitates)
	}
	return fill(`<p>You can simply close this tab. If a message sent you here, do not answer it. To reach %s, use its app or type its address yourself.</p>
<p>If you have typed a password on this site before, change it now.</p>`, service)
}

func (n *notice) continueOffer() markup {
	if n.Token == "" {
		return when(n.ContinueLink != "", fill(`<p class="continue"><a href="%s">I know this site and want to continue</a></p>`, n.ContinueLink))
	}
	effect := markup("Continuing lifts the warning on this device only")
	if n.Shared {
		effect = "This device looks up names through a shared router or server. Continuing lifts the DNS warning for <strong>all devices behind it</strong>"
	}
	return fill(`<details class="continue"%s>
<summary>I know and trust this site</summary>
<p>%s, for %s.</p>
<form method="post" action="/continue">
<input type="hidden" name="token" value="%s">
<button type="submit">Continue to the site</button>
</form>
</details>`, when(n.Expanded, " open"), effect, n.ContinueFor, n.Token)
}

func (n *notice) reportOffer() markup {
	if n.ReportToken == "" {
		return when(n.ReportLink != "", fill(`<p class="report"><a href="%s">Report this as a mistake</a></p>`, n.ReportLink))
	}
	return fill(`<details class="report"%s>
<summary>Report this as a mistake</summary>
<form method="post" action="/report">
<input name="token" type="hidden" value="%s">
<label for="comment">Whoever runs your network will see this address and your device. What do you need the site for?</label>
<textarea id="comment" name="comment" rows="2" maxlength="300"></textarea>
<input class="button" type="submit" value="Send the report">
</form>
</details>`, when(n.ReportExpanded, " open"), n.ReportToken)
}
