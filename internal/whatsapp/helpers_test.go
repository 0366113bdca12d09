package whatsapp_test

import (
	"bytes"
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"go.mau.fi/whatsmeow/proto/waCommon"
	"go.mau.fi/whatsmeow/proto/waE2E"

	"github.com/chatferry/chatferry/internal/chat"
	"github.com/chatferry/chatferry/internal/whatsapp"
	"github.com/chatferry/chatferry/internal/whatsapp/watest"
)

// rig is a linked backend, its server, and one contact.
type rig struct {
	*whatsapp.Backend
	t       *testing.T
	ctx     context.Context
	server  *watest.Server
	options whatsapp.Options
	alice   *watest.Person
}

func unlinked(t *testing.T, adjust ...func(*whatsapp.Options)) *rig {
	t.Helper()
	r := &rig{t: t, ctx: t.Context(), server: watest.New(t)}
	r.options = watest.Options(t.TempDir(), r.server.Addr())
	for _, change := range adjust {
		change(&r.options)
	}
	r.Backend = r.server.Open(r.options)
	return r
}

func linked(t *testing.T, adjust ...func(*whatsapp.Options)) *rig {
	t.Helper()
	r := unlinked(t, adjust...)
	r.server.Link(r.Backend)
	r.alice = r.server.AddContact("Alice", "14155550101")
	return r
}

func (r *rig) restart() {
	r.t.Helper()
	check(r.t, r.Close())
	r.Backend = r.server.Open(r.options)
}

// impatient restarts with a short Patience, once the connection has been made at leisure.
func (r *rig) impatient() {
	r.t.Helper()
	r.options.Patience = 400 * time.Millisecond
	r.restart()
	r.await(chat.Open)
}

func (r *rig) await(state chat.Connection) chat.Status {
	r.t.Helper()
	return watest.UntilState(r.t, r.Backend, state)
}

func (r *rig) chat(id string) chat.Chat {
	r.t.Helper()
	found, err := r.Chat(r.ctx, id)
	check(r.t, err)
	return found
}

func (r *rig) message(chatID, id string) chat.Message {
	r.t.Helper()
	found, err := r.Message(r.ctx, chatID, id)
	check(r.t, err)
	return found
}

// history returns a chat's texts, oldest first.
func (r *rig) history(chatID string) []string {
	r.t.Helper()
	page, err := r.Messages(r.ctx, chat.HistoryQuery{ChatID: chatID})
	check(r.t, err)
	return texts(page)
}

func (r *rig) find(words string) []string {
	r.t.Helper()
	page, err := r.Search(r.ctx, chat.SearchQuery{Words: words})
	check(r.t, err)
	return texts(page)
}

func texts(page chat.Page[chat.Message]) (all []string) {
	for _, message := range slices.Backward(page.Items) {
		all = append(all, message.Text)
	}
	return all
}

func (r *rig) hear(text string) string {
	r.t.Helper()
	return r.server.Deliver(watest.Incoming{From: r.alice, Text: text})
}

func (r *rig) send(out chat.Outgoing) chat.Receipt {
	r.t.Helper()
	out.ID = chat.NewSendID()
	receipt, err := r.Send(r.ctx, out)
	check(r.t, err)
	return receipt
}

func (r *rig) lastSent() watest.Sent {
	sent := r.server.Sent()
	return sent[len(sent)-1]
}

func (r *rig) fact(name string) string {
	r.t.Helper()
	status, err := r.Status(r.ctx)
	check(r.t, err)
	for _, fact := range status.Facts {
		if fact.Name == name {
			return fact.Value
		}
	}
	return ""
}

// onDisk reports whether any file in the backend's folder holds these bytes. The backend must be closed.
func (r *rig) onDisk(content []byte) (found bool) {
	r.t.Helper()
	check(r.t, filepath.WalkDir(r.options.Dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := os.ReadFile(path)
		found = found || bytes.Contains(data, content)
		return err
	}))
	return found
}

func revoke(id string) *waE2E.Message {
	return &waE2E.Message{ProtocolMessage: &waE2E.ProtocolMessage{Type: waE2E.ProtocolMessage_REVOKE.Enum(), Key: &waCommon.MessageKey{ID: &id}}}
}

func edit(id, text string) *waE2E.Message {
	return &waE2E.Message{EditedMessage: &waE2E.FutureProofMessage{Message: &waE2E.Message{ProtocolMessage: &waE2E.ProtocolMessage{
		Type: waE2E.ProtocolMessage_MESSAGE_EDIT.Enum(), Key: &waCommon.MessageKey{ID: &id}, EditedMessage: &waE2E.Message{Conversation: &text},
	}}}}
}

func check(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

func same[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func fails(t *testing.T, err error, want chat.Code) {
	t.Helper()
	if err == nil || chat.CodeOf(err) != want {
		t.Errorf("got %v, want %s", err, want)
	}
}
