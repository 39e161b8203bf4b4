package page

import "bytes"

// phraseWords is the length of the shortest recovery phrase.
const phraseWords = 12

// botAddresses take a form's data to a chat, so that a kit needs no server.
var botAddresses = []string{"api.telegram.org", "discord.com/api/webhooks", "discordapp.com/api/webhooks", "hooks.slack.com/services"}

// productActions are where the sign-in forms of Exchange, AD FS, Remote Desktop
// and SharePoint post. They carry their maker's name on their users' hosts.
var productActions = []string{"/owa/auth", "/adfs/ls", "/rdweb/", "/_forms/default.aspx", "/cookieauth.dll"}

func (s *scanner) form() {
	s.inForm = true
	s.action, _ = s.locate(s.tag.action)
	switch action := s.lower(s.tag.action); {
	case s.tag.action == nil: // it posts to the page itself
		s.action = target{onWeb, &s.relative}
	case containsAny(action, botAddresses...):
		s.action = target{kind: toBot}
	case s.action.to == &s.relative && containsAny(action, productActions...):
		s.traits |= runsProduct
	}
}

func (s *scanner) input() {
	switch string(bytes.TrimSpace(s.lower(s.tag.kind))) {
	case "password":
		s.ask(password | s.secretNamed())
	case "hidden", "submit", "button", "checkbox", "radio", "image", "reset", "file", "search", "email":
	default:
		s.ask(s.secretNamed())
	}
}

func (s *scanner) textArea() {
	found := s.secretNamed()
	if s.mentionsPhrase && !containsAny(s.lower(s.tag.name, s.tag.id), "comment", "message", "reply", "captcha") {
		found |= recoveryPhrase
	}
	s.ask(found)
}

// secretNamed tells what a field is for from its names, as kits avoid the
// type that scanners look for.
func (s *scanner) secretNamed() secrets {
	names := s.lower(s.tag.name, s.tag.id, s.tag.placeholder, s.tag.autocomplete, s.tag.label)
	squeezed := names[:0]
	for _, b := range names {
		if b != ' ' && b != '-' && b != '_' {
			squeezed = append(squeezed, b)
		}
	}
	switch {
	case containsAny(squeezed, "mnemonic", "seedphrase", "recoveryphrase", "secretphrase", "privatekey", "seedword"):
		return recoveryPhrase
	case containsAny(squeezed, "ccnum", "cardnum", "creditcard", "cccsc", "cvv", "cvc"):
		return card
	case containsAny(squeezed, "password", "passwd", "passwort", "motdepasse", "contraseña", "пароль"),
		containsAny(s.tag.style, "text-security"):
		return password
	case containsAny(squeezed, "word", "seed", "phrase") && !containsAny(squeezed, "keyword"):
		if s.wordFields++; s.wordFields >= phraseWords {
			return recoveryPhrase
		}
	}
	return 0
}

// ask notes a field for secrets, and where its form sends them.
func (s *scanner) ask(found secrets) {
	s.asks |= found
	if found == 0 || !s.inForm {
		return
	}
	switch s.action.kind {
	case nowhere:
		s.traits |= postsNowhere
	case toMail:
		s.traits |= postsToMail
	case toBot:
		s.traits |= postsToBot
	case onWeb:
		s.action.to.give(receivesSecrets)
	}
}
