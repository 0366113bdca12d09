package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/chatferry/chatferry/internal/chat"
	"github.com/chatferry/chatferry/internal/daemon"
	"github.com/chatferry/chatferry/internal/daemon/host"
	"github.com/chatferry/chatferry/internal/install"
	"github.com/chatferry/chatferry/mcp"
)

type tokenReport struct {
	URL      string            `json:"url"`
	Token    string            `json:"token"`
	Snippets []install.Snippet `json:"snippets"`
}

func (p *program) tokenCommand() *cobra.Command {
	var renew bool
	cmd := &cobra.Command{
		Use:   "token",
		Short: "Print what an MCP client needs to connect over HTTP",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return p.token(cmd.Context(), renew) },
	}
	cmd.Flags().BoolVar(&renew, "new", false, "replace the token, which locks out the clients that hold the old one")
	return cmd
}

func (p *program) token(ctx context.Context, renew bool) error {
	settings, err := p.settings()
	if err != nil {
		return err
	}
	home := settings.Env.Home
	system, err := install.ThisSystem(home)
	if err != nil {
		return err
	}
	token, err := host.Token(home, renew)
	if err != nil {
		return err
	}
	info, running := daemon.Running(home)
	if renew && running {
		if err := restartDaemon(ctx, home); err != nil {
			return err
		}
	}
	values, _ := settings.Config.Load() // it was loaded a moment ago
	report := tokenReport{URL: mcp.HTTPURL(values.Port), Token: token}
	switch {
	case settings.Backend != chat.WhatsApp:
		defer p.Notef("\nThe server is 'chatferry serve --http'. It reads the token when it starts.")
	case !running:
		defer p.Notef("\nThe daemon is not running; 'chatferry service install' keeps it running.")
	case info.URL == "":
		defer p.Notef("\nThe daemon does not serve HTTP: %s", info.NoURL)
	default:
		report.URL = info.URL
	}
	report.Snippets = install.HTTPSnippets(system, report.URL, token)
	p.printToken(report)
	return nil
}

func (p *program) printToken(report tokenReport) {
	if p.JSON {
		p.Object(report)
		return
	}
	p.Printf("Address: %s\nToken:   %s\n\nWhoever has the token can use your allowed chats. Merge one of these into your client's file.", report.URL, report.Token)
	for _, snippet := range report.Snippets {
		p.Printf("\n%s, in %s:\n%s", snippet.Name, snippet.File, snippet.Text)
	}
}
