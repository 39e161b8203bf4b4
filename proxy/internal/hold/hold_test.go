package hold

import (
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"phishguard/classifier/page"
)

const form = "<input type=password>"

// formJudge stops any page with a form, unless it is lenient.
type formJudge struct {
	lenient, late      bool
	judgements, finish int
}

func (j *formJudge) Stops(facts *page.Facts, late bool) bool {
	j.judgements, j.late = j.judgements+1, late
	return facts.AsksForSecrets() && !j.lenient
}

func (j *formJudge) Finish() { j.finish++ }

// start holds a body that sends each piece after a pause, and then ends with err.
func start(judge Judge, encoding string, pause time.Duration, err error, pieces ...string) (*Body, bool) {
	body, writer := io.Pipe()
	go func() {
		for _, piece := range pieces {
			time.Sleep(pause)
			if _, err := io.WriteString(writer, piece); err != nil {
				return
			}
		}
		writer.CloseWithError(err)
	}()
	return Start(&http.Response{Header: http.Header{"Content-Encoding": {encoding}}, Body: body}, judge)
}

func TestTheHold(t *testing.T) {
	padding := strings.Repeat("<br>", maxBytes/4)
	for name, test := range map[string]struct {
		pause     time.Duration
		pieces    []string
		held      time.Duration
		early     bool
		delivered string
	}{
		"a quick form":       {0, []string{"<p>", form}, 0, true, ""},
		"a form in time":     {maxWait / 3, []string{"<p>", form}, 2 * maxWait / 3, true, ""},
		"a late form":        {2 * maxWait / 3, []string{"<p>", form}, maxWait, false, "<p>"},
		"a silent start":     {time.Hour, []string{form}, maxWait, false, ""},
		"a form in halves":   {time.Hour, []string{form[:9], form[9:]}, maxWait, false, form[:9]},
		"a form far down":    {0, []string{padding + form}, 0, false, padding},
		"a form just within": {0, []string{padding[len(form):] + form + padding}, 0, true, ""},
	} {
		synctest.Test(t, func(t *testing.T) {
			judge, began := &formJudge{}, time.Now()
			body, stopped := start(judge, "", test.pause, nil, test.pieces...)
			held := time.Since(began)
			got, err := io.ReadAll(body)
			body.Close()
			if held != test.held || stopped != test.early || judge.late == test.early || judge.finish != 1 {
				t.Errorf("%s: held for %v, stopped: %v, %+v", name, held, stopped, judge)
			}
			if string(got) != test.delivered || !errors.Is(err, ErrStopped) {
				t.Errorf("%s: delivered %d bytes (%v)", name, len(got), err)
			}
		})
	}
}

func TestTheOriginsBytesAndItsErrorPassUnchanged(t *testing.T) {
	pieces := rapid.SliceOfN(rapid.SampledFrom([]string{"<", "a", form, "\x1f\x8b\x08", "<script>", strings.Repeat("x", 100<<10)}), 0, 30)
	rapid.Check(t, func(t *rapid.T) {
		sent := pieces.Draw(t, "pieces")
		encoding := rapid.SampledFrom([]string{"", "gzip", "br", "zstd", "deflate"}).Draw(t, "encoding")
		pause := rapid.SampledFrom([]time.Duration{0, maxWait / 4, time.Minute}).Draw(t, "pause")
		ending := rapid.SampledFrom([]error{nil, io.ErrUnexpectedEOF}).Draw(t, "ending")
		rapid.SyncTest(t, func(t *rapid.T) {
			judge := &formJudge{lenient: true}
			body, _ := start(judge, encoding, pause, ending, sent...)
			got, err := io.ReadAll(iotest.HalfReader(body))
			if body.Close(); string(got) != strings.Join(sent, "") || !errors.Is(err, ending) || judge.finish != 1 {
				t.Fatalf("got %d bytes (%v), %+v", len(got), err, judge)
			}
		})
	})
}

// A browser shows what it can of a gzip block that never ends.
func TestAnUnfinishedBlockIsNotDelivered(t *testing.T) {
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	_, _ = io.WriteString(writer, form+strings.Repeat("<p>some words", 100))
	writer.Flush()
	synctest.Test(t, func(t *testing.T) {
		body, _ := start(&formJudge{}, "gzip", time.Hour, nil, packed.String()[:packed.Len()-5], packed.String()[packed.Len()-5:])
		defer body.Close()
		if got, err := io.ReadAll(body); len(got) > 0 || !errors.Is(err, ErrStopped) {
			t.Errorf("delivered %d of %d bytes (%v)", len(got), packed.Len(), err)
		}
	})
}

func TestCrumbsCostBoundedWork(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		judge := &formJudge{lenient: true}
		body, _ := start(judge, "", time.Second, nil, append([]string{form}, strings.Split(strings.Repeat("<p>", 2000), "")...)...)
		defer body.Close()
		if got, err := io.ReadAll(body); len(got) != len(form)+6000 || err != nil || judge.judgements > maxJudgements+5 {
			t.Errorf("delivered %d bytes (%v) after %d judgements", len(got), err, judge.judgements)
		}
	})
}
