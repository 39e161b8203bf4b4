package main

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"phishguard/internal/admin"
	"phishguard/internal/events"
)

const followInterval = 500 * time.Millisecond

func logCommand(configPath *string) *cobra.Command {
	command := &cobra.Command{
		Use: "log [WORD...]", Short: "Print recent verdicts",
		Long: "Print the latest verdicts, oldest first. Each WORD must occur in the host, URL, device, policy or reason.",
	}
	flags := command.Flags()
	follow := flags.BoolP("follow", "f", false, "keep printing new verdicts")
	limit := flags.UintP("limit", "n", 100, "print the last `N` entries")
	threats := flags.Bool("threats", false, "leave out ordinary list hits and rules")
	device := flags.String("device", "", "only the device with this address, MAC or `NAME`")
	action := flags.String("action", "", "only this `ACTION`: allow, warn, block or continue")
	since := flags.String("since", "", "only the last `TIME`, such as 2h")
	export := flags.String("export", "", "write all that matches, the latest first, in this `FORMAT`: csv or jsonl")
	command.MarkFlagsMutuallyExclusive("export", "follow")
	command.MarkFlagsMutuallyExclusive("export", "limit")
	return withDaemon(configPath, command, func(r *remote, words []string) error {
		query := url.Values{"q": {strings.Join(words, " ")}, "client": {*device}, "action": {*action}, "since": {*since}}
		if *threats {
			query.Set("threat", "true")
		}
		switch *export {
		case "csv", "jsonl":
			return r.Call(r.cmd.Context(), http.MethodGet, "/log?format="+*export+"&"+query.Encode(), nil, r.cmd.OutOrStdout())
		case "":
			return r.printLog(query, int(min(*limit, maxPrinted)), *follow)
		}
		return errors.New("--export takes csv or jsonl")
	})
}

// maxPrinted bounds what is held to be put in order. --export streams any amount.
const maxPrinted = 1_000_000

func (r *remote) printLog(query url.Values, limit int, follow bool) error {
	// With a limit of 0, one entry still marks where the new ones start.
	entries, err := r.latestEntries(query, max(limit, 1))
	for skip := limit == 0; err == nil; skip = false {
		for _, e := range slices.Backward(entries) {
			if query.Set("after", strconv.FormatInt(e.ID, 10)); skip {
				continue
			}
			line := fmt.Sprintf("%-8s  %s  %s  %s", actionText(e.Action, e.Mode), deviceText(e.Device, e.Client), cmp.Or(e.URL, e.Host), e.Reason)
			if err := r.print(e, row{e.Time, line}); err != nil {
				return err
			}
		}
		if !follow {
			return nil
		}
		time.Sleep(followInterval)
		entries, err = r.latestEntries(query, maxPrinted)
	}
	return err
}

func (r *remote) latestEntries(query url.Values, limit int) (entries []events.Entry, err error) {
	query = maps.Clone(query)
	for len(entries) < limit {
		wanted := min(limit-len(entries), admin.MaxLimit)
		query.Set("limit", strconv.Itoa(wanted))
		page, err := get[[]events.Entry](r, "/log?"+query.Encode())
		if entries = append(entries, page...); err != nil || len(page) < wanted {
			return entries, err
		}
		query.Set("before", strconv.FormatInt(page[len(page)-1].ID, 10))
	}
	return entries, nil
}
