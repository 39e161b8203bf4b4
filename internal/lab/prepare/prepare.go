// Package prepare owns the way from a data set's rows to what a model sees:
// features of URLs, scaling, selection and principal components. All of it is
// fitted to training rows alone.
package prepare

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/stat"

	"phishguard/classifier/standin"
	"phishguard/classifier/urltraits"
	"phishguard/internal/lab/dataset"
	"phishguard/internal/lab/matrix"
	"phishguard/internal/weburl"
)

// Plan says which features to use.
type Plan struct {
	// Columns are the places of the file's own columns.
	Columns        []int
	Rules, Lexical bool
	// Grams is how many character n-grams get a TF-IDF column.
	Grams int
	// Select is empty or one of Selections, and Keep is how many features it keeps.
	Select string
	Keep   int
	// Components, if not 0, is how many principal components replace the features.
	Components int
}

// Pipeline is a plan that has been fitted.
type Pipeline struct {
	Recipe    urltraits.Recipe
	Transform standin.Transform
	// Kept names the features that were selected, and Names what a model sees.
	Kept, Names []string

	columns []int
}

// Fit fits a plan to training rows, whose own columns have these names.
func Fit(plan Plan, rows dataset.Rows, columnNames []string, random *rand.Rand) (*Pipeline, error) {
	p := &Pipeline{columns: plan.Columns, Recipe: urltraits.Recipe{Rules: plan.Rules, Lexical: plan.Lexical}}
	if plan.Grams > 0 {
		p.Recipe.Grams = commonGrams(rows.URLs, plan.Grams)
	}
	names := append(matrix.Pick(columnNames, plan.Columns), p.Recipe.Names()...)
	if int64(len(names))*int64(rows.Len()) > dataset.MaxCells {
		return nil, fmt.Errorf("%d rows of %d features are too many; use --sample or a lower --ngrams", rows.Len(), len(names))
	}
	raw := matrix.Matrix{Rows: rows.Len(), Columns: len(names), Values: make([]float32, 0, rows.Len()*len(names))}
	for row := range rows.Len() {
		raw.Values = p.appendRaw(raw.Values, rows, row)
	}
	if p.Transform.Inputs = scales(raw); len(p.Transform.Inputs) == 0 {
		return nil, errors.New("no feature varies among the training rows")
	}
	if plan.Select != "" && plan.Keep < len(p.Transform.Inputs) {
		p.Transform.Inputs = matrix.Pick(p.Transform.Inputs, selections[plan.Select](p.Apply(rows), plan.Keep, random))
	}
	for _, input := range p.Transform.Inputs {
		p.Kept = append(p.Kept, names[input.Column])
	}
	if p.Names = p.Kept; plan.Components == 0 {
		return p, nil
	}
	projection, err := principalComponents(p.Apply(rows).Features, min(plan.Components, len(p.Kept)))
	if err != nil {
		return nil, err
	}
	p.Transform.Projection, p.Names = projection, nil
	for i := range projection.Bias {
		p.Names = append(p.Names, fmt.Sprint("component ", i+1))
	}
	return p, nil
}

func (p *Pipeline) appendRaw(out []float32, rows dataset.Rows, row int) []float32 {
	for _, column := range p.columns {
		out = append(out, rows.Features.Row(row)[column])
	}
	if rows.URLs == nil {
		return out
	}
	return p.Recipe.Append(out, rows.URLs[row])
}

// Apply returns the rows as a model sees them.
func (p *Pipeline) Apply(rows dataset.Rows) dataset.Rows {
	var raw []float32
	values := make([]float32, 0, rows.Len()*len(p.Transform.Inputs))
	for row := range rows.Len() {
		raw = p.appendRaw(raw[:0], rows, row)
		values = p.Transform.Append(values, raw)
	}
	rows.Features = matrix.Matrix{Rows: rows.Len(), Columns: len(values) / rows.Len(), Values: values}
	return rows
}

// scales standardises each column, and leaves out those that never vary.
func scales(raw matrix.Matrix) (inputs []standin.Input) {
	var values []float64
	for column := range raw.Columns {
		values = values[:0]
		for _, value := range raw.Column(column) {
			if !math.IsNaN(float64(value)) {
				values = append(values, float64(standin.Compress(value)))
			}
		}
		const constant = 1e-12
		if mean, deviation := stat.PopMeanStdDev(values, nil); deviation > constant {
			inputs = append(inputs, standin.Input{Column: column, Mean: float32(mean), Scale: float32(1 / deviation)})
		}
	}
	return inputs
}

// commonGrams returns the grams that are in the most URLs.
func commonGrams(urls []weburl.URL, count int) (vocabulary urltraits.Vocabulary) {
	type usage struct{ urls, last int }
	usages := map[urltraits.Gram]usage{}
	for i, u := range urls {
		for gram := range urltraits.Grams(urltraits.Characters(u)) {
			if used := usages[gram]; used.last != i+1 {
				usages[gram] = usage{used.urls + 1, i + 1}
			}
		}
	}
	grams := slices.SortedFunc(maps.Keys(usages), func(a, b urltraits.Gram) int {
		return cmp.Or(usages[b].urls-usages[a].urls, cmp.Compare(a, b))
	})
	vocabulary.Grams = grams[:min(count, len(grams))]
	slices.Sort(vocabulary.Grams)
	for _, gram := range vocabulary.Grams {
		vocabulary.Rarity = append(vocabulary.Rarity, float32(1+math.Log(float64(1+len(urls))/float64(1+usages[gram].urls))))
	}
	return vocabulary
}
