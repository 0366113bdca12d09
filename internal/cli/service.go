package cli

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/chatferry/chatferry/internal/chat"
	"github.com/chatferry/chatferry/internal/config"
	"github.com/chatferry/chatferry/internal/console"
	"github.com/chatferry/chatferry/internal/daemon"
	"github.com/chatferry/chatferry/internal/daemon/autostart"
	"github.com/chatferry/chatferry/internal/daemon/host"
)

func (p *program) serviceCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "service",
		Short: "Manage the daemon that holds the WhatsApp connection",
		Args:  cobra.NoArgs,
		RunE:  p.withHome(p.serviceStatus),
	}
	add := func(name, short string, run func(ctx context.Context, home string) error) *cobra.Command {
		sub := &cobra.Command{Use: name, Short: short, Args: cobra.NoArgs, RunE: p.withHome(run)}
		cmd.AddCommand(sub)
		return sub
	}
	var installed serviceOptions
	var lines uint
	installed.addFlags(add("install", "Run the daemon now, and whenever you log in", func(ctx context.Context, home string) error {
		return p.installService(ctx, home, installed)
	}))
	add("uninstall", "Stop the daemon, and no longer run it at login", p.uninstallService)
	add("status", "Say whether the daemon runs, without starting it", p.serviceStatus)
	add("stop", "Stop the daemon, until something needs it again", func(ctx context.Context, home string) error {
		return p.thenReport(ctx, home, daemon.Stop(ctx, home))
	})
	add("restart", "Start the daemon anew, with the options that it had", func(ctx context.Context, home string) error {
		return p.thenReport(ctx, home, restartDaemon(ctx, home))
	}).Aliases = []string{"start"}
	add("logs", "Print the end of the daemon's log", func(_ context.Context, home string) error {
		return p.serviceLogs(home, lines)
	}).Flags().UintVarP(&lines, "lines", "n", 100, "at most this many")
	cmd.AddCommand(p.serviceRunCommand())
	return cmd
}

// withHome reads no config file, so that the daemon can be managed while that is broken.
func (p *program) withHome(run func(ctx context.Context, home string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, _ []string) error {
		if p.backend == chat.Beeper {
			return console.Usagef("only WhatsApp has a daemon; for Beeper over HTTP, run 'chatferry serve --http'")
		}
		env, err := config.FromEnv()
		if err != nil {
			return err
		}
		return run(cmd.Context(), env.Home)
	}
}

type serviceReport struct {
	Running bool `json:"running"`
	*daemon.Info
	// Installed is where the login item is, if there is one.
	Installed string `json:"installed,omitempty"`
	Log       string `json:"log"`
}

func (p *program) serviceStatus(_ context.Context, home string) error {
	report := serviceReport{Installed: autostart.Entry{Home: home}.Where(), Log: daemon.LogPath(home)}
	facts := []chat.Fact{{Name: "Daemon", Value: "not running; it starts when something needs it"}}
	if info, running := daemon.Running(home); running {
		report.Running, report.Info, facts = true, &info, host.Facts(home, info)
	}
	if p.JSON {
		p.Object(report)
		return nil
	}
	for _, fact := range append(facts, chat.Fact{Name: "Runs at login", Value: cmp.Or(report.Installed, "no")}) {
		p.Printf("%-14s %s", fact.Name+":", fact.Value)
	}
	return nil
}

func (p *program) thenReport(ctx context.Context, home string, err error) error {
	if err != nil {
		return err
	}
	return p.serviceStatus(ctx, home)
}

// restartDaemon keeps the daemon's flags, so that its HTTP clients gain no rights. With none running, it starts one.
func restartDaemon(ctx context.Context, home string) error {
	was, _ := daemon.Running(home)
	if err := daemon.Stop(ctx, home); err != nil {
		return err
	}
	if entry := (autostart.Entry{Home: home}); was.StartedBy != daemon.ByHand && entry.Where() != "" {
		return startService(ctx, entry)
	}
	return daemon.Start(ctx, home, cmp.Or(was.StartedBy, daemon.OnDemand), was.Flags)
}

func (p *program) serviceLogs(home string, limit uint) error {
	var lines []string
	for _, path := range []string{daemon.LogPath(home) + ".1", daemon.LogPath(home)} {
		text, err := os.ReadFile(path)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		lines = slices.AppendSeq(lines, strings.Lines(string(text)))
	}
	if len(lines) == 0 {
		p.Notef("The daemon has logged nothing yet.")
	}
	for _, line := range lines[len(lines)-int(min(limit, uint(len(lines)))):] {
		if line = strings.TrimRight(line, "\r\n"); p.JSON {
			p.Object(struct {
				Line string `json:"line"`
			}{line})
		} else {
			p.Printf("%s", line)
		}
	}
	return nil
}
