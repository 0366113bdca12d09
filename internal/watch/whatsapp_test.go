package watch_test

import (
	"testing"
	"time"

	"github.com/chatferry/chatferry/internal/app"
	"github.com/chatferry/chatferry/internal/apptest"
	"github.com/chatferry/chatferry/internal/chat"
	"github.com/chatferry/chatferry/internal/watch"
	"github.com/chatferry/chatferry/internal/whatsapp/watest"
)

func TestWhatsAppIsWatchedLikeBeeper(t *testing.T) {
	server, backend := watest.Linked(t)
	home := apptest.New(t)
	home.Configure(apptest.NoPacing + `, "allowed": [{"id": "+14155550101"}]`)
	w := world{home, t, home.Open(app.Options{Use: backend}).Chats}
	friend, stranger := server.AddContact("Alice", "14155550101"), server.AddPerson("Mallory", "14155550199")
	server.Deliver(watest.Incoming{From: friend, Text: "old"})

	r := w.watch(watch.Options{Timing: polling})
	server.Deliver(watest.Incoming{From: stranger, Text: "closed"})
	server.Deliver(watest.Incoming{From: friend, Text: "live"})
	if got := r.expect("live")[0]; got.Chat != "Alice" || got.ChatID != friend.ID() {
		t.Errorf("got %+v", got)
	}

	id := server.DeliverGarbled(watest.Incoming{From: friend, Text: "unreadable"})
	r.looks(3)
	server.Deliver(watest.Incoming{From: friend, ID: id, Text: "sent again"})
	r.expect("sent again")

	server.Drop()
	server.Post(watest.Incoming{From: friend, Text: "while away"})
	r.expect("while away")

	watest.UntilState(t, backend, chat.Open)
	_, err := w.guard.Send(t.Context(), chat.Outgoing{ID: chat.NewSendID(), ChatID: friend.ID(), Text: "question"})
	w.must(err)
	server.Deliver(watest.Incoming{From: friend, Text: "answer", Time: time.Now()})
	r.expect("answer")
	reply := w.watcher(watch.Options{Chats: []string{"+1 415 555 0101"}})
	w.must(reply.StartAfterOwn(t.Context()))
	record(t, reply).expect("answer")

	server.RemoveDevice()
	r.until("it ends", func() bool { return false })
	if chat.CodeOf(r.ended) != chat.LoggedOut {
		t.Errorf("it ended with %v", r.ended)
	}
}
