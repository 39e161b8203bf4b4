package classifier

import (
	"fmt"
	"testing"

	"phishguard/internal/weburl"
)

func TestRememberingAHostChangesNoScore(t *testing.T) {
	c := New(Embedded(), nil)
	scorer := c.NewURLScorer()
	hosts := []string{"paypa1-login.example", "www.paypal.com", "docs.google.com", "bit.ly", "203.0.113.9", "192.168.1.1"}
	for i := range 2 * rememberedHosts { // enough to take each other's slots
		hosts = append(hosts, fmt.Sprintf("shop%d.example", i))
	}
	for _, host := range hosts {
		for _, path := range []string{"/", "/wp-admin/secure/login.php?id=1", "/news/"} {
			u, err := weburl.Parse("https://" + host + path)
			if err != nil {
				t.Fatal(err)
			}
			if got, want := scorer.Score(&u), c.ScoreURL(&u); got != want {
				t.Fatalf("%s scores %v, want %v", &u, got, want)
			}
		}
	}
}
