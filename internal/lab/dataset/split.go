package dataset

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"

	"phishguard/classifier/features"
	"phishguard/internal/lab/matrix"
	"phishguard/internal/weburl"
)

// Fold is the rows to train on and the rows to test on.
type Fold struct{ Train, Test []int }

// Site returns the site of a URL, or its address.
func Site(u weburl.URL) string {
	if u.Name == "" {
		return u.Host.String()
	}
	return string(features.Split(u.Name).Site)
}

// Identity returns a text that is the same for rows that no model can tell apart.
func (r Rows) Identity(row int) string {
	if r.Features.Columns == 0 {
		return r.URLs[row].String()
	}
	return fmt.Sprint(r.Features.Row(row))
}

// Split cuts a set into folds: at "random", keeping each "site" or all
// "identical" rows together, or by "time".
func (s *Set) Split(kind string, count int, random *rand.Rand) ([]Fold, error) {
	var groups [][]int
	switch kind {
	case "random":
		groups = grouped(s.Len(), func(row int) int { return row })
	case "identical":
		groups = grouped(s.Len(), s.Identity)
	case "site":
		if s.URLs == nil {
			return nil, fmt.Errorf("--split site needs URLs, and %s has none; try --split identical", s.Path)
		}
		groups = grouped(s.Len(), func(row int) string { return Site(s.URLs[row]) })
	case "time":
		if s.Times == nil {
			return nil, errors.New("--split time needs --time COLUMN")
		}
		return s.forwardInTime(count), nil
	default:
		return nil, fmt.Errorf("there is no split %q; choose from random, site, identical, time", kind)
	}
	foldOf := stratify(groups, s.Phish, count, random)
	folds := make([]Fold, count)
	for row, own := range foldOf {
		for i := range folds {
			if i == own {
				folds[i].Test = append(folds[i].Test, row)
			} else {
				folds[i].Train = append(folds[i].Train, row)
			}
		}
	}
	return folds, nil
}

// grouped returns the rows of each key, in the order that keys first appear.
func grouped[K comparable](rows int, key func(row int) K) (groups [][]int) {
	places := map[K]int{}
	for row := range rows {
		own := key(row)
		if _, seen := places[own]; !seen {
			places[own], groups = len(groups), append(groups, nil)
		}
		groups[places[own]] = append(groups[places[own]], row)
	}
	return groups
}

// stratify deals whole groups, largest first, each to the fold that has least
// of the group's classes so far.
func stratify(groups [][]int, phish []bool, count int, random *rand.Rand) (foldOf []int) {
	random.Shuffle(len(groups), func(i, j int) { groups[i], groups[j] = groups[j], groups[i] })
	slices.SortStableFunc(groups, func(a, b []int) int { return len(b) - len(a) })
	type classes struct{ phish, honest float64 }
	dealt, foldOf := make([]classes, count), make([]int, len(phish))
	for _, group := range groups {
		var own classes
		for _, row := range group {
			if phish[row] {
				own.phish++
			} else {
				own.honest++
			}
		}
		crowding := func(fold int) float64 { return own.phish*dealt[fold].phish + own.honest*dealt[fold].honest }
		best := 0
		for fold := range count {
			if crowding(fold) < crowding(best) {
				best = fold
			}
		}
		dealt[best] = classes{dealt[best].phish + own.phish, dealt[best].honest + own.honest}
		for _, row := range group {
			foldOf[row] = best
		}
	}
	return foldOf
}

// forwardInTime tests each period but the first, and trains on all before it.
func (s *Set) forwardInTime(count int) (folds []Fold) {
	order := matrix.Sequence(s.Len())
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(s.Times[a], s.Times[b]) })
	boundary := func(period int) int {
		at := int(int64(len(order)) * int64(period) / int64(count+1))
		for at > 0 && at < len(order) && s.Times[order[at]] == s.Times[order[at-1]] {
			at++
		}
		return at
	}
	for period := 1; period <= count; period++ {
		start, end := boundary(period), boundary(period+1)
		folds = append(folds, Fold{order[:start], order[start:end]})
	}
	return folds
}

// Sample returns at most so many rows, in their order, with the classes in proportion.
func (r Rows) Sample(count int, random *rand.Rand) []int {
	_, sample := r.draw(float64(count)/float64(r.Len()), random)
	return sample
}

// HoldOut cuts off a share of each class, for choices that training must make.
func (r Rows) HoldOut(share float64, random *rand.Rand) (kept, held Rows) {
	rest, drawn := r.draw(share, random)
	return r.Pick(rest), r.Pick(drawn)
}

func (r Rows) draw(share float64, random *rand.Rand) (rest, drawn []int) {
	positives := r.Positives()
	wanted := map[bool]int{true: int(share*float64(positives) + 0.5), false: int(share*float64(r.Len()-positives) + 0.5)}
	for _, row := range random.Perm(r.Len()) {
		if wanted[r.Phish[row]]--; wanted[r.Phish[row]] >= 0 {
			drawn = append(drawn, row)
		} else {
			rest = append(rest, row)
		}
	}
	slices.Sort(rest)
	slices.Sort(drawn)
	return rest, drawn
}
