// Package page owns the evidence in a web page: what it asks for, how it is
// built, and whose page it claims to be. One streaming pass turns HTML into
// Facts, and a Judge weighs those against the address that served them.
//
// Nothing here runs a script or fetches anything.
package page

import "phishguard/internal/domain"

// Facts is what a scan found. It does not depend on where the page was served,
// and its size is bounded whatever the page holds.
type Facts struct {
	// Refresh is the content of the first meta refresh, as it was written.
	Refresh string

	asks   secrets
	traits traits
	texts  [placeCount]string

	// sites has each site that the page refers to, in order of appearance.
	sites []*references
	// relative counts the references that name no site.
	relative references
	// emptyLinks counts the anchors that lead nowhere.
	emptyLinks int
}

// AsksForSecrets reports whether the page has a field for a password, a card
// or a recovery phrase.
func (f *Facts) AsksForSecrets() bool { return f.asks != 0 }

// AsksForPassword reports whether the page has a field for a password.
func (f *Facts) AsksForPassword() bool { return f.asks&password != 0 }

// secrets is a set of things that a page asks for.
type secrets uint8

const (
	password secrets = 1 << iota
	card
	recoveryPhrase
)

// traits is a set of things that a page does.
type traits uint16

const (
	postsNowhere traits = 1 << iota
	postsToMail
	postsToBot
	hidesFrame
	blocksRightClick
	obfuscatesScript
	writesItself
	mislabelsLink
	// asksOutsideProduct marks any field for a secret but the password in the
	// sign-in form of software that its users host.
	asksOutsideProduct
)

// place is a part of a page in which it may name its owner.
type place uint8

const (
	inTitle place = iota
	inSiteName
	inCopyright
	inLogo
	inHeading
	inPoweredBy
	placeCount
)

// references counts the ways in which a page refers to one site.
type references struct {
	site             domain.Name
	links, resources int
	// mentions counts its appearances in scripts and metadata.
	mentions int
	roles    roles
}

// roles is a set of parts that a site plays in a page.
type roles uint16

const (
	servesIcon roles = 1 << iota
	servesLogo
	// isCanonical marks the address that the page gives as its own.
	isCanonical
	isHome
	hasAccountPages
	hasLegalPages
	receivesSecrets
	isWrittenOut
	isInTitle
)
