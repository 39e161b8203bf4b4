package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"phishguard/internal/gateway"
)

func validateCommand(configPath *string) *cobra.Command {
	return &cobra.Command{
		Use:   "validate",
		Short: "Check a config file",
		Long: `Check a config file and the local lists that it names. It binds no port, uses no
network and writes nothing. Without --config it reads ` + installedConfig + `,
if there is one.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			notes, err := gateway.Validate(orInstalled(*configPath))
			if err != nil {
				return err
			}
			printNotes(cmd, notes)
			_, err = fmt.Fprintln(cmd.OutOrStdout(), "The config is valid.")
			return err
		},
	}
}
