package pagelab

import (
	"testing"

	"phishguard/classifier"
	"phishguard/classifier/page"
	"phishguard/internal/testkit"
)

// The bounds leave a few pages of room around the figures in docs/evidence.md.
func TestTheShippedModelsHoldTheirFigures(t *testing.T) {
	samples, err := Read([]string{testkit.Data(t, "pages/pages.jsonl.gz")}, Reporting)
	if err != nil {
		t.Fatal(err)
	}
	results := Evaluate(page.Embedded(), classifier.Embedded(), samples)
	for _, figure := range []struct {
		kind        Kind
		source      string
		least, most float64
	}{
		{Honest, "", 0, 0.01},
		{HonestRelative, "", 0, 0.025},
		{RealPhishing, "", 0.69, 1},
		{Copy, "fathom", 0.94, 1},
		{Copy, "formasaurus", 0.75, 1},
		{LocalAssets, "fathom", 0.88, 1},
		{LocalAssets, "formasaurus", 0.71, 1},
		{SameName, "fathom", 0.94, 1},
		{SameName, "formasaurus", 0.79, 1},
		{HostInTitle, "fathom", 0.92, 1},
		{HostInTitle, "formasaurus", 0.7, 1},
		{RelativeLinks, "fathom", 0.32, 1},
		{RelativeLinks, "formasaurus", 0.25, 1},
	} {
		if rate := results.Rate(figure.kind, figure.source); rate.Total == 0 || rate.Share() < figure.least || rate.Share() > figure.most {
			t.Errorf("%s %s: %d of %d, want a share from %v to %v", figure.source, figure.kind, rate.Count, rate.Total, figure.least, figure.most)
		}
	}
}
