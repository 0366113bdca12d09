// Package host is the daemon's own process: it opens the WhatsApp backend with its key, and serves it.
package host

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"github.com/chatferry/chatferry/internal/chat"
	"github.com/chatferry/chatferry/internal/daemon"
	"github.com/chatferry/chatferry/internal/version"
	"github.com/chatferry/chatferry/internal/whatsapp"
)

// Options configure a daemon.
type Options struct {
	// Home is the state folder.
	Home string
	// StartedBy and Flags become part of its [daemon.Info].
	StartedBy daemon.Starter
	Flags     []string
	// ServeMCP starts serving the backend to MCP clients. Its failure ends only a daemon that was started by hand.
	ServeMCP func(ctx context.Context, backend chat.Backend) (url string, stop func(), err error)
	// Ready, when set, is told that the daemon is about to take calls.
	Ready func(daemon.Info)
}

// Dir is the folder that holds the session and the message store.
func Dir(home string) string { return filepath.Join(home, "whatsapp") }

// HasSession reports whether a state folder was linked, without asking its daemon.
func HasSession(home string) bool { return whatsapp.HasSession(Dir(home)) }

// Run is the daemon, until ctx ends or it is told to stop. It fails with [daemon.ErrRunning] if there is another.
func Run(ctx context.Context, options Options) error {
	lease, err := daemon.Claim(ctx, options.Home, options.StartedBy)
	if err != nil {
		return err
	}
	defer lease.Close()
	info := daemon.Info{PID: os.Getpid(), Version: version.String(), Since: time.Now(), StartedBy: options.StartedBy, Flags: options.Flags}
	slog.Info("the daemon is starting", "pid", info.PID, "version", info.Version, "startedBy", info.StartedBy)
	defer slog.Info("the daemon has stopped", "pid", info.PID)
	for {
		if err := serve(ctx, lease, info, options); !errors.Is(err, daemon.ErrReopening) {
			return err
		}
	}
}

// serve opens the backend once.
func serve(ctx context.Context, lease *daemon.Lease, info daemon.Info, options Options) error {
	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	go shrinkWhenIdle(ctx)
	key, keyless := sessionKey(options.Home)
	opened, err := whatsapp.Open(ctx, whatsapp.Options{Dir: Dir(options.Home), SessionKey: key, Logger: slog.Default()})
	if err != nil {
		return err
	}
	defer opened.Close()
	b := &backend{Backend: opened, home: options.Home, info: info, keyless: keyless, reopen: func() { end(daemon.ErrReopening) }}
	if keyless != nil {
		slog.Warn("there is no session key, so only stored messages can be read", "error", keyless)
		go b.awaitKey(ctx)
	}

	switch url, stop, err := options.ServeMCP(ctx, b); {
	case err == nil:
		defer stop()
		b.info.URL = url
	case info.StartedBy == daemon.ByHand:
		return err
	default:
		slog.Warn("MCP is not served over HTTP", "error", err)
		b.info.NoURL = err.Error()
	}
	if options.Ready != nil {
		options.Ready(b.info)
	}
	if err := lease.Serve(ctx, b, b.info); !errors.Is(context.Cause(ctx), daemon.ErrReopening) {
		return err
	}
	return daemon.ErrReopening
}
