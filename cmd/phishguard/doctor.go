package main

import (
	"cmp"
	"fmt"

	"github.com/spf13/cobra"

	"phishguard/internal/doctor"
	"phishguard/internal/gateway"
)

const statusUnwell = 1

func doctorCommand(configPath *string) *cobra.Command {
	return &cobra.Command{
		Use:   "doctor",
		Short: "Check this machine, and say what to mend",
		Long: `Check the ports and who holds them, the upstreams, the feeds, the clock and, on a
router, forwarding and the rules. It changes nothing, and sees most as root.
Without --config it reads ` + installedConfig + `, if there is one.
The exit status is 1 if a check fails.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (status error) {
			path := orInstalled(*configPath)
			cfg, err := gateway.LoadConfig(path)
			if err != nil {
				return err
			}
			patient, err := gateway.Patient(cfg)
			if err != nil {
				return err
			}
			report := func(finding doctor.Finding) {
				if fmt.Fprintln(cmd.OutOrStdout(), finding); finding.Level == doctor.Failure {
					status = exitStatus(statusUnwell)
				}
			}
			report(doctor.Finding{Topic: "config", Text: cmp.Or(path, "the built-in settings")})
			doctor.Examine(cmd.Context(), patient, report)
			return status
		},
	}
}
