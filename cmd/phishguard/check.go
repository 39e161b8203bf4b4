package main

import (
	"fmt"
	"net/netip"

	"github.com/spf13/cobra"

	"phishguard/internal/check"
	"phishguard/internal/gateway"
)

const statusStopped = 1

func checkCommand(configPath *string) *cobra.Command {
	var clientText, htmlPath string
	var asJSON, follow bool
	command := &cobra.Command{
		Use:   "check NAME_OR_URL... | -",
		Short: "Say what the gateway would do with names and URLs, and why",
		Long: `Judge names and URLs as the daemon would, without it. Only --follow uses the
network. "-" reads one input a line. The exit status is 0 if all are allowed, 1 if
any is warned about or blocked, and otherwise 2 for an error or an invalid input.`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, inputs []string) error {
			cfg, err := gateway.LoadConfig(orInstalled(*configPath))
			if err != nil {
				return err
			}
			engine, notes, err := gateway.Offline(cfg)
			if err != nil {
				return err
			}
			options := check.Options{Engine: engine, JSON: asJSON}
			if clientText != "" {
				addr, err := netip.ParseAddr(clientText)
				if err != nil {
					return fmt.Errorf("--client needs an IP address, such as 192.168.1.20, not %q", clientText)
				}
				options.Client, _ = engine.Admit(addr, "")
			}
			if htmlPath != "" {
				if options.Page, err = check.ReadPage(htmlPath); err != nil {
					return err
				}
			}
			if follow {
				if options.Follow, err = gateway.GuardedDialer(cfg); err != nil {
					return err
				}
			}
			printNotes(cmd, notes)
			tally, err := check.Run(options, inputs, cmd.InOrStdin(), cmd.OutOrStdout())
			switch {
			case err != nil:
				return err
			case tally.Stopped > 0:
				return exitStatus(statusStopped)
			case tally.Invalid > 0:
				return exitStatus(statusError)
			}
			return nil
		},
	}
	command.Flags().StringVar(&clientText, "client", "", "judge for the client at `ADDR` (default: the default policy)")
	command.Flags().BoolVar(&asJSON, "json", false, "print one JSON object for each input")
	command.Flags().StringVar(&htmlPath, "html", "", "also judge the page in `FILE`, as served at each URL")
	command.Flags().BoolVar(&follow, "follow", false, "request each link, and judge its redirects and the page that it ends at")
	command.MarkFlagsMutuallyExclusive("html", "follow")
	return command
}
