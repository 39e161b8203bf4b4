package report

import (
	_ "embed"
	"fmt"
	"html/template"
	"io"
	"math"
	"path/filepath"
	"strings"

	"phishguard/internal/lab/compare"
)

//go:embed report.html
var pageSource string

var page = template.Must(template.New("report").Funcs(template.FuncMap{
	"base": filepath.Base, "summary": summary, "sections": sections, "headings": measureHeadings, "measures": measures,
	"plots": plots, "bars": bars, "stroke": strokeOf, "legend": func() string { return legend },
}).Parse(pageSource))

// HTML writes the outcome as a page that needs no other file and runs no script.
func HTML(out io.Writer, outcome *compare.Outcome) error { return page.Execute(out, outcome) }

// The size of a plot's inner area, which report.html also knows.
const plotWidth, plotHeight = 400, 300

type plot struct {
	Title, XLabel, YLabel string
	XTicks, YTicks        []tick
	Lines                 []line
}

type tick struct {
	At    float64
	Label string
}

type line struct{ Model, Points string }

// stroke tells a model's line from the others.
type stroke struct{ Colour, Dashes string }

func strokeOf(model int) stroke {
	colours := []string{"#0072b2", "#d55e00", "#009e73", "#cc79a7", "#b88a00", "#7b61d9"}
	dashes := []string{"none", "7 3", "2 3"}
	return stroke{colours[model%len(colours)], dashes[model/len(colours)%len(dashes)]}
}

// plots returns the ROC plot and the precision-recall plot. False alarms are on
// a logarithmic axis, since only the rarest matter to a gateway.
func plots(results []compare.Result) []plot {
	const decades = 4
	roc := plot{Title: "ROC", XLabel: "False alarms", YLabel: "Recall"}
	precision := plot{Title: "Precision and recall", XLabel: "Recall", YLabel: "Precision"}
	floor := 0.9
	for _, result := range results {
		for _, point := range result.Curve {
			if point.Recall > 0.05 {
				floor = min(floor, math.Floor(10*point.Precision)/10)
			}
		}
	}
	percent := func(share float64) string { return fmt.Sprintf("%.3g%%", 100*share) }
	for i := range decades + 1 {
		share := float64(i) / decades
		roc.XTicks = append(roc.XTicks, tick{share * plotWidth, percent(math.Pow10(i - decades))})
		roc.YTicks = append(roc.YTicks, tick{(1 - share) * plotHeight, percent(share)})
		precision.XTicks = append(precision.XTicks, tick{share * plotWidth, percent(share)})
		precision.YTicks = append(precision.YTicks, tick{(1 - share) * plotHeight, percent(floor + share*(1-floor))})
	}
	for _, result := range results {
		roc.Lines = append(roc.Lines, trace(result, func(p compare.Point) (x, y float64) { return 1 + math.Log10(p.FalseAlarms)/decades, p.Recall }))
		precision.Lines = append(precision.Lines, trace(result, func(p compare.Point) (x, y float64) { return p.Recall, (p.Precision - floor) / (1 - floor) }))
	}
	return []plot{roc, precision}
}

// trace draws a curve whose points are placed from 0 to 1, and skips those too close to see.
func trace(result compare.Result, place func(compare.Point) (x, y float64)) line {
	var points strings.Builder
	lastX, lastY := math.Inf(1), 0.0
	for i, point := range result.Curve {
		x, y := place(point)
		x, y = max(x, 0)*plotWidth, (1-max(y, 0))*plotHeight
		if math.Hypot(x-lastX, y-lastY) >= 1.5 || i == len(result.Curve)-1 {
			fmt.Fprintf(&points, "%.1f,%.1f ", x, y)
			lastX, lastY = x, y
		}
	}
	return line{result.Model, points.String()}
}

type bar struct {
	compare.Weight
	Percent float64
}

// bars returns the heaviest features, each as a share of the first.
func bars(weights []compare.Weight) (shown []bar) {
	const most = 15
	for _, weight := range weights[:min(len(weights), most)] {
		if weight.Weight > 0 {
			shown = append(shown, bar{weight, math.Round(100 * weight.Weight / weights[0].Weight)})
		}
	}
	return shown
}
