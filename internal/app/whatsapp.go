package app

import "github.com/chatferry/chatferry/internal/daemon"

func (a *App) connectWhatsApp(Options) error { //nolint:unparam // one signature for both backends
	a.Unguarded = daemon.NewClient(daemon.Options{Home: a.Env.Home})
	return nil
}
