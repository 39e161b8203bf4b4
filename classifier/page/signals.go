package page

import (
	"phishguard/classifier/features"
	"phishguard/internal/domain"
)

// Signal is one thing about a page that a model has a weight for.
type Signal uint8

// The signals of how a page is built. The first six are columns of the
// published data sets, and are computed as their authors define them.
const (
	ForeignLinks Signal = iota
	ForeignResources
	ForeignIcon
	EmptyLinks
	NoRightClick
	NoTitle
	ForeignForm
	EmptyForm
	MailForm
	BotForm
	AsksForPhrase
	HiddenFrame
	MetaRefresh
	MislabelledLink
	ObfuscatedScript
	WrittenByScript

	// The signals of a claim follow: first, what speaks for the claimed site.
	AnyClaim
	TitleNames
	TitleMentions
	SiteNameMentions
	CopyrightNames
	CopyrightMentions
	LogoMentions
	HeadingMentions
	NameHinted
	NamedTwice
	LinkShare
	LinkCount
	MostLinked
	ResourceShare
	ScriptMentions
	Canonical
	ServesIcon
	ServesLogo
	HomeLink
	AccountLinks
	LegalLinks
	WrittenOut
	AddressInTitle
	ReceivesSecrets
	Brand
	Popular
	NameTaken

	// Then what speaks against the claim.
	OnlyNamed
	OrdinaryName
	CommonSite
	Vendor
	Outshone
	SisterSite
	RelatedName
	CardOnly
	HostInTitle
	HostInCopyright
	HostInLogo
	HostHinted
	HostIsVendor
	HostLinks
	HostResources
	HostCanonical
	HostWrittenOut

	// SignalCount is the number of signals.
	SignalCount
)

// Signals holds a number for each signal: its strength in a page, from 0 to
// about 1, or its weight in a model.
type Signals [SignalCount]float64

// Dot returns the sum of the strengths, each times its weight.
func (s *Signals) Dot(weights *Signals) (sum float64) {
	for signal, strength := range s {
		sum += strength * weights[signal]
	}
	return sum
}

func (s *Signals) set(signal Signal, present bool) {
	if present {
		s[signal] = 1
	}
}

// String returns the signal's name in a model file.
func (s Signal) String() string { return signalNames[s] }

var signalNames = [SignalCount]string{
	ForeignLinks: "foreign_links", ForeignResources: "foreign_resources", ForeignIcon: "foreign_icon",
	EmptyLinks: "empty_links", NoRightClick: "no_right_click", NoTitle: "no_title", ForeignForm: "foreign_form",
	EmptyForm: "empty_form", MailForm: "mail_form", BotForm: "bot_form", AsksForPhrase: "asks_for_phrase",
	HiddenFrame: "hidden_frame", MetaRefresh: "meta_refresh", MislabelledLink: "mislabelled_link",
	ObfuscatedScript: "obfuscated_script", WrittenByScript: "written_by_script", AnyClaim: "any_claim",
	TitleNames: "title_names", TitleMentions: "title_mentions", SiteNameMentions: "site_name_mentions",
	CopyrightNames: "copyright_names", CopyrightMentions: "copyright_mentions", LogoMentions: "logo_mentions",
	HeadingMentions: "heading_mentions", NameHinted: "name_hinted", NamedTwice: "named_twice", LinkShare: "link_share",
	LinkCount: "link_count", MostLinked: "most_linked", ResourceShare: "resource_share", ScriptMentions: "script_mentions",
	Canonical: "canonical", ServesIcon: "serves_icon", ServesLogo: "serves_logo", HomeLink: "home_link",
	AccountLinks: "account_links", LegalLinks: "legal_links", WrittenOut: "written_out",
	AddressInTitle: "address_in_title", ReceivesSecrets: "receives_secrets", Brand: "brand", Popular: "popular",
	NameTaken: "name_taken", OnlyNamed: "only_named", OrdinaryName: "ordinary_name", CommonSite: "common_site",
	Vendor: "vendor", Outshone: "outshone", SisterSite: "sister_site", RelatedName: "related_name", CardOnly: "card_only",
	HostInTitle: "host_in_title", HostInCopyright: "host_in_copyright", HostInLogo: "host_in_logo",
	HostHinted: "host_hinted", HostIsVendor: "host_is_vendor", HostLinks: "host_links", HostResources: "host_resources",
	HostCanonical: "host_canonical", HostWrittenOut: "host_written_out",
}

// phrases has the words for the signals that a reason may state.
var phrases = map[Signal]string{
	ForeignLinks:     "its links lead to other sites",
	ForeignResources: "its images and scripts come from other sites",
	ForeignIcon:      "it shows another site's icon",
	ForeignForm:      "its form posts to another site",
	EmptyForm:        "its form posts to nothing",
	EmptyLinks:       "its links lead nowhere",
	NoRightClick:     "it disables the right click",
	NoTitle:          "it has no title",
	MailForm:         "its form posts to a mail address",
	BotForm:          "it sends what is typed to a chat bot",
	HiddenFrame:      "it has a hidden frame",
	MetaRefresh:      "it moves on to another address by itself",
	MislabelledLink:  "a link shows one site and leads to another",
	ObfuscatedScript: "its script is obfuscated",
	WrittenByScript:  "its form is hidden inside a script",
}

// Build returns the signals of how the page is built, as served by host.
func (f *Facts) Build(host domain.Name) (signals Signals) {
	site := features.Split(host).Site
	own, foreign := f.relative, references{}
	for _, to := range f.sites {
		sum := &foreign
		if to.site == site {
			sum = &own
		}
		sum.links, sum.resources, sum.roles = sum.links+to.links, sum.resources+to.resources, sum.roles|to.roles
	}
	links := own.links + foreign.links + f.emptyLinks
	signals[ForeignLinks] = ratio(foreign.links, links)
	signals[EmptyLinks] = ratio(f.emptyLinks, links)
	signals[ForeignResources] = ratio(foreign.resources, own.resources+foreign.resources)
	signals.set(ForeignIcon, foreign.roles&servesIcon != 0)
	signals.set(ForeignForm, foreign.roles&receivesSecrets != 0)
	signals.set(NoTitle, f.texts[inTitle] == "")
	signals.set(AsksForPhrase, f.asks&recoveryPhrase != 0)
	signals.set(MetaRefresh, f.Refresh != "")
	for signal, trait := range traitSignals {
		signals.set(signal, f.traits&trait != 0)
	}
	return signals
}

var traitSignals = map[Signal]traits{
	EmptyForm: postsNowhere, MailForm: postsToMail, BotForm: postsToBot, HiddenFrame: hidesFrame, NoRightClick: blocksRightClick,
	MislabelledLink: mislabelsLink, ObfuscatedScript: obfuscatesScript, WrittenByScript: writesItself,
}

func ratio(part, whole int) float64 { return float64(part) / float64(max(whole, 1)) }
