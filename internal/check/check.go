// Package check owns `phishguard check`: judging names and URLs that a person
// or a script supplies, and printing the verdicts.
package check

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"phishguard/classifier/page"
	"phishguard/internal/weburl"
	"phishguard/policy"
)

// Options say how inputs are judged and printed.
type Options struct {
	Engine *policy.Engine
	Client policy.Client
	JSON   bool
	// Page is the page that each input serves, if that is given.
	Page *page.Facts
	// Follow, if it is set, connects to the hosts that links lead through.
	Follow func(ctx context.Context, network, address string) (net.Conn, error)
}

// Tally counts the inputs that were not allowed. Invalid includes the links
// that could not be followed to their end.
type Tally struct{ Stopped, Invalid int }

const actionInvalid = "invalid"

// result is the verdict on one input, as --json prints it.
type result struct {
	Input   string          `json:"input"`
	Action  string          `json:"action"`
	Score   float64         `json:"score"`
	Policy  string          `json:"policy"`
	Reasons []policy.Reason `json:"reasons"`
	// Monitored is the action that monitor mode turned into allow.
	Monitored string `json:"monitored,omitempty"`
	// Chain has the links that the input leads on to, in order.
	Chain []string `json:"chain,omitempty"`
	Error string   `json:"error,omitempty"`
}

type checker struct {
	Options
	out   *bufio.Writer
	json  *json.Encoder
	tally Tally
}

// Run judges inputs in order, and prints a line for each. The input "-" stands
// for the lines of stdin.
func Run(options Options, inputs []string, stdin io.Reader, stdout io.Writer) (Tally, error) {
	c := &checker{Options: options, out: bufio.NewWriter(stdout)}
	c.json = json.NewEncoder(c.out)
	c.json.SetEscapeHTML(false)
	var err error
	for i := 0; i < len(inputs) && err == nil; i++ {
		if inputs[i] == "-" {
			err = c.checkLines(stdin)
		} else {
			err = c.print(c.judge(inputs[i]))
		}
	}
	if flushed := c.out.Flush(); err == nil {
		err = flushed
	}
	return c.tally, err
}

func (c *checker) checkLines(stdin io.Reader) error {
	text := transform.NewReader(flushingReader{stdin, c.out}, unicode.BOMOverride(transform.Nop))
	lines := bufio.NewScanner(text)
	lines.Buffer(nil, 2*weburl.MaxLength)
	lines.Split(splitLines)
	number := 1
	for ; lines.Scan(); number++ {
		if input := strings.TrimSpace(lines.Text()); input != "" {
			if err := c.print(c.judge(input)); err != nil {
				return err
			}
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return fmt.Errorf("line %d is far longer than a URL may be (%d bytes): give one name or URL a line", number, weburl.MaxLength)
	}
	return lines.Err()
}

// splitLines is bufio.ScanLines, except that a lone CR ends a line too.
func splitLines(data []byte, atEOF bool) (advance int, line []byte, err error) {
	if at := bytes.IndexAny(data, "\r\n"); at >= 0 && at+1 < len(data) && data[at] == '\r' && data[at+1] != '\n' {
		return at + 1, data[:at], nil
	}
	return bufio.ScanLines(data, atEOF)
}

// flushingReader sends what is printed before it waits for more, so that a
// script can ask one question at a time.
type flushingReader struct {
	in  io.Reader
	out *bufio.Writer
}

func (f flushingReader) Read(buffer []byte) (int, error) {
	if err := f.out.Flush(); err != nil {
		return 0, err
	}
	return f.in.Read(buffer)
}

// Parse reads a name, an address or a URL. An input with neither a scheme nor
// a slash is judged as DNS would see it.
func Parse(input string) (policy.Request, error) {
	if addr, err := netip.ParseAddr(input); err == nil {
		return policy.Request{Host: weburl.Host{Addr: addr.Unmap().WithZone("")}}, nil
	}
	scheme, _, hasColon := strings.Cut(strings.ToLower(input), ":")
	if !strings.Contains(input, "/") && (!hasColon || scheme != "http" && scheme != "https") {
		host, _, err := weburl.ParseAuthority(input, 0)
		return policy.Request{Host: host}, err
	}
	url, err := weburl.Parse(input)
	return policy.Request{Host: url.Host, URL: &url}, err
}

func (c *checker) judge(input string) result {
	t, err := c.decide(strings.TrimSpace(input))
	if err != nil {
		c.tally.Invalid++
		return result{Input: input, Action: actionInvalid, Policy: c.Engine.PolicyFor(c.Client).Name, Reasons: []policy.Reason{}, Error: err.Error()}
	}
	verdict := t.strictest.Verdict
	explanation := verdict.Explain(&t.strictest.Request)
	judged := result{Input: input, Action: verdict.Action.String(), Score: explanation.Score, Policy: verdict.Policy.Name, Reasons: explanation.Reasons}
	t.describe(&judged)
	if verdict.Action != policy.Allow {
		c.tally.Stopped++
	} else if t.err != nil {
		c.tally.Invalid++
	}
	if verdict.Action != verdict.Judged {
		judged.Monitored = verdict.Judged.String()
	}
	return judged
}

func (c *checker) print(r result) error {
	if c.JSON {
		return c.json.Encode(r)
	}
	remarks := []string{fmt.Sprintf("score %.6g", r.Score)}
	if r.Action == actionInvalid {
		remarks = nil
	}
	if r.Error != "" {
		remarks = append(remarks, printable(r.Error))
	}
	if r.Monitored != "" {
		remarks = append(remarks, "would "+r.Monitored+" outside monitor mode")
	}
	for _, reason := range r.Reasons {
		remarks = append(remarks, reason.Text)
	}
	_, err := fmt.Fprintf(c.out, "%-7s %s  (%s)\n", r.Action, printable(r.Input), strings.Join(remarks, "; "))
	for _, link := range r.Chain {
		_, err = fmt.Fprintf(c.out, "     -> %s\n", printable(link))
	}
	return err
}

// printable makes text safe for a terminal, as it may come from a hostile message.
func printable(text string) string {
	if strings.ContainsFunc(text, func(r rune) bool { return !strconv.IsPrint(r) }) {
		return strconv.Quote(text)
	}
	return text
}
