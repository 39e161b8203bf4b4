package page

// phraseWords is the length of the shortest recovery phrase.
const phraseWords = 12

// phraseSigns is what a scan has met that may add up to a request for a recovery
// phrase. That alone is enough for a warning, so names that honest forms use
// too count only on a page about wallets.
type phraseSigns struct {
	// wordFields counts the fields that may each take one word of a phrase.
	wordFields int
	// doubtful is the form of a field that waits for aboutWallets.
	doubtful     *form
	aboutWallets bool
	// inLabel is whether a label is open, and labelled whether it asks the next field for a phrase.
	inLabel, labelled bool
}

func namesPhrase(lowered []byte) bool {
	return containsAny(lowered, "recovery phrase", "seed phrase", "mnemonic phrase", "recoveryphrase", "seedphrase")
}

// warnsOff tells "never share your seed phrase" from a request for it.
func warnsOff(lowered []byte) bool {
	return containsAny(lowered, "never ", " not ", "n't ", "n’t ", " don t ")
}

// noteWallets reads a piece of the page's text. A lone "wallet" is also a
// shop's balance or its leather goods.
func (s *scanner) noteWallets(lowered []byte) {
	if containsAny(lowered, " phrase") && namesPhrase(lowered) {
		s.phrase.labelled = s.phrase.inLabel && !warnsOff(lowered)
		s.speaksOfWallets()
	} else if containsAny(lowered, "wallet") && containsAny(lowered, "import", "restore", "recover", "connect", "unlock", "validate", "crypto") {
		s.speaksOfWallets()
	}
}

func (s *scanner) speaksOfWallets() {
	s.phrase.aboutWallets = true
	if s.phrase.doubtful != nil {
		s.ask(recoveryPhrase, *s.phrase.doubtful)
	}
}

// phraseField weighs a text field by the words of its names.
func (s *scanner) phraseField(words []byte, isArea bool) {
	switch {
	case warnsOff(words):
		return
	case namesPhrase(words), isArea && s.phrase.labelled:
		s.ask(recoveryPhrase, s.form)
		return
	case containsAny(words, " mnemonic ", " private key ", " privatekey ", " seed words ", " secret phrase ", " secretphrase "),
		isArea && containsAny(words, " phrase "):
	case containsAny(words, " word ", " seed ", " phrase ", " seedword "):
		if s.phrase.wordFields++; s.phrase.wordFields < phraseWords {
			return
		}
	default:
		return
	}
	s.phrase.doubtful = new(s.form)
	if s.phrase.aboutWallets || containsAny(words, " wallet ") {
		s.speaksOfWallets()
	}
}
