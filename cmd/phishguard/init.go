package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"phishguard/internal/firstrun"
)

// installedConfig is the file that the packages' services run on.
const installedConfig = "/etc/phishguard/phishguard.yaml"

// orInstalled returns path or, if none was given, the packages' config if there is one.
func orInstalled(path string) string {
	if _, err := os.Stat(installedConfig); path == "" && err == nil {
		return installedConfig
	}
	return path
}

func initCommand(configPath *string) *cobra.Command {
	var interfaces []string
	var force bool
	command := &cobra.Command{
		Use:   "init [home|office|router]",
		Short: "Write a config that fits this machine",
		Long: `Look at the interfaces and write a short config to --config, or else to
` + installedConfig + `. "--config -" prints it instead.

  home     DNS for a household, on a computer beside the router
  office   the same, with a proxy and a guest policy
  router   interception on the LAN interfaces of this router

Without one, it picks router or home.`,
		ValidArgs: []string{firstrun.Home, firstrun.Office, firstrun.Router},
		Args:      cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, presets []string) error {
			machine, err := firstrun.Look()
			if err != nil {
				return err
			}
			draft, err := machine.Write(strings.ToLower(strings.Join(presets, "")), interfaces)
			if err != nil {
				return err
			}
			path := cmp.Or(*configPath, installedConfig)
			if err := writeOut(cmd, path, draft.Config, 0o644, force); err != nil || path == "-" {
				return err
			}
			start, check := "service phishguard restart", "phishguard doctor"
			if path != installedConfig {
				start, check = "phishguard serve --config "+path, check+" --config "+path
			}
			out := cmd.OutOrStdout()
			fmt.Fprintf(out, "Wrote the %s config to %s.\n%s\n\nStart it:  %s\nCheck it:  %s\n\n", draft.Preset, path, draft.Summary, start, check)
			for _, step := range append(draft.Steps, "Then open http://phishguard.internal/ on any device.") {
				fmt.Fprintln(out, step)
			}
			return nil
		},
	}
	command.Flags().StringSliceVar(&interfaces, "interface", nil, "the `NAME` of a LAN interface, in place of those that it finds")
	command.Flags().BoolVar(&force, "force", false, "replace the file if it exists")
	return command
}

// writeOut writes a file, or for "-" prints it.
func writeOut(cmd *cobra.Command, path string, content []byte, mode os.FileMode, replace bool) error {
	if path == "-" {
		_, err := cmd.OutOrStdout().Write(content)
		return err
	}
	if old, err := os.ReadFile(path); err == nil && !replace && string(old) != string(content) {
		return fmt.Errorf("%s exists; --force replaces it", path)
	}
	err := os.MkdirAll(filepath.Dir(path), 0o755)
	if info, statErr := os.Stat(path); err == nil && statErr == nil && info.Mode().IsRegular() {
		err = os.Chmod(path, info.Mode()&mode) // WriteFile would keep a wider mode
	}
	if err == nil {
		err = os.WriteFile(path, content, mode)
	}
	if errors.Is(err, os.ErrPermission) {
		return fmt.Errorf("%w; run this as root, or name another file", err)
	}
	return err
}
