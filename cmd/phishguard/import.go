package main

import (
	"errors"
	"fmt"
	"os"
	"os/user"
	"path/filepath"
	"strconv"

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
				if err := writeOut(cmd, path, content, 0o644, force); err != nil {
					return err
				}
				cmd.PrintErrln("wrote", path)
			}
			// The URLs of lists and upstreams may hold keys.
			if err := writeOut(cmd, out, result.Config, 0o600, force); err != nil {
				return err
			}
			if err := shareWithService(out); err != nil {
				return fmt.Errorf("letting the group phishguard read the config: %w", err)
			}
			printNotes(cmd, result.Notes)
			return nil
		},
	}
	command.Flags().StringVarP(&out, "out", "o", "-", "write the config to `FILE` in place of printing it")
	command.Flags().BoolVar(&force, "force", false, "replace files that exist")
	return command
}

// shareWithService lets the packaged daemon, which is not root, read a file that root wrote.
func shareWithService(path string) error {
	group, err := user.LookupGroup("phishguard")
	if info, statErr := os.Stat(path); err != nil || statErr != nil || !info.Mode().IsRegular() || path == "-" || os.Geteuid() != 0 {
		return nil
	}
	id, err := strconv.Atoi(group.Gid)
	if err != nil {
		return err
	}
	return errors.Join(os.Chown(path, -1, id), os.Chmod(path, 0o640))
}
