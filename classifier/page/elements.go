package page

import (
	"bytes"
	"strings"
)

// maxRefresh is longer than any address that servers accept.
const maxRefresh = 16 << 10

func (s *scanner) link() {
	if s.tag.href == nil {
		return
	}
	where, path := s.locate(s.tag.href)
	s.anchor = nil
	switch where.kind {
	case nowhere:
		s.emptyLinks++
	case toMail:
		_, host, _ := bytes.Cut(path, []byte("@"))
		s.siteAt(host).give(isWrittenOut)
	case onWeb:
		where.to.links++
		where.to.roles |= s.rolesOfPath(path, where.to.roles)
		if where.to != &s.relative {
			s.anchor = where.to
		}
	}
	if len(path) <= len("/en-us/") && s.isLogo() && s.expect(inLogo, 1) {
		where.to.give(servesLogo)
		s.write(inLogo, s.tag.label)
	}
}

// rolesOfPath tells what a link's path says about the site that it leads to.
func (s *scanner) rolesOfPath(path []byte, known roles) (found roles) {
	const telling = 96
	path, _, _ = bytes.Cut(path[:min(len(path), telling)], []byte("?"))
	if len(path) <= len("/") {
		return isHome
	}
	if known&hasAccountPages != 0 && known&hasLegalPages != 0 {
		return 0
	}
	path = s.lower(path)
	if known&hasAccountPages == 0 && containsAny(path, "forgot", "passw", "regist", "signup", "account", "login", "signin") {
		found |= hasAccountPages
	}
	if known&hasLegalPages == 0 && containsAny(path, "privacy", "terms", "legal", "contact", "about", "help") {
		found |= hasLegalPages
	}
	return found
}

func (s *scanner) isLogo() bool {
	return s.entries[inLogo] < maxEntries[inLogo] && containsAny(s.lower(s.tag.class, s.tag.id, s.tag.src, s.tag.label), "logo", "brand")
}

func (s *scanner) image() {
	to := s.count(s.tag.src)
	switch {
	case s.owed[inLogo] > 0: // inside the logo's anchor
	case s.isLogo() && s.expect(inLogo, 0):
	default:
		return
	}
	to.give(servesLogo)
	s.write(inLogo, s.tag.label)
}

func (s *scanner) resource() { s.count(s.tag.src) }

// count notes a resource, and returns the counts for its site, or nil.
func (s *scanner) count(address []byte) *references {
	where, _ := s.locate(address)
	if where.to != nil {
		where.to.resources++
	}
	return where.to
}

func (s *scanner) linkElement() {
	switch rel := s.lower(s.tag.rel); {
	case containsAny(rel, "icon"):
		s.count(s.tag.href).give(servesIcon)
	case containsAny(rel, "stylesheet"):
		s.count(s.tag.href)
	case containsAny(rel, "canonical"):
		s.canonical(s.tag.href)
	case containsAny(rel, "alternate", "search", "manifest"):
		s.mention(s.tag.href)
	}
}

func (s *scanner) mention(address []byte) {
	if where, _ := s.locate(address); where.to != nil {
		where.to.mentions++
	}
}

func (s *scanner) base() { s.canonical(s.tag.href) }

func (s *scanner) meta() {
	content := s.tag.content
	switch string(bytes.TrimSpace(s.lower(s.tag.name))) {
	case "refresh":
		if s.Refresh == "" {
			s.Refresh = strings.TrimSpace(string(content[:min(len(content), maxRefresh)]))
		}
	case "og:url", "twitter:url":
		s.canonical(content)
	case "og:image", "twitter:image":
		s.mention(content)
	case "og:site_name", "application-name", "apple-mobile-web-app-title", "twitter:site":
		s.enter(inSiteName, content)
	case "copyright":
		s.enter(inCopyright, content)
	case "description", "og:title", "author":
		s.enter(inHeading, content)
	}
}

func (s *scanner) frame() {
	where, _ := s.locate(s.tag.src)
	if where.to == nil {
		return
	}
	where.to.resources++
	style := bytes.ReplaceAll(s.lower(s.tag.style), []byte(" "), nil)
	if s.tag.tiny || containsAny(style, "display:none", "visibility:hidden") {
		s.traits |= hidesFrame
	}
}

func (s *scanner) body() {
	if containsAny(s.tag.contextMenu, "false", "preventDefault") {
		s.traits |= blocksRightClick
	}
}
