// Package app puts one process's parts together: settings, backend, guard, pipeline and jobs.
package app

import (
	"cmp"
	"context"
	"errors"

	"github.com/chatferry/chatferry/internal/chat"
	"github.com/chatferry/chatferry/internal/config"
	"github.com/chatferry/chatferry/internal/daemon"
	"github.com/chatferry/chatferry/internal/outbox"
	"github.com/chatferry/chatferry/internal/pipeline"
	"github.com/chatferry/chatferry/internal/policy"
	"github.com/chatferry/chatferry/internal/triage"
)

// Settings is the environment, the config file and the backend that they choose.
type Settings struct {
	Env     config.Env
	Config  *config.File
	Backend string
}

// Load reads the settings. An empty backend or configPath means the default. A broken config is an error.
func Load(backend, configPath string) (Settings, error) {
	env, err := config.FromEnv()
	if err != nil {
		return Settings{}, err
	}
	file, err := config.Locate(env, configPath)
	if err != nil {
		return Settings{}, err
	}
	values, err := file.Load()
	if err != nil {
		return Settings{}, err
	}
	return Settings{Env: env, Config: file, Backend: cmp.Or(backend, values.Backend, chat.Beeper)}, nil
}

// Options says how an App will be used.
type Options struct {
	Origin   outbox.Origin
	ReadOnly bool
	// Use, when set, is a backend in this process, in place of the one that the settings name. The App closes it.
	Use chat.Backend
	// Timing replaces the jobs' delays.
	Timing *outbox.Timing
}

// App is a process's parts. Opening it does no network work.
type App struct {
	Settings
	// Unguarded is the backend with no rights checked. It is for a person choosing among their own chats.
	Unguarded chat.Backend
	Chats     *policy.Guard
	Files     *policy.Files
	Pipeline  *pipeline.Pipeline
	Outbox    *outbox.Outbox
	Triage    *triage.Service
	// Warning, when set, gives a line about the login that the user should see, or nothing.
	Warning func() string

	// closers run when the App is closed.
	closers []func() error
}

// Open puts the parts together.
func Open(settings Settings, options Options) (*App, error) {
	a := &App{Settings: settings, Unguarded: options.Use}
	switch {
	case options.Use != nil:
	case settings.Backend == chat.WhatsApp:
		a.Unguarded = daemon.NewClient(daemon.Options{Home: settings.Env.Home})
	default:
		if err := a.connectBeeper(options); err != nil {
			return nil, err
		}
	}
	home := settings.Env.Home
	a.Chats = policy.NewGuard(a.Unguarded, policy.Options{Config: settings.Config, Home: home, ReadOnly: options.ReadOnly})
	a.Files = policy.NewFiles(settings.Env, settings.Config)
	a.Pipeline = pipeline.New(home)
	a.Triage = triage.New(triage.Options{
		Home: home, StyleFile: settings.Env.StyleFile(), Chats: a.Chats,
		Authored: func(ctx context.Context, message chat.Message) (bool, error) { return a.Outbox.Authored(ctx, message) },
	})
	a.Outbox = outbox.New(outbox.Options{
		Home: home, Origin: options.Origin, Config: settings.Config, Timing: options.Timing,
		Chats: a.Chats, Files: a.Files, Pipeline: a.Pipeline, Leave: a.Triage.LeaveInactive,
	})
	return a, nil
}

// Close interrupts running jobs, then closes everything that they use.
func (a *App) Close() error {
	err := errors.Join(a.Outbox.Close(), a.Triage.Close(), a.Pipeline.Close(), a.Chats.Close())
	for _, closer := range a.closers {
		err = errors.Join(err, closer())
	}
	return err
}
