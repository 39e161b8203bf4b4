package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"phishguard/internal/firewall"
	"phishguard/internal/gateway"
	"phishguard/internal/intercept"
)

func firewallCommand(configPath *string) *cobra.Command {
	command := &cobra.Command{Use: "firewall", Short: "Show or remove the nftables rules of interception"}
	command.AddCommand(&cobra.Command{
		Use:   "show",
		Short: "Print the rules without applying them",
		Long: `Print the table that the daemon would install on this machine now, as nft reads it.
Without --config it reads ` + installedConfig + `, if there is one.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			cfg, err := gateway.LoadConfig(orInstalled(*configPath))
			if err != nil {
				return err
			} else if !intercept.IsOn(cfg) {
				return errors.New("this config has no rules; name the LAN in intercept.interfaces")
			}
			text, notes, err := gateway.Rules(cfg)
			if err != nil {
				return err
			}
			printNotes(cmd, notes)
			_, err = fmt.Fprint(cmd.OutOrStdout(), text)
			return err
		},
	}, &cobra.Command{
		Use:   "remove",
		Short: "Remove the rules that a crashed daemon has left",
		Long:  "Remove phishguard's table, and no other. A daemon that is running puts it back.",
		Args:  cobra.NoArgs,
		RunE:  func(*cobra.Command, []string) error { return firewall.Remove() },
	})
	return command
}
