package outbox_test

import (
	"fmt"
	"slices"
	"testing"

	"go.uber.org/goleak"

	"github.com/chatferry/chatferry/internal/app"
	"github.com/chatferry/chatferry/internal/apptest"
	"github.com/chatferry/chatferry/internal/beeper/beepertest"
	"github.com/chatferry/chatferry/internal/chat"
	"github.com/chatferry/chatferry/internal/outbox"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	alice  = beepertest.WhatsAppChat
	bob    = beepertest.SignalChat
	family = beepertest.FamilyGroup
)

// scene is one process in a world.
type scene struct {
	*apptest.World
	*outbox.Outbox
	t *testing.T
}

func newScene(t *testing.T) scene {
	t.Helper()
	return scene{World: apptest.New(t), t: t}.another(app.Options{})
}

// another is one more process on the same computer: an MCP server, unless options say otherwise.
func (s scene) another(options app.Options) scene {
	if options.Origin == "" {
		options.Origin = outbox.FromMCP
	}
	s.Outbox = s.Open(options).Outbox
	return s
}

func (s scene) start(draft *outbox.Job, err error) (id string, duplicate bool) {
	s.t.Helper()
	if err == nil {
		id, duplicate, err = s.Start(s.t.Context(), draft)
	}
	if err != nil {
		s.t.Fatal(err)
	}
	return id, duplicate
}

func (s scene) startSend(request outbox.SendRequest) (id string, duplicate bool) {
	s.t.Helper()
	return s.start(s.DraftSend(s.t.Context(), request))
}

func (s scene) finish(id string, duplicate bool) *outbox.Job {
	s.t.Helper()
	job, err := s.Wait(s.t.Context(), id, nil)
	if err != nil {
		s.t.Fatal(err)
	}
	job.Duplicate = duplicate
	return job
}

func (s scene) send(request outbox.SendRequest) *outbox.Job {
	s.t.Helper()
	return s.finish(s.startSend(request))
}

func (s scene) download(request outbox.DownloadRequest) *outbox.Job {
	s.t.Helper()
	return s.finish(s.start(s.DraftDownload(s.t.Context(), request)))
}

func only(job *outbox.Job) outbox.ItemReport { return job.Report(job.Items[0]) }

// failureOf is empty for an item that has not failed.
func failureOf(result outbox.Result) string {
	if result.Failure == nil {
		return ""
	}
	return chat.Describe(result.Failure)
}

// notes writes text files named 1.txt, 2.txt and so on.
func (s scene) notes(count int) (paths []string) {
	for i := 1; i <= count; i++ {
		paths = append(paths, s.Write(fmt.Sprintf("notes/%d.txt", i), fmt.Append(nil, "note ", i)))
	}
	return paths
}

// wantReceived checks what a chat got, each message as "FILE" or "FILE:TEXT".
func (s scene) wantReceived(chatID string, want ...string) {
	s.t.Helper()
	var got []string
	for _, message := range s.Beeper.Received(chatID) {
		if message.Text != "" {
			message.FileName += ":" + message.Text
		}
		got = append(got, message.FileName)
	}
	if !slices.Equal(got, want) {
		s.t.Errorf("%s got %q, want %q", chatID, got, want)
	}
}

// hold stalls a route after some requests, until the returned function is called.
func (s scene) hold(route beepertest.Route, after int) (reached, release func()) {
	gate, before := make(chan struct{}), s.Beeper.Requests(route)
	s.Beeper.Inject(beepertest.Fault{Route: route, Skip: after, Hold: gate})
	return func() {
		apptest.Eventually(s.t, "the request is made", func() bool { return s.Beeper.Requests(route) > before+after })
	}, func() { close(gate) }
}
