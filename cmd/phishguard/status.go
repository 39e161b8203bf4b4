package main

import (
	"cmp"
	"fmt"
	"net/url"
	"time"

	"github.com/spf13/cobra"

	"phishguard/internal/admin"
	"phishguard/internal/config"
	"phishguard/internal/lookback"
)

func statusCommand(configPath *string) *cobra.Command {
	command := &cobra.Command{Use: "status", Short: "Say how the running gateway stands", Args: cobra.NoArgs}
	return withDaemon(configPath, command, func(r *remote, _ []string) error {
		return show(r, "/status", func(s admin.Status) []row {
			rows := []row{
				{"gateway", fmt.Sprintf("%s, version %s, up for %s", s.Name, s.Version, time.Since(s.Started).Round(time.Second))},
				{"dashboard", r.Origin() + "/"},
				{"verdicts", fmt.Sprintf("%d, of which %d threats and %d other stops", s.Totals.Requests, s.Totals.Threats, s.Totals.Stopped)},
				{"lists", fmt.Sprintf("%d, with %d entries", s.Lists, s.ListEntries)},
				{"overrides", s.Overrides}, {"incidents", s.Incidents}, {"reports", s.Reports}, {"fleet", s.Fleet}, {"config", s.ConfigHash},
			}
			for _, pause := range s.Pauses {
				rows = append(rows, row{"paused", pause})
			}
			for _, problem := range s.Problems {
				rows = append(rows, row{"warning", problem})
			}
			return rows
		})
	})
}

func listsCommand(configPath *string) *cobra.Command {
	command := &cobra.Command{Use: "lists", Short: "Show the size, age and health of each list", Args: cobra.NoArgs}
	return withDaemon(configPath, command, func(r *remote, _ []string) error {
		return show(r, "/lists", tableOf(row{"LIST", "CATEGORY", "ACTION", "ENTRIES", "SKIPPED", "SET ASIDE", "UPDATED", "HEALTH"}, "There are no lists.",
			func(l admin.List) row {
				return row{l.Name, cmp.Or(l.Category, "-"), l.Action, l.Entries, l.Skipped, l.SetAside, l.Updated, cmp.Or(l.Problem, "ok")}
			}))
	})
}

func whyCommand(configPath *string) *cobra.Command {
	command := &cobra.Command{Use: "why NAME_OR_URL", Short: "Ask the running gateway what it does with a name, and why", Args: cobra.ExactArgs(1)}
	device := command.Flags().String("device", "", "judge for the device with this address, MAC or `NAME`")
	return withDaemon(configPath, command, func(r *remote, args []string) error {
		return show(r, "/why?"+url.Values{"target": args, "client": {*device}}.Encode(), func(why admin.Why) []row {
			rows := []row{{actionText(why.Action, why.Mode), cmp.Or(why.URL, why.Host)}, {"policy", why.Policy}, {"score", fmt.Sprintf("%.6g", why.Score)}}
			for _, reason := range why.Reasons {
				rows = append(rows, row{reason.Kind, reason.Text})
			}
			return rows
		})
	})
}

// actionText marks a verdict that was not carried out.
func actionText(action, mode string) string {
	if mode == string(config.Enforce) || action == "allow" {
		return action
	}
	return action + " (" + mode + ")"
}

func visitRow(v lookback.Visit) row {
	return row{v.Host, deviceText(v.Device, v.Client.String()), v.First, v.Last, v.Summary()}
}

func visitsCommand(configPath *string) *cobra.Command {
	command := &cobra.Command{Use: "visits NAME_OR_URL", Short: "Show which devices reached an unknown site lately", Args: cobra.ExactArgs(1)}
	return withDaemon(configPath, command, func(r *remote, args []string) error {
		return show(r, "/visits?target="+url.QueryEscape(args[0]), tableOf(row{"HOST", "DEVICE", "FIRST", "LAST", "WHAT HAPPENED"},
			"No visit is remembered. Well-known sites and guests' visits never are, and blocked tries are in the log.", visitRow))
	})
}

func incidentsCommand(configPath *string) *cobra.Command {
	command := &cobra.Command{Use: "incidents", Short: "Show who reached a site before a feed listed it", Args: cobra.NoArgs}
	return withDaemon(configPath, command, func(r *remote, _ []string) error {
		return show(r, "/incidents", func(incidents []lookback.Incident) []row {
			var rows []row
			for _, incident := range incidents {
				for _, visit := range incident.Visits {
					rows = append(rows, append(row{incident.List}, visitRow(visit)...))
				}
			}
			return tableOf(row{"LIST", "HOST", "DEVICE", "FIRST", "LAST", "WHAT HAPPENED"}, "There are no open incidents.", func(r row) row { return r })(rows)
		})
	})
}
