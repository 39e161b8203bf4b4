// Command phishguard is the gateway daemon, and the admin's commands for it.
package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"
)

// exitStatus ends a command with a status, after it has said all there is to say.
type exitStatus int

func (e exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(e)) }

const statusError = 2

// version is set by the build.
var version = "development"

func main() { os.Exit(run()) }

func run() int {
	root := &cobra.Command{
		Use:           "phishguard",
		Short:         "A gateway that protects a network from phishing",
		Version:       version,
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	configPath := root.PersistentFlags().StringP("config", "c", "", "the config `FILE` (default: built-in settings)")
	root.AddCommand(serveCommand(configPath), validateCommand(configPath), checkCommand(configPath))
	root.AddCommand(initCommand(configPath), doctorCommand(configPath), firewallCommand(configPath), importCommand())
	root.AddCommand(remoteCommands(configPath)...)

	err := root.Execute()
	if status, ok := errors.AsType[exitStatus](err); ok {
		return int(status)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return statusError
	}
	return 0
}

func printNotes(cmd *cobra.Command, notes []string) {
	for _, note := range notes {
		cmd.PrintErrln("note:", note)
	}
}
