package cli

import (
	"context"
	"errors"
	"io"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/chatferry/chatferry/internal/app"
	"github.com/chatferry/chatferry/internal/chat"
	"github.com/chatferry/chatferry/internal/config"
	"github.com/chatferry/chatferry/internal/console"
	"github.com/chatferry/chatferry/internal/daemon"
	"github.com/chatferry/chatferry/internal/daemon/autostart"
	"github.com/chatferry/chatferry/internal/userpath"
	"github.com/chatferry/chatferry/mcp"
)

// serviceOptions say what a daemon offers its HTTP clients.
type serviceOptions struct {
	readOnly bool
	toolsets []string
}

func (o *serviceOptions) addFlags(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&o.readOnly, "read-only", false, "give HTTP clients no tool that changes a chat")
	cmd.Flags().StringSliceVar(&o.toolsets, "toolsets", nil, "give HTTP clients this `LIST` of toolsets, as serve does")
}

func (o serviceOptions) parse() (serveOptions, error) {
	toolsets, err := mcp.ParseToolsets(o.toolsets)
	if err != nil {
		return serveOptions{}, console.Usagef("--toolsets: %w", err)
	}
	return serveOptions{readOnly: o.readOnly, toolsets: toolsets}, nil
}

// daemonFlags give 'service run' this command's config and options.
func (p *program) daemonFlags(o serveOptions) (flags []string, err error) {
	if o.readOnly {
		flags = append(flags, "--read-only")
	}
	for _, toolset := range o.toolsets {
		flags = append(flags, "--toolsets="+string(toolset))
	}
	if p.configPath == "" {
		return flags, nil
	}
	path, err := userpath.Expand(p.configPath)
	return append(flags, "--config="+path), err
}

// serviceRunCommand is the daemon in the background, as [daemon.Arguments] names it.
func (p *program) serviceRunCommand() *cobra.Command {
	var options serviceOptions
	var variables []string
	var detach bool
	as := daemon.OnDemand
	cmd := &cobra.Command{Use: "run", Hidden: true, Args: cobra.NoArgs}
	options.addFlags(cmd)
	console.Choice(cmd, cmd.Flags(), &as, "as", "how it was started", daemon.OnDemand, daemon.AsService, daemon.ByHand)
	cmd.Flags().StringArrayVar(&variables, "env", nil, "set `NAME=VALUE`, which a login item cannot do on every system")
	cmd.Flags().BoolVar(&detach, "detach", false, "go into the background")
	cmd.PreRunE = func(*cobra.Command, []string) (err error) {
		for _, variable := range variables {
			name, value, _ := strings.Cut(variable, "=")
			err = errors.Join(err, os.Setenv(name, value))
		}
		return err
	}
	cmd.RunE = p.withHome(func(ctx context.Context, home string) error {
		if as == daemon.OnDemand {
			remembered, err := daemon.RememberedFlags(home)
			if err = errors.Join(err, cmd.ParseFlags(remembered)); err != nil {
				return err
			}
		}
		o, err := options.parse()
		if err != nil {
			return err
		}
		if detach {
			flags, err := p.daemonFlags(o)
			if err == nil {
				_, err = daemon.Launch(home, as, flags)
			}
			return err
		}
		if err := p.runDaemon(ctx, home, as, o, io.Discard); !errors.Is(err, daemon.ErrRunning) {
			return err
		}
		return nil
	})
	return cmd
}

func (p *program) installService(ctx context.Context, home string, options serviceOptions) error {
	o, err := options.parse()
	if err != nil {
		return err
	}
	settings, err := app.Load(chat.WhatsApp, p.configPath)
	if err != nil {
		return err
	}
	flags, err := p.daemonFlags(o)
	if err != nil {
		return err
	}
	entry := autostart.Entry{Home: home, Arguments: daemon.Arguments(daemon.AsService, append(flags, loginFlags(settings.Env)...))}
	if entry.Program, err = lastingExecutable(); err != nil {
		return err
	}
	if err := entry.Install(); err != nil {
		return chat.Errorf(chat.Unsupported, "%w; without it, the daemon still starts whenever it is needed", err)
	}
	if err := daemon.Stop(ctx, home); err != nil {
		return err
	}
	return p.thenReport(ctx, home, startService(ctx, entry))
}

// loginFlags give a login item the shell's settings. It always names the state folder, which is what it belongs to.
func loginFlags(env config.Env) (flags []string) {
	settings := shellSettings(env)
	settings["CHATFERRY_HOME"] = env.Home
	delete(settings, "BEEPER_URL") // the daemon has no use for it, and anyone can read a program's arguments
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		flags = append(flags, "--env="+name+"="+settings[name])
	}
	if !autostart.Supervised {
		flags = append(flags, "--detach")
	}
	return flags
}

func startService(ctx context.Context, entry autostart.Entry) error {
	if err := entry.Start(); err != nil {
		return chat.Errorf(chat.Unavailable, "the service could not be started: %w", err)
	}
	return daemon.Await(ctx, entry.Home, daemon.AsService)
}

func (p *program) uninstallService(ctx context.Context, home string) error {
	return p.thenReport(ctx, home, errors.Join(daemon.Stop(ctx, home), autostart.Entry{Home: home}.Uninstall()))
}
