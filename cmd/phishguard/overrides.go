package main

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"

	"github.com/spf13/cobra"

	"phishguard/internal/admin"
	"phishguard/internal/overrides"
)

// defaultPause ends by itself, so that no network stays unprotected because someone forgot.
const defaultPause = "5m"

func addScopeFlags(command *cobra.Command) {
	command.Flags().String("device", "", "only for the device with this address, MAC or `NAME`")
	command.Flags().String("policy", "", "only for the clients of the policy `NAME`")
	command.MarkFlagsMutuallyExclusive("device", "policy")
}

// given returns a flag's value, or nil if the flag was left out.
func (r *remote) given(flag string) *string {
	if !r.cmd.Flags().Changed(flag) {
		return nil
	}
	return new(r.cmd.Flag(flag).Value.String())
}

func (r *remote) set(action overrides.Action, target string, length *string) error {
	request := admin.OverrideRequest{
		Action: action, Target: target, Device: r.given("device"), Policy: r.given("policy"), For: length, Note: r.cmd.Flag("note").Value.String(),
	}
	var set overrides.Override
	if err := r.Call(r.cmd.Context(), http.MethodPost, "/overrides", request, &set); err != nil {
		return err
	}
	text := "In force: " + set.String()
	if compiled, _ := set.Compile(); action == overrides.Block && compiled.Rule.Prefix.IsValid() {
		text += ", in DNS and on the web only"
	} else if action == overrides.Block && compiled.Rule.URL != nil {
		text += ", where the proxy sees the URL"
	}
	return r.print(set, row{text})
}

func overrideCommand(use, short string, args cobra.PositionalArgs, lasts string) *cobra.Command {
	command := &cobra.Command{Use: use, Short: short, Args: args}
	addScopeFlags(command)
	command.Flags().String("for", "", "end after this `TIME`, such as 30m, 1h or 7d (default: "+lasts+")")
	command.Flags().String("note", "", "say why, for the audit trail")
	return command
}

func ruleCommand(configPath *string, action overrides.Action, short string) *cobra.Command {
	command := overrideCommand(string(action)+" NAME_OR_URL", short, cobra.ExactArgs(1), "for good")
	return withDaemon(configPath, command, func(r *remote, args []string) error { return r.set(action, args[0], r.given("for")) })
}

func allowCommand(configPath *string) *cobra.Command {
	return ruleCommand(configPath, overrides.Allow, "Let a name, an address or a URL through, at once")
}

func blockCommand(configPath *string) *cobra.Command {
	return ruleCommand(configPath, overrides.Block, "Block a name, an address or a URL, at once")
}

func pauseCommand(configPath *string) *cobra.Command {
	command := overrideCommand("pause [TIME]", "Let everything through for a while, and go on logging", cobra.MaximumNArgs(1), defaultPause)
	return withDaemon(configPath, command, func(r *remote, args []string) error {
		length := r.given("for")
		if len(args) > 0 && length != nil {
			return errors.New("give the time once")
		} else if len(args) > 0 {
			length = &args[0]
		}
		return r.set(overrides.Pause, "", cmp.Or(length, new(defaultPause)))
	})
}

// remove ends the overrides that a query of /overrides picks, and returns them.
func (r *remote) remove(query url.Values) ([]overrides.Override, error) {
	for _, flag := range []string{"device", "policy"} {
		if value := r.given(flag); value != nil {
			query.Set(flag, *value)
		}
	}
	picked, err := get[[]overrides.Override](r, "/overrides?"+query.Encode())
	for i := 0; err == nil && i < len(picked); i++ {
		err = r.Call(r.cmd.Context(), http.MethodDelete, "/overrides/"+picked[i].ID, nil, nil)
	}
	return picked, err
}

func (r *remote) printRemoved(removed []overrides.Override, rows ...row) error {
	for _, o := range removed {
		rows = append(rows, row{"Removed: " + o.String()})
	}
	return r.print(removed, rows...)
}

func resumeCommand(configPath *string) *cobra.Command {
	command := &cobra.Command{Use: "resume", Short: "End every pause, or that of one device or policy", Args: cobra.NoArgs}
	addScopeFlags(command)
	return withDaemon(configPath, command, func(r *remote, _ []string) error {
		removed, err := r.remove(url.Values{"action": {string(overrides.Pause)}})
		if err != nil {
			return err
		} else if len(removed) == 0 {
			return r.printRemoved(removed, row{"There is no such pause."})
		}
		return r.printRemoved(removed)
	})
}

func overridesCommand(configPath *string) *cobra.Command {
	remove := &cobra.Command{Use: "remove NAME_OR_URL", Short: "End the overrides of a name, or that of one device or policy", Args: cobra.ExactArgs(1)}
	addScopeFlags(remove)
	export := &cobra.Command{Use: "export", Short: "Print the lasting overrides as config", Args: cobra.NoArgs}
	command := &cobra.Command{Use: "overrides", Short: "List, remove or export the allows, blocks and pauses in force", Args: cobra.NoArgs}
	command.AddCommand(withDaemon(configPath, remove, func(r *remote, args []string) error {
		removed, err := r.remove(url.Values{"target": args})
		if err != nil {
			return err
		} else if len(removed) == 0 {
			return fmt.Errorf("there is no such override of %q; `phishguard overrides` lists them", args[0])
		}
		return r.printRemoved(removed)
	}), withDaemon(configPath, export, func(r *remote, _ []string) error {
		if r.asJSON {
			return errors.New("the export is YAML; for JSON, run `phishguard overrides --json`")
		}
		return r.Call(r.cmd.Context(), http.MethodGet, "/overrides/export", nil, r.cmd.OutOrStdout())
	}))
	return withDaemon(configPath, command, func(r *remote, _ []string) error {
		return show(r, "/overrides", tableOf(row{"ACTION", "TARGET", "FOR", "UNTIL", "BY", "NOTE"}, "There are no overrides.",
			func(o overrides.Override) row {
				return row{o.Action, cmp.Or(o.Target, "-"), o.Audience(), o.Until, o.By, o.Note}
			}))
	})
}
