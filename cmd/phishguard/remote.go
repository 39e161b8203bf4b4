package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"

	"github.com/spf13/cobra"

	"phishguard/internal/admin"
	"phishguard/internal/gateway"
)

// remote is one run of a command that talks to the running daemon.
type remote struct {
	*admin.Client
	cmd    *cobra.Command
	asJSON bool
}

// remoteCommands returns the commands that find the daemon through the config.
func remoteCommands(configPath *string) []*cobra.Command {
	return []*cobra.Command{
		statusCommand(configPath), listsCommand(configPath), logCommand(configPath), whyCommand(configPath),
		visitsCommand(configPath), incidentsCommand(configPath), allowCommand(configPath), blockCommand(configPath),
		pauseCommand(configPath), resumeCommand(configPath), overridesCommand(configPath),
	}
}

// withDaemon gives command the --json flag, and has it call run with a client.
func withDaemon(configPath *string, command *cobra.Command, run func(r *remote, args []string) error) *cobra.Command {
	asJSON := command.Flags().Bool("json", false, "print JSON")
	command.RunE = func(cmd *cobra.Command, args []string) error {
		cfg, err := gateway.LoadConfig(orInstalled(*configPath))
		if err != nil {
			return err
		}
		client, err := admin.NewClient(cfg)
		if err != nil {
			return err
		}
		return run(&remote{client, cmd, *asJSON}, args)
	}
	return command
}

func get[Answer any](r *remote, path string) (answer Answer, err error) {
	err = r.Call(r.cmd.Context(), http.MethodGet, path, nil, &answer)
	return answer, err
}

// row is one line of a table.
type row []any

// show fetches path and prints it.
func show[Answer any](r *remote, path string, rows func(Answer) []row) error {
	answer, err := get[Answer](r, path)
	if err != nil {
		return err
	}
	return r.print(answer, rows(answer)...)
}

// print writes answer as JSON if that was asked for, and otherwise rows as a table.
func (r *remote) print(answer any, rows ...row) error {
	if r.asJSON {
		return json.NewEncoder(r.cmd.OutOrStdout()).Encode(answer)
	}
	table := tabwriter.NewWriter(r.cmd.OutOrStdout(), 0, 0, 2, ' ', 0)
	for _, cells := range rows {
		texts := make([]string, len(cells))
		for i, cell := range cells {
			texts[i] = cellText(cell)
		}
		fmt.Fprintln(table, strings.TrimRight(strings.Join(texts, "\t"), "\t"))
	}
	return table.Flush()
}

// cellText keeps names and comments, which strangers chose, from driving the terminal.
func cellText(cell any) string {
	if moment, isTime := cell.(time.Time); isTime && moment.IsZero() {
		return "-"
	} else if isTime {
		return moment.Local().Format(time.DateTime)
	}
	return strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return unicode.ReplacementChar
	}, fmt.Sprint(cell))
}

// tableOf returns a heading and a row for each item, or else one line that says there is none.
func tableOf[Item any](heading row, none string, rowOf func(Item) row) func([]Item) []row {
	return func(items []Item) []row {
		if len(items) == 0 {
			return []row{{none}}
		}
		rows := []row{heading}
		for _, item := range items {
			rows = append(rows, rowOf(item))
		}
		return rows
	}
}

func deviceText(name, client string) string {
	if name == "" {
		return client
	}
	return name + " (" + client + ")"
}
