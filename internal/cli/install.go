package cli

import (
	"context"
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"github.com/chatferry/chatferry/internal/app"
	"github.com/chatferry/chatferry/internal/chat"
	"github.com/chatferry/chatferry/internal/console"
	"github.com/chatferry/chatferry/internal/install"
	"github.com/chatferry/chatferry/mcp"
)

type installer struct {
	clientWalk
	flags   entryFlags
	typed   func(flag string) bool
	noLogin bool

	server      install.Server // with no arguments, which differ by client
	proxyAnswer *bool          // asked once, for all clients
	proxyHint   bool
	channelHint bool
	logins      []neededLogin
}

type neededLogin struct {
	settings app.Settings
	readOnly bool
}

func (p *program) installCommands() []*cobra.Command {
	in := &installer{clientWalk: clientWalk{program: p}}
	cmd := &cobra.Command{
		Use:   "install",
		Short: "Add chatferry to your MCP clients, and log in",
		Long: "Add chatferry to your MCP clients, and log in.\n\n" +
			"Each client's file is backed up, and only the chatferry entry in it changes.\n" +
			"Running this again keeps an entry's flags, except those that you give anew.",
		Example: "  chatferry install\n  chatferry install --client cursor,codex --proxy --yes",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return in.run(cmd.Context()) },
	}
	in.addFlags(cmd)
	in.flags.addTo(cmd.Flags())
	in.typed = cmd.Flags().Changed
	cmd.Flags().BoolVar(&in.noLogin, "no-login", false, "do not log in afterwards")
	return []*cobra.Command{cmd, p.uninstallCommand()}
}

func (in *installer) run(ctx context.Context) error {
	settings, err := in.prepare()
	if err != nil {
		return err
	}
	targets, err := in.targets(settings.Env.Home)
	if err != nil {
		return err
	}
	if len(targets) == 0 {
		return chat.Errorf(chat.NotFound, "no MCP client was found; name one with --client, or give yours this command to start: %s", in.server.Command)
	}
	for _, target := range targets {
		if err := in.visit(ctx, target); err != nil {
			return err
		}
	}
	in.advise(settings)
	if !in.noLogin && !in.dryRun {
		for _, login := range in.logins {
			if err := in.ensureLogin(ctx, login.settings, login.readOnly); err != nil {
				in.Notef("Logging in failed. To try that again, run 'chatferry login'.")
				return err
			}
		}
	}
	return in.result()
}

// prepare refuses flags that the server would refuse, while there is still a person to read why.
func (in *installer) prepare() (app.Settings, error) {
	if _, err := mcp.ParseToolsets(in.flags.toolsets); err != nil {
		return app.Settings{}, console.Usagef("--toolsets: %w", err)
	}
	settings, err := in.settings()
	if err != nil {
		return settings, err
	}
	if in.flags.proxy && settings.Backend != chat.Beeper {
		return settings, console.Usagef("--proxy offers Beeper's own tools, so it needs --backend beeper")
	}
	if in.flags.backend = in.backend; in.configPath != "" {
		in.flags.config = settings.Config.Path()
	}
	in.server.Env = shellSettings(settings.Env)
	in.server.Command, err = lastingExecutable()
	return settings, err
}

// visit sets one client up. Its error is one that ends the whole run.
func (in *installer) visit(ctx context.Context, target install.Target) error {
	state, readErr := target.Inspect()
	flags := in.flags.over(state.Server.Args, in.typed)
	settings, loadErr := app.Load(flags.backend, flags.config)
	if err := errors.Join(readErr, loadErr); err != nil {
		in.fail(target, err)
		return nil
	}
	flags.proxy = flags.proxy && settings.Backend == chat.Beeper

	status, question := clientInstalled, "Add chatferry to %s?"
	if state.Installed {
		status, question = clientUpdated, "Update chatferry in %s?"
	}
	if !state.Starts(in.serverWith(flags)) {
		if agreed, err := in.agree(ctx, question, target.Client.Name); err != nil {
			return err
		} else if !agreed {
			in.report(target, clientReport{Status: clientSkipped})
			return nil
		}
	}
	if settings.Backend == chat.Beeper && !state.Installed && !state.HasBeeper && !in.typed("proxy") {
		var err error
		if flags.proxy, err = in.proposeProxy(ctx); err != nil {
			return err
		}
	}

	server := in.serverWith(flags)
	report := clientReport{Status: status, Command: append([]string{server.Command}, server.Args...), Replaces: state.Replaced}
	if in.apply(ctx, target, report, func() (install.Change, error) { return target.Install(server) }) {
		in.needLogin(settings, flags.readOnly)
		in.channelHint = in.channelHint || flags.channel && target.Client.ID == install.ClaudeCode
	}
	return nil
}

func (in *installer) serverWith(flags entryFlags) install.Server {
	server := in.server
	server.Args = flags.args()
	return server
}

// proposeProxy never decides for the user, since --proxy lets an assistant read and write their messages.
func (in *installer) proposeProxy(ctx context.Context) (bool, error) {
	if !in.asks() {
		in.proxyHint = true
		return false, nil
	}
	if in.proxyAnswer == nil {
		agreed, err := in.agree(ctx, "Also offer Beeper's own tools, which find chats and read and send text (--proxy)?")
		if err != nil {
			return false, err
		}
		in.proxyAnswer = &agreed
	}
	return *in.proxyAnswer, nil
}

// needLogin keeps one login for each backend, which is read-only if every client's entry is.
func (in *installer) needLogin(settings app.Settings, readOnly bool) {
	if i := slices.IndexFunc(in.logins, func(l neededLogin) bool { return l.settings.Backend == settings.Backend }); i >= 0 {
		in.logins[i].readOnly = in.logins[i].readOnly && readOnly
	} else {
		in.logins = append(in.logins, neededLogin{settings, readOnly})
	}
}

func (in *installer) advise(settings app.Settings) {
	if in.changed == 0 {
		return
	}
	in.Notef("")
	if in.proxyHint {
		in.Notef("To offer Beeper's own tools too, which find chats and read and send text, add --proxy.")
	}
	if in.channelHint {
		in.Notef("For channel events, start Claude Code with: claude --dangerously-load-development-channels server:%s", install.Name)
	}
	if settings.Backend == chat.Beeper && settings.Env.BeeperToken != "" {
		in.Notef("BEEPER_ACCESS_TOKEN is never written to a client's file. A client that lacks it uses the saved login, or asks for one.")
	}
	if !in.dryRun {
		in.Notef("Restart %s to pick up the change.", pick(in.changed == 1, "the client", "these clients"))
	}
}
