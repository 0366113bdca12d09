package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/chatferry/chatferry/internal/app"
	"github.com/chatferry/chatferry/internal/chat"
	"github.com/chatferry/chatferry/internal/console"
	"github.com/chatferry/chatferry/internal/outbox"
	"github.com/chatferry/chatferry/mcp"
)

type serveOptions struct {
	http, proxy, channel, readOnly bool
	toolsets                       []mcp.Toolset
}

func (p *program) serveCommand() *cobra.Command {
	var o serveOptions
	var toolsets []string
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run the MCP server",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if o.toolsets, err = mcp.ParseToolsets(toolsets); err != nil {
				return console.Usagef("--toolsets: %w", err)
			}
			settings, err := p.settings()
			switch {
			case err != nil:
				return err
			case o.proxy && settings.Backend != chat.Beeper:
				return console.Usagef("--proxy offers Beeper's own tools, so it needs --backend beeper")
			case o.http:
				return p.serveHTTP(cmd.Context(), settings, o)
			}
			return p.serveStdio(cmd.Context(), settings, o)
		},
	}
	flags := cmd.Flags()
	flags.BoolVar(&o.http, "http", false, "serve Streamable HTTP on 127.0.0.1 in place of standard input and output")
	flags.BoolVar(&o.proxy, "proxy", false, "offer Beeper's built-in tools too")
	flags.BoolVar(&o.channel, "channel", false, "push watched chats' messages into Claude Code")
	flags.StringSliceVar(&toolsets, "toolsets", nil, "also serve this `LIST`: chats, triage, voice, organize, or all")
	flags.BoolVar(&o.readOnly, "read-only", false, "leave out the tools that change a chat")
	cmd.MarkFlagsMutuallyExclusive("http", "channel")
	return cmd
}

func (p *program) serveStdio(ctx context.Context, settings app.Settings, o serveOptions) error {
	a, err := app.Open(settings, app.Options{Origin: outbox.FromMCP, ReadOnly: o.readOnly})
	if err != nil {
		return err
	}
	defer a.Close()
	if p.Interactive() {
		p.Notef("chatferry is waiting for an MCP client on standard input. For its commands, press Ctrl-C and run 'chatferry --help'.")
	}
	server := p.newServer(a, o)
	defer server.Close()
	return server.Serve(ctx, p.In, p.Out)
}

func (p *program) newServer(a *app.App, o serveOptions) *mcp.Server {
	p.warnIfNothingAllowed(a)
	options := mcp.Options{
		Env: a.Env, Config: a.Config, Chats: a.Chats, Files: a.Files, Pipeline: a.Pipeline, Outbox: a.Outbox, Triage: a.Triage,
		Toolsets: o.toolsets, ReadOnly: o.readOnly, Channel: o.channel, Warning: a.Warning,
	}
	if o.proxy {
		options.Proxy = upstreamOf(a)
	}
	return mcp.New(options)
}

func (p *program) warnIfNothingAllowed(a *app.App) {
	settings, _ := a.Config.Load() // it was loaded a moment ago
	if rules, err := a.Chats.Rules(); err == nil && rules.AllowNothing() && !settings.SuppressWarnings {
		p.Notef("chatferry: no chat is allowed yet, so every chat is refused. Allow one with: %s", a.Chats.AllowCommand("CHAT"))
	}
}
