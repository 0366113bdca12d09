package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/chatferry/chatferry/internal/config"
)

func (p *program) uninstallCommand() *cobra.Command {
	w := &clientWalk{program: p}
	cmd := &cobra.Command{
		Use:   "uninstall",
		Short: "Remove chatferry from your MCP clients",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return uninstall(cmd.Context(), w) },
	}
	w.addFlags(cmd)
	return cmd
}

// uninstall reads no config file, so that a broken one cannot stand in its way.
func uninstall(ctx context.Context, w *clientWalk) error {
	env, err := config.FromEnv()
	if err != nil {
		return err
	}
	targets, err := w.targets(env.Home)
	if err != nil {
		return err
	}
	found := false
	for _, target := range targets {
		if change, err := target.Uninstall(); err != nil {
			w.fail(target, err)
			continue
		} else if !change.Needed() {
			continue
		}
		found = true
		if agreed, err := w.agree(ctx, "Remove chatferry from %s?", target.Client.Name); err != nil {
			return err
		} else if !agreed {
			w.report(target, clientReport{Status: clientSkipped})
			continue
		}
		w.apply(ctx, target, clientReport{Status: clientRemoved}, target.Uninstall)
	}
	switch {
	case !found && w.failed == 0:
		w.Notef("No client has a chatferry entry.")
	case w.changed > 0 && !w.dryRun:
		w.Notef("\nRestart these clients. Your login stays until you run 'chatferry logout'.")
	}
	return w.result()
}
