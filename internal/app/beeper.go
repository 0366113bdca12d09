package app

import (
	"log/slog"
	"net/http"

	"github.com/chatferry/chatferry/internal/beeper"
	"github.com/chatferry/chatferry/internal/beeper/auth"
	"github.com/chatferry/chatferry/internal/child"
	"github.com/chatferry/chatferry/internal/outbox"
)

// BeeperLogin returns the sign-in as commands use it: it asks for an approval only when told to log in.
func (s Settings) BeeperLogin() (*auth.Session, error) { return auth.New(s.loginOptions()) }

func (s Settings) loginOptions() auth.Options {
	return auth.Options{URL: s.Env.BeeperURL, Token: s.Env.BeeperToken, TokenFile: s.Env.TokenFile, Home: s.Env.Home}
}

func (a *App) connectBeeper(options Options) error {
	login := a.loginOptions()
	if options.Origin == outbox.FromMCP {
		login.ReadOnly, login.Ask = options.ReadOnly, openApproval
	}
	session, client, err := a.signedIn(login)
	a.Unguarded, a.Warning = client, session.Warning
	return err
}

func (a *App) signedIn(login auth.Options) (*auth.Session, *beeper.Client, error) {
	session, err := auth.New(login)
	if err != nil {
		return nil, nil, err
	}
	a.closers = append(a.closers, session.Close)
	client, err := beeper.New(session.ClientOptions())
	return session, client, err
}

func openApproval(address string) {
	if err := child.Browse(address); err != nil {
		slog.Warn("no browser could be started; open the address to approve chatferry in Beeper", "address", address)
	}
}

// BeeperMCP returns the address of Beeper's own MCP server, and two clients that sign in to it: one for calls,
// and a quiet one that never opens an approval. On another backend the address is empty.
func (a *App) BeeperMCP() (endpoint string, calls, quiet *http.Client) {
	backend, isBeeper := a.Unguarded.(*beeper.Client)
	if !isBeeper {
		return "", nil, nil
	}
	_, second, _ := a.signedIn(a.loginOptions()) // the same settings have just made the backend
	a.closers = append(a.closers, second.Close)
	endpoint, calls = backend.MCP()
	_, quiet = second.MCP()
	return endpoint, calls, quiet
}
