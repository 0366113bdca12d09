package cli

import (
	"context"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/chatferry/chatferry/internal/app"
	"github.com/chatferry/chatferry/internal/beeper/auth"
	"github.com/chatferry/chatferry/internal/chat"
	"github.com/chatferry/chatferry/internal/child"
	"github.com/chatferry/chatferry/internal/console"
	"github.com/chatferry/chatferry/internal/outbox"
)

func (p *program) loginCommand() *cobra.Command {
	var link linkOptions
	var readOnly bool
	cmd := &cobra.Command{
		Use:     "login",
		Short:   "Sign in to Beeper, or link WhatsApp",
		Long:    "Sign in to Beeper, or link WhatsApp.\n\nThe first login makes its backend the default.",
		Example: "  chatferry login\n  chatferry login --backend whatsapp",
		Args:    cobra.NoArgs,
	}
	link.addFlags(cmd)
	backendOf := map[string]string{"read-only": chat.Beeper}
	cmd.Flags().VisitAll(func(flag *pflag.Flag) { backendOf[flag.Name] = chat.WhatsApp })
	cmd.Flags().BoolVar(&readOnly, "read-only", false, "Beeper: ask only to read, which is enough for downloading and watching")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		settings, err := p.settings()
		if err != nil {
			return err
		}
		for flag, backend := range backendOf {
			if cmd.Flags().Changed(flag) && backend != settings.Backend {
				return console.Usagef("--%s needs --backend %s", flag, backend)
			}
		}
		if settings.Backend == chat.WhatsApp {
			return p.loginWhatsApp(cmd.Context(), settings, link)
		}
		return p.loginBeeper(cmd.Context(), settings, readOnly)
	}
	return cmd
}

func (p *program) loginBeeper(ctx context.Context, settings app.Settings, readOnly bool) error {
	session, err := settings.BeeperLogin()
	if err != nil {
		return err
	}
	defer session.Close()
	token, err := session.Login(ctx, readOnly, func(address string) {
		p.Notef("Approve the request in Beeper. If none shows, open this address:\n\n    %s\n", address)
		_ = child.Browse(address) // the address above will do
	})
	if err != nil {
		return err
	}
	if p.JSON {
		p.Object(struct {
			Backend  string `json:"backend"`
			LoggedIn bool   `json:"loggedIn"`
			auth.Status
		}{chat.Beeper, true, token})
	} else {
		p.Printf("Signed in to Beeper. The token is in %s, and %s.", token.Where, describeGrant(token))
		p.warn(token.Warning)
	}
	return settings.Config.SetBackendOnce(chat.Beeper)
}

// describeGrant says what a working token may do, and for how long.
func describeGrant(token auth.Status) string {
	grant := "may only read"
	if token.Scope == "" {
		grant = "works"
	} else if maySend(token) {
		grant = "may read and send"
	}
	if !token.Expires.IsZero() {
		grant += " until " + token.Expires.Local().Format(time.DateOnly)
	}
	return grant
}

func maySend(token auth.Status) bool {
	return token.Scope == "" || strings.Contains(token.Scope, "write")
}

func (p *program) warn(warning string) {
	if warning != "" {
		p.Notef("%s", warning)
	}
}

// ensureLogin logs in to the backend of the settings, unless that is done already.
func (p *program) ensureLogin(ctx context.Context, settings app.Settings, readOnly bool) error {
	a, err := app.Open(settings, app.Options{Origin: outbox.FromCLI})
	if err != nil {
		return err
	}
	defer a.Close()
	report, err := look(ctx, a)
	switch token := report.Token; {
	case err != nil:
		return err
	case token == nil && report.Connection == chat.Disconnected:
		return p.loginWhatsApp(ctx, settings, linkOptions{})
	case token == nil:
	case token.Where == "", token.Problem != nil && chat.CodeOf(token.Problem) == chat.AuthRequired, !readOnly && !maySend(*token):
		return p.loginBeeper(ctx, settings, readOnly)
	}
	if report.Connection == chat.Open {
		p.Notef("You are already logged in to %s.", settings.Backend)
	} else {
		p.Notef("A login to %s is saved, but could not be checked: %s", settings.Backend, report.Reason)
	}
	return settings.Config.SetBackendOnce(settings.Backend)
}

func (p *program) logoutCommand() *cobra.Command {
	return &cobra.Command{
		Use: "logout", Short: "Revoke and delete the Beeper token, or unlink WhatsApp", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			settings, err := p.settings()
			switch {
			case err != nil:
				return err
			case settings.Backend == chat.WhatsApp:
				return p.logoutWhatsApp(cmd.Context(), settings)
			}
			return p.logoutBeeper(cmd.Context(), settings)
		},
	}
}

func (p *program) logoutBeeper(ctx context.Context, settings app.Settings) error {
	session, err := settings.BeeperLogin()
	if err != nil {
		return err
	}
	defer session.Close()
	result, err := session.Logout(ctx)
	switch {
	case err != nil:
		return err
	case p.JSON:
		p.Object(struct {
			Backend string `json:"backend"`
			auth.Logout
		}{chat.Beeper, result})
		return nil
	case result.Revoked:
		p.Printf("Signed out of Beeper: the token is revoked and deleted.")
	case result.Deleted:
		p.Printf("The Beeper token is deleted.")
	default:
		p.Printf("No Beeper token is saved.")
	}
	p.warn(result.Warning)
	return nil
}
