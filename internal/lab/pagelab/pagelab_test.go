package pagelab

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"phishguard/classifier"
	"phishguard/classifier/page"
	"phishguard/internal/testkit"
)

func TestCopies(t *testing.T) {
	const original = `<title>A</title><link href="https://cdn.b.example/a.css"><a href="HTTP://b.example/x"><a href="https://www.a.example/y">` +
		`<form action="//a.example"><script>"https:\/\/a.example\/z"</script>`
	for got, want := range map[string]string{
		withoutSite(original, "a.example"): `<title>A</title><link href="https://cdn.b.example/a.css"><a href="HTTP://b.example/x"><a href="/y">` +
			`<form action="/"><script>"/z"</script>`,
		withLocalAssets(original): `<title>A</title><link href="files/a.css"><a href="HTTP://b.example/x"><a href="https://www.a.example/y">` +
			`<form action="files/a.example"><script>"https:\/\/a.example\/z"</script>`,
		withTitle("<title id=a>A</title>", "fern.com"): "<title id=a>fern.com | A</title>",
		withTitle("<p>", "cedar.com"):                  "<title>Cedar | </title><p>",
	} {
		if got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestTrainingLearnsAKitFromAUsersRows(t *testing.T) {
	const (
		honest = `<title>Sign in</title><a href="/help">Help</a><input type=password>`
		kit    = honest + `<iframe hidden src=a></iframe><meta http-equiv=refresh content=900><body oncontextmenu="return false"><a href=//a.example>b.example</a>`
	)
	var rows strings.Builder
	for i := range 400 {
		row := map[string]string{"url": fmt.Sprintf("https://%s%s.com/", blandStarts[i/2%16], blandEnds[i/32]), "label": "benign", "html": honest}
		if i%2 == 1 {
			row["label"], row["html"] = "phish", kit
		}
		if err := json.NewEncoder(&rows).Encode(row); err != nil {
			t.Fatal(err)
		}
	}
	samples, err := Read([]string{testkit.WriteFile(t, t.TempDir(), "pages.jsonl", rows.String())}, All)
	if err != nil {
		t.Fatal(err)
	}
	model, unseen, err := Train(Training{Names: classifier.Embedded(), Base: page.Embedded()}, samples)
	if err != nil {
		t.Fatal(err)
	}
	evidence := func(model *page.Model, html string) float64 {
		found, _ := model.Evidence(new(scan(html).Build("fern.com")), nil)
		return found
	}
	if before, after := evidence(page.Embedded(), kit), evidence(model, kit); after < before+3 || evidence(model, honest) > 0 {
		t.Errorf("the evidence against the kit went from %v to %v, and that against an honest page is %v", before, after, evidence(model, honest))
	}
	if rate := unseen.Rate(Honest, ""); rate.Total != 200 || rate.Share() > 0.02 {
		t.Errorf("cross-validation stops %v honest pages", rate)
	}
	if len(model.Honest) <= len(page.Embedded().Honest) {
		t.Error("a few honest pages took the place of the calibration")
	}
}
