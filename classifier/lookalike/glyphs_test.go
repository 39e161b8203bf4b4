package lookalike

import (
	"strings"
	"testing"

	"golang.org/x/net/idna"
	"pgregory.net/rapid"
)

func TestPunycodeAgreesWithTheLibrary(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		label := rapid.StringMatching(`[a-z0-9]{0,4}[а-яé中文😀]{1,5}[a-z-]{0,4}`).Draw(t, "label")
		encoded, err := idna.Punycode.ToASCII(label)
		if err != nil {
			t.Fatal(err)
		}
		decoded, valid := decodePunycode(make([]rune, 0, 63), strings.TrimPrefix(encoded, "xn--"))
		if !valid || string(decoded) != label {
			t.Fatalf("%s gave %q, %v", encoded, string(decoded), valid)
		}
	})
}

func TestDamagedPunycodeIsRefused(t *testing.T) {
	for _, encoded := range []string{"9", "999999999999999", "abc-_", "a-99999999a", strings.Repeat("a", 64)} {
		if decoded, valid := decodePunycode(make([]rune, 0, 63), encoded); valid {
			t.Errorf("%q gave %q", encoded, string(decoded))
		}
	}
}

func TestWithinOneEdit(t *testing.T) {
	for other, want := range map[string]bool{
		"paypal": true, "aypal": true, "paypall": true, "paypai": true, "apypal": true, "payapl": true,
		"pypl": false, "laypap": false, "paypalls": false, "apypla": false, "": false,
	} {
		if got := withinOneEdit([]byte("paypal"), []byte(other)); got != want {
			t.Errorf("%q: got %v", other, got)
		}
	}
}
