package page

import (
	"bytes"
	"slices"
	"unicode/utf8"

	"phishguard/internal/domain"
)

// botAddresses take a form's data to a chat, so that a kit needs no server.
var botAddresses = []string{"api.telegram.org", "discord.com/api/webhooks", "discordapp.com/api/webhooks", "hooks.slack.com/services"}

// productActions are where the sign-in forms of Exchange, AD FS, Remote Desktop
// and SharePoint post. They carry their maker's name on their users' hosts.
var productActions = []string{"/owa/auth", "/adfs/ls", "/rdweb/", "/_forms/default.aspx", "/cookieauth.dll"}

// productSites are those that the products may name.
var productSites = []domain.Name{"microsoft.com", "office365.com", "outlook.com", "sharepoint.com", "windows.com"}

// form is where a form posts. The zero value stands for no form.
type form struct {
	action    target
	isProduct bool
}

func (s *scanner) openForm() {
	where, path := s.locate(s.tag.action)
	s.form = form{action: where}
	switch {
	case s.tag.action == nil: // it posts to the page itself
		s.form.action = target{onWeb, &s.relative}
	case containsAny(s.lower(s.tag.action), botAddresses...):
		s.form.action = target{kind: toBot}
	case where.to == &s.relative:
		s.form.isProduct = slices.ContainsFunc(productActions, func(start string) bool { return hasPrefixFold(path, start) })
	}
}

func (s *scanner) input() {
	switch string(bytes.TrimSpace(s.lower(s.tag.kind))) {
	case "hidden":
		return
	case "submit", "button", "checkbox", "radio", "image", "reset", "file", "search", "email":
	case "number":
		s.ask(s.secretNamed(s.fieldWords()), s.form)
	case "password":
		s.ask(password, s.form)
		fallthrough
	default:
		s.textField(false)
	}
	s.phrase.labelled = false
}

func (s *scanner) textArea() {
	s.textField(true)
	s.phrase.labelled = false
}

func (s *scanner) textField(isArea bool) {
	words := s.fieldWords()
	s.phraseField(words, isArea)
	s.ask(s.secretNamed(words), s.form)
}

// fieldWords returns the words of a field's names in lower case, with a space
// on either side of each. They last until the next call of lower.
func (s *scanner) fieldWords() []byte {
	s.lowered = append(s.lowered[:0], ' ')
	words := s.lowered
	for _, name := range [...][]byte{s.tag.name, s.tag.id, s.tag.placeholder, s.tag.autocomplete, s.tag.label} {
		for i, b := range name[:min(len(name), longestLowered)] {
			startsWord := b-'A' < 26 && i > 0 && name[i-1]-'a' < 26
			if startsWord || !isLetter(b) && b < utf8.RuneSelf {
				words = endWord(words)
			}
			if isLetter(b) {
				words = append(words, b|' ')
			} else if b >= utf8.RuneSelf {
				words = append(words, b)
			}
		}
		words = endWord(words)
	}
	s.lowered = words
	return words
}

func endWord(words []byte) []byte {
	if words[len(words)-1] == ' ' {
		return words
	}
	return append(words, ' ')
}

// secretNamed tells what a field is for from its words, which it uses up, as
// kits avoid the type that scanners look for.
func (s *scanner) secretNamed(words []byte) secrets {
	if containsAny(words, "cvv", "cvc") { // too short to look for across words
		return card
	}
	switch squeezed := slices.DeleteFunc(words, func(b byte) bool { return b == ' ' }); {
	case containsAny(squeezed, "ccnum", "cardnum", "creditcard", "cccsc"):
		return card
	case containsAny(squeezed, "password", "passwd", "passwort", "motdepasse", "contraseña", "пароль"),
		containsAny(s.tag.style, "text-security"):
		return password
	}
	return 0
}

// ask notes a field for secrets, and where its form sends them.
func (s *scanner) ask(found secrets, in form) {
	if found == 0 {
		return
	}
	s.asks |= found
	if found != password || !in.isProduct {
		s.traits |= asksOutsideProduct
	}
	switch in.action.kind {
	case nowhere:
		s.traits |= postsNowhere
	case toMail:
		s.traits |= postsToMail
	case toBot:
		s.traits |= postsToBot
	case onWeb:
		in.action.to.give(receivesSecrets)
	}
}
