package chattest

import (
	"bytes"
	"sync/atomic"

	"github.com/chatferry/chatferry/internal/chat"
	"github.com/chatferry/chatferry/transcode"
)

var sendPromises = []promise{
	{"text arrives once, as typed, and joins history", sendsText},
	{"one upload serves two chats", sendsAFile},
	{"content of the wrong size is not uploaded", refusesTheWrongSize},
	{"a send to no chat is surely not sent", doesNotSendToNoChat},
}

// typed holds what a markup language, a query or a format string would change.
const typed = "2*3*4 is _not_ <b>25</b> &amp; `so` [on](x) \\o/ 100%d\n# two\n- three 🎉"

func (s *scene) onlyReceived(chatID string) Received {
	s.Helper()
	s.eventually("the chat has received something", func() bool { return len(s.Received(chatID)) > 0 })
	received := s.Received(chatID)
	if len(received) != 1 {
		s.Fatalf("the chat received %d messages, want one", len(received))
	}
	return received[0]
}

func sendsText(s *scene) {
	id := s.direct()
	question := s.hear(id, "well?", nil)
	receipt := s.send(chat.Outgoing{ChatID: id, Text: typed, ReplyTo: question.ID})
	if got := s.onlyReceived(id); got != (Received{Text: typed, ReplyTo: question.ID}) {
		s.Errorf("the chat received %+v", got)
	}
	for _, messageID := range []string{receipt.MessageID, receipt.PendingID} {
		got, err := s.Backend.Message(s.ctx, id, messageID)
		s.must(err)
		if got.ID != receipt.MessageID || got.Text != typed || got.ReplyTo != question.ID || !got.Sender.IsSelf {
			s.Errorf("history has %+v under %s", got, messageID)
		}
	}
}

func (f *File) outgoing() chat.File {
	return chat.File{Form: transcode.FormFile, Name: f.Name, MIME: f.MIME, Size: int64(len(f.Data)), Content: bytes.NewReader(f.Data)}
}

func sendsAFile(s *scene) {
	want := document()
	file := want.outgoing()
	var progress atomic.Int64
	file.Progress = progress.Store
	handle, err := s.Backend.Upload(s.ctx, file)
	s.must(err)
	if progress.Load() != file.Size {
		s.Errorf("progress ended at %d of %d", progress.Load(), file.Size)
	}
	media := &chat.Media{Upload: handle, Form: file.Form, Name: file.Name, MIME: file.MIME, Size: file.Size}
	for _, id := range []string{s.direct(), s.group()} {
		s.send(chat.Outgoing{ChatID: id, Text: typed, Media: media})
		got := s.onlyReceived(id)
		if got.File == nil {
			s.Fatalf("%s received no file", id)
		}
		if got.Text != typed || got.File.Name != want.Name || got.File.MIME != want.MIME || !bytes.Equal(got.File.Data, want.Data) {
			s.Errorf("%s received %q with %q, %s, %d bytes", id, got.Text, got.File.Name, got.File.MIME, len(got.File.Data))
		}
	}
}

func refusesTheWrongSize(s *scene) {
	for _, difference := range []int64{-1, 1} {
		file := document().outgoing()
		file.Size += difference
		if _, err := s.Backend.Upload(s.ctx, file); err == nil {
			s.Errorf("a size that is off by %d was accepted", difference)
		}
	}
}

func doesNotSendToNoChat(s *scene) {
	receipt, err := s.Backend.Send(s.ctx, chat.Outgoing{ID: chat.NewSendID(), ChatID: "no such chat", Text: "hello"})
	if err == nil || receipt.Outcome != chat.NotSent {
		s.Errorf("got %+v and the error %v", receipt, err)
	}
}
