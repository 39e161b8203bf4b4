package config

import (
	"errors"
	"regexp"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // routers have no zone files
)

// compact drops the case and spaces in which "8 MiB" and "8mib" differ.
func compact(text string) string { return strings.ToLower(strings.Join(strings.Fields(text), "")) }

var leadingDays = regexp.MustCompile(`^(\d{1,4})d`)

func parseDuration(text string) (time.Duration, error) {
	text = compact(text)
	if match := leadingDays.FindStringSubmatch(text); match != nil {
		days, _ := strconv.Atoi(match[1])
		text = strconv.Itoa(24*days) + "h" + text[len(match[0]):]
	}
	duration, err := time.ParseDuration(text)
	if err != nil || duration < time.Second {
		return 0, errMalformed
	}
	return duration, nil
}

// parseSpan refuses 0, which some would mean as "off" and others as "for ever".
func parseSpan(text string) (Span, error) {
	if isOff(text) {
		return 0, nil
	}
	duration, err := parseDuration(text)
	return Span(duration), err
}

var byteUnits = map[string]float64{
	"b":  1,
	"kb": 1e3, "mb": 1e6, "gb": 1e9,
	"k": 1 << 10, "m": 1 << 20, "g": 1 << 30,
	"kib": 1 << 10, "mib": 1 << 20, "gib": 1 << 30,
}

// parseByteSize needs a unit, since other resolvers count their caches in
// entries. Its upper limit fits a 32-bit int.
func parseByteSize(text string) (ByteSize, error) {
	text = compact(text)
	unit := strings.TrimLeft(text, "0123456789.")
	count, err := strconv.ParseFloat(strings.TrimSuffix(text, unit), 64)
	size := count * byteUnits[unit]
	if err != nil || size < 1<<10 || size > 1<<30 {
		return 0, errMalformed
	}
	return ByteSize(size), nil
}

// maxBudget catches a score (0.999) that is written in place of a budget.
const maxBudget = 0.5

func parseBudget(text string) (Budget, error) {
	if isOff(text) {
		return 0, nil
	}
	number, isPercent := strings.CutSuffix(compact(text), "%")
	if isPercent {
		number += "e-2" // exact, where dividing by 100 is not
	}
	share, err := strconv.ParseFloat(number, 64)
	if share > maxBudget {
		return 0, errors.New("this is the share of honest sites that may be stopped, not a score; write 0.001 or 0.1% for 1 in 1,000")
	}
	if err == nil && share > 0 {
		return Budget(share), nil
	}
	return 0, errMalformed
}

func parseTimeOfDay(text string) (TimeOfDay, error) {
	if text == "24:00" {
		return 0, nil // as To, the midnight that ends the day
	}
	clock, err := time.Parse("15:04", text)
	if err != nil {
		return 0, errMalformed
	}
	return TimeOfDay(60*clock.Hour() + clock.Minute()), nil
}

func parseWeekday(text string) (time.Weekday, error) {
	word := compact(text)
	for day := time.Sunday; day <= time.Saturday; day++ {
		if len(word) >= 2 && strings.HasPrefix(strings.ToLower(day.String()), word) {
			return day, nil
		}
	}
	return 0, errMalformed
}

// expandDays returns the days of a range such as "mon-fri", or nil.
func expandDays(text string) any {
	switch compact(text) {
	case "weekdays":
		return daysBetween(time.Monday, time.Friday)
	case "weekend", "weekends":
		return daysBetween(time.Saturday, time.Sunday)
	}
	from, to, _ := strings.Cut(text, "-")
	first, firstErr := parseWeekday(from)
	last, lastErr := parseWeekday(to)
	if firstErr != nil || lastErr != nil {
		return nil
	}
	return daysBetween(first, last)
}

func daysBetween(first, last time.Weekday) []time.Weekday {
	days := []time.Weekday{first}
	for day := first; day != last; {
		day = (day + 1) % 7
		days = append(days, day)
	}
	return days
}

func parseTimezone(text string) (*time.Location, error) {
	switch strings.ToLower(text) {
	case "local":
		return time.Local, nil
	case "utc":
		return time.UTC, nil
	}
	zone, err := time.LoadLocation(text)
	if err != nil {
		return nil, errMalformed
	}
	return zone, nil
}
