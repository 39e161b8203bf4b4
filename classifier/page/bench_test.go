package page

import (
	"strings"
	"testing"

	"phishguard/internal/lab/corpus"
	"phishguard/internal/testkit"
)

// realPages returns every tenth of the saved pages, and their size.
func realPages(b *testing.B) (pages []corpus.Page, size int64) {
	count := 0
	if err := corpus.ReadPages(testkit.Data(b, "pages/pages.jsonl.gz"), func(row corpus.Page) {
		if count++; count%10 == 0 && row.URL != nil {
			pages, size = append(pages, row), size+int64(len(row.HTML))
		}
	}); err != nil {
		b.Fatal(err)
	}
	return pages, size
}

func BenchmarkPages(b *testing.B) {
	pages, size := realPages(b)
	b.Run("scan", func(b *testing.B) {
		b.SetBytes(size)
		for b.Loop() {
			for _, row := range pages {
				Scan(strings.NewReader(row.HTML), utf8ContentType)
			}
		}
	})
	b.Run("scan and judge", func(b *testing.B) {
		b.SetBytes(size)
		for b.Loop() {
			for _, row := range pages {
				judge.Weigh(Scan(strings.NewReader(row.HTML), utf8ContentType), row.URL.Name)
			}
		}
	})
}
