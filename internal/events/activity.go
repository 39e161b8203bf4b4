package events

import (
	"slices"
	"sync"
	"time"
)

// activityMinutes is how far back the dashboard's chart reaches.
const activityMinutes = 24 * 60

// Counts are verdicts in some period, as judged before monitor mode and pauses.
type Counts struct {
	Requests uint64 `json:"requests"`
	// Stopped counts the warnings and blocks that were no threat, such as ads.
	Stopped uint64 `json:"stopped"`
	Threats uint64 `json:"threats"`
}

func (c *Counts) add(more Counts) {
	c.Requests, c.Stopped, c.Threats = c.Requests+more.Requests, c.Stopped+more.Stopped, c.Threats+more.Threats
}

// Period is the counts from Start until the next period's.
type Period struct {
	Start time.Time `json:"start"`
	Counts
}

// activity is the growth of the totals in each minute, so that it costs a query nothing.
type activity struct {
	mutex   sync.Mutex // guards the rest
	sampled Counts
	minutes [activityMinutes]struct {
		number int64 // since 1970
		Counts
	}
}

func (a *activity) add(at time.Time, more Counts) {
	number := max(at.Unix()/60, 0)
	minute := &a.minutes[number%activityMinutes]
	if minute.number != number {
		minute.number, minute.Counts = number, Counts{}
	}
	minute.add(more)
}

func (r *Recorder) sampleActivity() {
	a := &r.activity
	a.mutex.Lock()
	defer a.mutex.Unlock()
	now := r.Totals()
	a.add(time.Now(), Counts{now.Requests - a.sampled.Requests, now.Stopped - a.sampled.Stopped, now.Threats - a.sampled.Threats})
	a.sampled = now
}

// Activity returns the last count periods of so many minutes each, the current one last.
func (r *Recorder) Activity(count, minutes int) []Period {
	r.sampleActivity()
	a := &r.activity
	a.mutex.Lock()
	defer a.mutex.Unlock()
	step := int64(minutes)
	first := (time.Now().Unix()/60/step - int64(count) + 1) * step
	periods := make([]Period, count)
	for i := range periods {
		periods[i].Start = time.Unix((first+int64(i)*step)*60, 0)
	}
	for _, minute := range &a.minutes {
		if index := (minute.number - first) / step; minute.number >= first && index < int64(count) {
			periods[index].add(minute.Counts)
		}
	}
	return periods
}

// ActiveMinutes returns the minutes of the last day in which anything happened.
func (r *Recorder) ActiveMinutes() []Period {
	return slices.DeleteFunc(r.Activity(activityMinutes, 1), func(p Period) bool { return p.Requests == 0 })
}

// RestoreActivity adds periods from before a restart, given oldest first.
func (r *Recorder) RestoreActivity(periods []Period) {
	r.activity.mutex.Lock()
	defer r.activity.mutex.Unlock()
	for _, period := range periods {
		r.activity.add(period.Start, period.Counts)
	}
}
