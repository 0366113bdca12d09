package cli

import (
	"context"
	"errors"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/chatferry/chatferry/internal/app"
	"github.com/chatferry/chatferry/internal/chat"
	"github.com/chatferry/chatferry/internal/console"
	"github.com/chatferry/chatferry/internal/outbox"
)

type finding struct {
	Check  string `json:"check"`
	OK     bool   `json:"ok"`
	Detail string `json:"detail"`
}

const checkTimeout = 20 * time.Second

func (p *program) doctorCommand() *cobra.Command {
	return &cobra.Command{
		Use: "doctor", Short: "Check ffmpeg, the settings and the connection, and say what to do", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return p.doctor(cmd.Context()) },
	}
}

func (p *program) doctor(ctx context.Context) (verdict error) {
	check := func(name string, look func(context.Context) (string, error)) bool {
		ctx, cancel := context.WithTimeout(ctx, checkTimeout)
		defer cancel()
		detail, err := look(ctx)
		mark := "ok"
		if err != nil {
			mark, detail, verdict = "FAIL", err.Error(), console.Failed
		}
		if p.JSON {
			p.Object(finding{name, err == nil, detail})
		} else {
			p.Printf("%-4s  %-9s  %s", mark, name, detail)
		}
		return err == nil
	}
	var a *app.App
	if !check("config", func(context.Context) (detail string, err error) {
		settings, err := p.settings()
		if err != nil {
			return "", err
		}
		a, err = app.Open(settings, app.Options{Origin: outbox.FromCLI})
		if _, missing := os.Stat(settings.Config.Path()); missing != nil {
			return "none at " + settings.Config.Path() + ", so the defaults hold", err
		}
		return settings.Config.Path(), err
	}) {
		return verdict
	}
	defer a.Close()
	check("state", func(context.Context) (string, error) {
		_, err := a.Pipeline.Work.ID()
		return a.Env.Home, err
	})
	check("downloads", func(context.Context) (string, error) { return a.Files.DownloadDir() })
	check("ffmpeg", a.Pipeline.Encoder)
	check(a.Backend, func(ctx context.Context) (string, error) { return checkConnection(ctx, a) })
	check("rights", func(context.Context) (string, error) { return checkRights(a) })
	return verdict
}

func checkConnection(ctx context.Context, a *app.App) (string, error) {
	status, err := settledStatus(ctx, a)
	if err != nil {
		return "", err
	}
	if status.Connection != chat.Open {
		return "", errors.New(status.Reason)
	}
	accounts, err := a.Chats.Accounts(ctx)
	return "connected, with " + console.Count(len(accounts), "account"), err
}

func checkRights(a *app.App) (string, error) {
	rules, err := a.Chats.Rules()
	switch {
	case err != nil:
		return "", err
	case rules.AllowNothing():
		return "", errors.New("no chat is allowed yet; allow one with: " + a.Chats.AllowCommand("CHAT"))
	case len(rules.Entries) == 0:
		return "every chat is allowed", nil
	}
	return console.Count(len(rules.Entries), "rule") + " in the config", nil
}
