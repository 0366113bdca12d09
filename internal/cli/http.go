package cli

import (
	"context"
	"io"
	"log/slog"
	"net"

	"github.com/chatferry/chatferry/internal/app"
	"github.com/chatferry/chatferry/internal/chat"
	"github.com/chatferry/chatferry/internal/daemon"
	"github.com/chatferry/chatferry/internal/daemon/host"
	"github.com/chatferry/chatferry/internal/outbox"
	"github.com/chatferry/chatferry/mcp"
)

// serveHTTP serves MCP on the config's port. With WhatsApp, this process is the daemon.
func (p *program) serveHTTP(ctx context.Context, settings app.Settings, o serveOptions) error {
	if settings.Backend == chat.WhatsApp {
		return p.runDaemon(ctx, settings.Env.Home, daemon.ByHand, o, p.Err)
	}
	url, stop, err := p.startHTTP(ctx, settings, o, nil)
	if err != nil {
		return err
	}
	defer stop()
	p.announce(url)
	<-ctx.Done()
	return nil
}

func (p *program) announce(url string) {
	p.Notef("chatferry serves MCP at %s. 'chatferry token' prints what a client needs.", url)
}

// startHTTP serves MCP in the background. Its backend is own, or else the one that the settings name.
func (p *program) startHTTP(ctx context.Context, settings app.Settings, o serveOptions, own chat.Backend) (url string, stop func(), err error) {
	values, err := settings.Config.Load()
	if err != nil {
		return "", nil, err
	}
	token, err := host.Token(settings.Env.Home, false)
	if err != nil {
		return "", nil, err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", mcp.HTTPAddress(values.Port))
	if err != nil {
		return "", nil, chat.Errorf(chat.Unavailable, `%w; stop what uses the port, or set another "port" in %s`, err, settings.Config.Path())
	}
	a, err := app.Open(settings, app.Options{Origin: outbox.FromMCP, ReadOnly: o.readOnly, Use: own})
	if err != nil {
		_ = listener.Close()
		return "", nil, err
	}
	server := p.newServer(a, o)
	handler := server.HTTPHandler(values.Port, token)
	serving, end := context.WithCancel(ctx)
	served := make(chan struct{})
	go func() {
		defer close(served)
		if err := daemon.ServeHTTP(serving, listener, handler); err != nil {
			slog.Error("MCP is no longer served over HTTP", "error", err)
		}
	}()
	return mcp.HTTPURL(values.Port), func() {
		end()
		server.Close()
		<-served
		_ = a.Close()
	}, nil
}

// runDaemon makes this process the WhatsApp daemon. It logs to its file, and to echo.
func (p *program) runDaemon(ctx context.Context, home string, as daemon.Starter, o serveOptions, echo io.Writer) error {
	log, err := daemon.OpenLog(home)
	if err != nil {
		return err
	}
	defer log.Close()
	slog.SetDefault(slog.New(slog.NewTextHandler(io.MultiWriter(log, echo), nil)))
	flags, err := p.daemonFlags(o)
	if err != nil {
		return err
	}
	return host.Run(ctx, host.Options{
		Home: home, StartedBy: as, Flags: flags,
		// The settings are read only here, so that a broken config does not fail clients that have their own.
		ServeMCP: func(ctx context.Context, own chat.Backend) (string, func(), error) {
			settings, err := app.Load(chat.WhatsApp, p.configPath)
			if err == nil {
				err = daemon.RememberFlags(home, flags)
			}
			if err != nil {
				return "", nil, err
			}
			return p.startHTTP(ctx, settings, o, own)
		},
		Ready: func(info daemon.Info) {
			if info.URL != "" {
				p.announce(info.URL)
			}
		},
	})
}
