package urltraits

import (
	"fmt"
	"strings"
	"testing"

	"phishguard/internal/weburl"
)

func TestFeatures(t *testing.T) {
	grams := Vocabulary{Grams: []Gram{'a', 'z', 'b'<<16 | 'a'<<8 | 'b'}, Rarity: []float32{1, 9, 4}}
	for _, c := range []struct {
		recipe    Recipe
		url, want string
	}{
		{Recipe{Rules: true}, "https://www.shop.example/", "[1 1 1 1 1 1 1 1 1 1]"},
		{Recipe{Rules: true}, "http://me@203.0.113.7:8080/go/http://x.example", "[-1 1 1 -1 -1 1 1 -1 -1 1]"},
		{Recipe{Rules: true}, "https://https-bank.a.shop.example/" + strings.Repeat("x", 20), "[1 0 1 1 1 -1 -1 1 1 -1]"},
		{Recipe{Rules: true}, "https://bit.ly/" + strings.Repeat("x", 61), "[1 -1 -1 1 1 1 1 1 1 1]"},
		{Recipe{Lexical: true}, "http://my-bank.com.shop.org/a/signin.php?id=123", "[47 20 5 4 3 4 3 6 3]"},
		{Recipe{Grams: grams}, "https://www.BAB.io/aA", "[0.6 0 0.8]"},
		{Recipe{Grams: grams}, "https://x.io/", "[0 0 0]"},
	} {
		u, err := weburl.Parse(c.url)
		if err != nil {
			t.Fatal(err)
		}
		if got := c.recipe.Append(nil, u); fmt.Sprint(got) != c.want || len(got) != len(c.recipe.Names()) {
			t.Errorf("%s: got %v, want %s", c.url, got, c.want)
		}
	}
}
