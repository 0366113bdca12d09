package daemon_test

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/iotest"
	"time"

	"github.com/gofrs/flock"

	"github.com/chatferry/chatferry/internal/chat"
	"github.com/chatferry/chatferry/internal/daemon"
)

// scripted is a backend whose sends do what a test says, and whose downloads break halfway.
type scripted struct {
	chat.Backend
	send func() (chat.Receipt, error)
}

func (scripted) Status(context.Context) (chat.Status, error) { return chat.Status{}, nil }

func (s scripted) Send(context.Context, chat.Outgoing) (chat.Receipt, error) { return s.send() }

func (scripted) Upload(context.Context, chat.File) (chat.Upload, error) {
	return "", chat.Errorf(chat.LoggedOut, "not linked")
}

func (scripted) Download(context.Context, chat.Source) (chat.Download, error) {
	return chat.Download{Size: -1, Body: io.NopCloser(io.MultiReader(strings.NewReader("half"), iotest.ErrReader(os.ErrClosed)))}, nil
}

func (s *site) use(c *daemon.Client) {
	_, err := c.Status(s.tb.Context())
	must(s.tb, err)
}

func TestFailuresSurviveTheTrip(t *testing.T) {
	c := newSite(t, scripted{send: func() (chat.Receipt, error) {
		return chat.Receipt{Outcome: chat.NotSent}, &chat.Error{Code: chat.RateLimited, Err: chat.ErrUploadExpired, RetryAfter: time.Minute}
	}}).client("1.0.0")
	receipt, err := c.Send(t.Context(), chat.Outgoing{})
	coded, _ := errors.AsType[*chat.Error](err)
	if receipt.Outcome != chat.NotSent || chat.CodeOf(err) != chat.RateLimited || coded.RetryAfter != time.Minute || !errors.Is(err, chat.ErrUploadExpired) {
		t.Errorf("got %+v and %#v", receipt, coded)
	}
	if _, err := c.Upload(t.Context(), chat.File{Size: 32 << 20, Content: bytes.NewReader(make([]byte, 32<<20))}); chat.CodeOf(err) != chat.LoggedOut {
		t.Errorf("an upload that was refused unread gave %v", err)
	}
	download, err := c.Download(t.Context(), chat.Source{})
	must(t, err)
	defer download.Body.Close()
	if _, err := io.ReadAll(download.Body); chat.CodeOf(err) != chat.Unavailable {
		t.Errorf("half a download ended with %v", err)
	}
}

func TestASendWhoseAnswerIsLostIsUnknownAndNotRepeated(t *testing.T) {
	var sends atomic.Int32
	s := newSite(t, scripted{send: func() (chat.Receipt, error) {
		sends.Add(1)
		panic(http.ErrAbortHandler)
	}})
	c := s.client("1.0.0")
	s.use(c)
	must(t, daemon.Stop(t.Context(), s.home)) // the send first meets a daemon that has gone
	receipt, err := c.Send(t.Context(), chat.Outgoing{ID: "ID", ChatID: "chat"})
	if err == nil || receipt.Outcome != chat.Unknown || receipt.PendingID != "ID" || sends.Load() != 1 {
		t.Errorf("got %+v and %v after %d sends", receipt, err, sends.Load())
	}
}

func (scripted) Chat(_ context.Context, id string) (chat.Chat, error) { return chat.Chat{ID: id}, nil }

func TestAReadOutlivesTheDaemonThatItLastUsed(t *testing.T) {
	s := newSite(t, scripted{})
	c := s.client("1.0.0")
	s.use(c)
	must(t, daemon.Stop(t.Context(), s.home))
	if found, err := c.Chat(t.Context(), "chat"); err != nil || found.ID != "chat" {
		t.Errorf("got %+v and %v", found, err)
	}
}

func TestASendThatFindsNoDaemonIsSurelyNotSent(t *testing.T) {
	c := daemon.NewClient(daemon.Options{Home: t.TempDir(), Launch: func(string, daemon.Starter, []string) (<-chan error, error) { return nil, os.ErrNotExist }})
	if receipt, err := c.Send(t.Context(), chat.Outgoing{}); receipt.Outcome != chat.NotSent || chat.CodeOf(err) != chat.Unavailable {
		t.Errorf("got %+v and %v", receipt, err)
	}
}

func TestRacingStartersShareOneDaemonWhichOnlyANewerClientReplaces(t *testing.T) {
	s := newSite(t, scripted{})
	var starters sync.WaitGroup
	for range 6 {
		c := s.client("1.9.0")
		starters.Go(func() {
			if _, err := c.Status(t.Context()); err != nil {
				t.Error(err)
			}
		})
	}
	starters.Wait()
	s.use(s.client("1.2.0"))
	if s.served.Load() != 1 {
		t.Errorf("%d daemons served", s.served.Load())
	}
	s.use(s.client("1.10.0"))
	if info, _ := daemon.Running(s.home); info.Version != "1.10.0" {
		t.Errorf("the daemon is %v", info)
	}
}

func TestNeitherEndTalksToAStranger(t *testing.T) {
	s := newSite(t, scripted{})
	s.use(s.client("1.0.0"))
	path := filepath.Join(s.home, "daemon", "running.json")
	record, err := os.ReadFile(path)
	must(t, err)
	var published struct{ Address string }
	must(t, json.Unmarshal(record, &published))

	stranger := httptest.NewTLSServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a stranger got a call") }))
	defer stranger.Close()
	for _, certificates := range [][]tls.Certificate{nil, stranger.TLS.Certificates} {
		request, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, "https://"+published.Address+"/status", strings.NewReader("{}\n"))
		if response, err := (&http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true, Certificates: certificates}}).RoundTrip(request); err == nil {
			_ = response.Body.Close()
			t.Error("the daemon answered a stranger")
		}
	}

	// The lock is held, so that the record is believed, and the stranger has the port that it names.
	must(t, daemon.Stop(t.Context(), s.home))
	lock := flock.New(filepath.Join(s.home, "daemon", "lock"))
	must(t, lock.Lock())
	must(t, os.WriteFile(path, bytes.ReplaceAll(record, []byte(published.Address), []byte(stranger.Listener.Addr().String())), 0o600))
	s.use(daemon.NewClient(daemon.Options{Home: s.home, Launch: func(string, daemon.Starter, []string) (<-chan error, error) {
		return s.launch("1.0.0", daemon.OnDemand, nil), lock.Close()
	}}))
}

func TestTheLogStaysSmall(t *testing.T) {
	home := t.TempDir()
	log, err := daemon.OpenLog(home)
	must(t, err)
	defer log.Close()
	for range 50 {
		_, err = log.Write(make([]byte, 100_000))
		must(t, err)
	}
	for _, suffix := range []string{"", ".1"} {
		if info, err := os.Stat(daemon.LogPath(home) + suffix); err != nil || info.Size() > 1_200_000 {
			t.Errorf("log%s: %v, %v", suffix, info, err)
		}
	}
}
