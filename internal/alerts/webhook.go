package alerts

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"phishguard/internal/config"
	"phishguard/internal/health"
)

const (
	queueLength    = 128
	requestTimeout = 15 * time.Second
	// Retries start quickly and slow down, until an alert is no longer news.
	firstRetry  = time.Second
	slowest     = 5 * time.Minute
	giveUpAfter = time.Hour
	// maxAnswerBytes is read so that the connection can be used again.
	maxAnswerBytes = 16 << 10
)

// webhook is one receiver, with a queue of its own so that it holds up no other.
type webhook struct {
	config.Alert
	name    string // for messages: the URL is a secret
	queue   chan *Alert
	stop    context.CancelFunc
	trouble health.Warning
	// quietUntil is when each subject may be queued again. The sender's mutex guards it.
	quietUntil map[string]time.Time
}

// hasRoomFor keeps half of the queue for the rarer kinds.
func (h *webhook) hasRoomFor(alert *Alert) bool {
	return len(h.queue) < queueLength/2 || len(h.queue) < queueLength && alert.Kind != config.AlertThreat
}

func (h *webhook) enqueue(alert *Alert) {
	if len(h.quietUntil) >= maxSubjects {
		maps.DeleteFunc(h.quietUntil, func(_ string, until time.Time) bool { return until.Before(alert.Time) })
	}
	if h.quietUntil == nil || len(h.quietUntil) >= maxSubjects {
		h.quietUntil = map[string]time.Time{} // which at worst repeats an alert
	}
	h.quietUntil[alert.subject] = alert.Time.Add(repeatAfter)
	h.queue <- alert
}

func (s *Sender) serve(ctx context.Context, hook *webhook) {
	for {
		select {
		case <-ctx.Done():
			return
		case alert := <-hook.queue:
			s.results.WithLabelValues(s.deliver(ctx, hook, alert)).Inc()
		}
	}
}

func (s *Sender) deliver(ctx context.Context, hook *webhook, alert *Alert) (result string) {
	for wait := firstRetry; ; wait = min(2*wait, slowest) {
		err := s.post(ctx, hook, alert)
		if ctx.Err() != nil {
			return dropped
		}
		hook.trouble.Update(s.log, hook.name+" cannot be reached", err)
		refused, wasRefused := errors.AsType[refusal](err)
		switch {
		case err == nil:
			return sent
		case wasRefused && refused.isFinal(), time.Since(alert.Time) > giveUpAfter:
			return failed
		}
		select {
		case <-ctx.Done():
		case <-time.After(min(max(wait, refused.retryAfter), slowest)):
		}
	}
}

// refusal is an answer that is no success.
type refusal struct {
	status     int
	retryAfter time.Duration
}

func (r refusal) Error() string {
	return fmt.Sprintf("it answered %d %s", r.status, http.StatusText(r.status))
}

func (r refusal) isFinal() bool {
	return r.status < http.StatusInternalServerError && r.status != http.StatusTooManyRequests && r.status != http.StatusRequestTimeout
}

func (s *Sender) post(ctx context.Context, hook *webhook, alert *Alert) error {
	header := http.Header{"User-Agent": {"phishguard"}}
	body := alert.encode(hook.Format, header)
	for _, line := range hook.Headers {
		name, value, _ := strings.Cut(line, ":")
		header.Set(name, strings.TrimSpace(value))
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, hook.URL, bytes.NewReader(body))
	if err != nil {
		return errors.Unwrap(err)
	}
	request.Header = header
	response, err := s.client.Do(request)
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		return withURL.Err
	}
	defer response.Body.Close()
	_, _ = io.CopyN(io.Discard, response.Body, maxAnswerBytes)
	if response.StatusCode/100 == 2 {
		return nil
	}
	seconds, _ := strconv.ParseUint(response.Header.Get("Retry-After"), 10, 16)
	return refusal{response.StatusCode, time.Duration(seconds) * time.Second}
}
