package main

import (
	"path/filepath"

	"github.com/spf13/cobra"

	"phishguard/internal/gateway"
	"phishguard/internal/importer"
)

func importCommand() *cobra.Command {
	var out string
	var force bool
	command := &cobra.Command{
		Use:   "import FILE",
		Short: "Turn an AdGuard Home or Blocky config into phishguard's",
		Long: `Turn AdGuardHome.yaml, or Blocky's config.yml, into a config with the same lists,
rules, clients, upstreams and local records. Notes name whatever was left out.
Rules that only a list can hold go to imported-*.txt, beside --out or else in
the working folder.`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, sources []string) error {
			listDir, err := filepath.Abs(filepath.Dir(out))
			if err != nil {
				return err
			}
			result, err := importer.Convert(sources[0], listDir, gateway.RecordCheck)
			if err != nil {
				return err
			}
			for path, content := range result.Files {
				if err := writeOut(cmd, path, content, force); err != nil {
					return err
				}
				cmd.PrintErrln("wrote", path)
			}
			if err := writeOut(cmd, out, result.Config, force); err != nil {
				return err
			}
			printNotes(cmd, result.Notes)
			return nil
		},
	}
	command.Flags().StringVarP(&out, "out", "o", "-", "write the config to `FILE` in place of printing it")
	command.Flags().BoolVar(&force, "force", false, "replace files that exist")
	return command
}
