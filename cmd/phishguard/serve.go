package main

import (
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"phishguard/internal/config"
	"phishguard/internal/gateway"
	"phishguard/policy"
)

func serveCommand(configPath *string) *cobra.Command {
	return &cobra.Command{
		Use:   "serve",
		Short: "Run the gateway",
		Long:  "Run the gateway. SIGHUP reloads the config and the lists. SIGTERM finishes the requests in flight and exits.",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			// A log reader that goes away must not take the network with it.
			signal.Ignore(syscall.SIGPIPE)
			reloads := make(chan os.Signal, 1)
			signal.Notify(reloads, syscall.SIGHUP)
			ctx, stop := signal.NotifyContext(cmd.Context(), syscall.SIGTERM, os.Interrupt)
			defer stop()

			gateway.Version = version
			running, err := gateway.Start(*configPath, cmd.ErrOrStderr())
			if err != nil {
				return err
			}
			if *configPath == "" {
				printFirstSteps(cmd.OutOrStdout(), running.Config())
			}
			running.Run(ctx, reloads)
			return nil
		},
	}
}

// lookalikeExample is on no list, and under a suffix that nobody can register.
const lookalikeExample = "paypa1-login.example"

func printFirstSteps(w io.Writer, cfg *config.Config) {
	if len(cfg.DNS.Listen) == 0 || len(cfg.Proxy.Listen) == 0 {
		return
	}
	dns := cfg.DNS.Listen[0]
	fmt.Fprintf(w, `phishguard is running on its built-in settings, with its state in %s.
In another terminal, try a name that no list knows, and one that is always blocked:

  dig @%s -p %d %s
  curl -x http://%s http://%s/

`, cfg.StateDir, dns.Addr(), dns.Port(), lookalikeExample, cfg.Proxy.Listen[0], policy.BlockTestName)
}
