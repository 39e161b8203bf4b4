package lookalike

import (
	"bytes"
	"strings"
)

// Lure is a word that phishing puts beside a brand.
type Lure struct {
	Word string
	// Theme completes the phrase "a name that ...".
	Theme string
}

// Lures lists the words. Those under five letters count only as whole words.
var Lures = func() (lures []Lure) {
	for _, group := range [][2]string{
		{"asks for a sign-in", "login logon signin signon sso auth oauth mfa 2fa password passwd id vpn portal connexion acceso acesso anmelden"},
		{"asks for a wallet", "wallet dapp dapps web3 defi staking"},
		{"asks to confirm an account", "account verify verif confirm validat update unlock recover restore suspend reset cuenta konto compte"},
		{"poses as a security notice", "secure security alert seguro sicher"},
		{"poses as a help desk", "support helpdesk help soporte suporte"},
		{"poses as a mailbox", "webmail mailbox mail owa"},
		{"asks for a payment", "billing payment pay invoice refund payroll hr toll"},
		{"offers a prize", "airdrop claim reward bonus giveaway prize gift"},
		{"is about a parcel", "parcel delivery tracking package colis paket"},
	} {
		for word := range strings.FieldsSeq(group[1]) {
			lures = append(lures, Lure{word, group[0]})
		}
	}
	return lures
}()

// In reports whether a word, or several run together, holds the lure.
func (l Lure) In(word []byte) bool {
	const longEnoughToStandOut = 5
	return string(word) == l.Word || len(l.Word) >= longEnoughToStandOut && bytes.Contains(word, []byte(l.Word))
}

func holdsLure(word []byte) bool {
	for _, lure := range Lures {
		if len(word) >= len(lure.Word) && lure.In(word) {
			return true
		}
	}
	return false
}
