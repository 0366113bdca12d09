// Package watchcli is the command that prints new messages, as beeper-watch and as chatferry watch.
package watchcli

import (
	"context"
	"errors"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/chatferry/chatferry/internal/app"
	"github.com/chatferry/chatferry/internal/chat"
	"github.com/chatferry/chatferry/internal/console"
	"github.com/chatferry/chatferry/internal/dates"
	"github.com/chatferry/chatferry/internal/outbox"
	"github.com/chatferry/chatferry/internal/userpath"
	"github.com/chatferry/chatferry/internal/watch"
)

// maxText is as long as any network lets a message be. A script should get all of it.
const maxText = 65536

// Command builds beeper-watch.
func Command(c *console.Console) *cobra.Command {
	var backend, configPath string
	cmd := Subcommand(c, "beeper-watch", func() (app.Settings, error) { return app.Load(backend, configPath) })
	console.Choice(cmd, cmd.Flags(), &backend, "backend", "reach chats through Beeper Desktop, or as a linked WhatsApp device", chat.Beeper, chat.WhatsApp)
	cmd.Flags().StringVar(&configPath, "config", "", "read rights and settings from `FILE`")
	cmd.Flags().BoolVar(&c.JSON, "json", false, "print a failure as JSON too")
	cmd.Use = "beeper-watch"
	return cmd
}

type options struct {
	watch.Options
	once             bool
	since, tokenFile string
}

// Subcommand builds the command for a program that has the flags for its settings. Its examples begin with invocation.
func Subcommand(c *console.Console, invocation string, load func() (app.Settings, error)) *cobra.Command {
	o := options{Options: watch.Options{MaxText: maxText}}
	cmd := &cobra.Command{
		Use:     "watch",
		Short:   "Print each new message as a line of JSON",
		Example: "  " + invocation + " --chat Family --from alice --once\n  " + invocation + " --since yesterday | jq -r .text",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			since, _, err := dates.Span(o.since, time.Now())
			if err != nil {
				return console.Usagef("--since: %w", err)
			}
			a, err := o.open(load)
			if err != nil {
				return err
			}
			return errors.Join(o.run(cmd.Context(), c, a, since), a.Close())
		},
	}
	flags := cmd.Flags()
	flags.StringArrayVar(&o.Chats, "chat", nil, "watch only this `CHAT`, an ID or an exact title; may be repeated")
	flags.StringVar(&o.From, "from", "", "only senders whose name or ID contains `TEXT`")
	flags.BoolVar(&o.once, "once", false, "exit after the first message")
	flags.BoolVar(&o.IncludeOwn, "include-own", false, "print your own messages too")
	flags.StringVar(&o.since, "since", "", "start with the messages since this `DATE`, such as 2026-06-30 18:00, yesterday or 2h")
	flags.StringVar(&o.tokenFile, "token-file", "", "read the Beeper token from `FILE`; one that may only read is enough")
	return cmd
}

func (o options) open(load func() (app.Settings, error)) (*app.App, error) {
	settings, err := load()
	if err != nil {
		return nil, err
	}
	if o.tokenFile != "" {
		if settings.Backend != chat.Beeper {
			return nil, console.Usagef("--token-file holds a Beeper token, so it needs --backend beeper")
		}
		if settings.Env.TokenFile, err = userpath.Existing(o.tokenFile); err == nil {
			_, err = os.Stat(settings.Env.TokenFile)
		}
		if err != nil {
			return nil, console.Usagef("--token-file: %w", err)
		}
		settings.Env.BeeperToken = ""
	}
	return app.Open(settings, app.Options{Origin: outbox.FromCLI, ReadOnly: true})
}

func (o options) run(ctx context.Context, c *console.Console, a *app.App, since time.Time) error {
	w, err := watch.New(ctx, a.Chats, o.Options)
	if err != nil {
		return err
	}
	if w.StartAt(since); since.IsZero() {
		if err := w.StartNow(ctx); err != nil {
			return err
		}
	}
	if a.Warning != nil && a.Warning() != "" {
		c.Notef("%s", a.Warning())
	}
	watching, out, release := openOutput(ctx, c.Out, o.once)
	defer release()
	err = w.Run(watching, watch.Listener{Message: out.message, Link: out.link})
	// Ctrl-C is the usual end, but a script that waits with --once must not take it for a message.
	if errors.Is(err, errDone) || ctx.Err() != nil && !o.once {
		return nil
	}
	return err
}
