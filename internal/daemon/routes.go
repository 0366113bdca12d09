package daemon

import (
	"context"
	"sync/atomic"

	"github.com/chatferry/chatferry/internal/chat"
)

// progressSteps is how many times an upload's progress is reported, at most.
const progressSteps = 200

func (s *server) route() {
	b := s.backend
	chatMethod.serve(s, b.Chat)
	chatsMethod.serve(s, b.Chats)
	accountsMethod.serve(s, withoutArguments(b.Accounts))
	contactsMethod.serve(s, func(ctx context.Context, in contactQuery) ([]chat.Person, error) {
		return b.Contacts(ctx, in.AccountID, in.Query)
	})
	startChatMethod.serve(s, func(ctx context.Context, in newChat) (chat.Chat, error) {
		return b.StartChat(ctx, in.AccountID, in.With)
	})
	messageMethod.serve(s, func(ctx context.Context, in messageName) (chat.Message, error) {
		return b.Message(ctx, in.ChatID, in.MessageID)
	})
	messagesMethod.serve(s, b.Messages)
	searchMethod.serve(s, b.Search)
	uploadMethod.serveStream(s, s.upload)
	sendMethod.serve(s, b.Send)
	confirmMethod.serve(s, b.Confirm)
	downloadMethod.serveStream(s, s.download)
	deleteMethod.serve(s, func(ctx context.Context, in deletion) (none, error) {
		return none{}, b.Delete(ctx, in.ChatID, in.MessageID, in.ForEveryone)
	})
	markReadMethod.serve(s, b.MarkRead)
	archiveMethod.serve(s, func(ctx context.Context, in setting) (none, error) {
		return none{}, b.SetArchived(ctx, in.ChatID, in.On)
	})
	muteMethod.serve(s, func(ctx context.Context, in setting) (none, error) {
		return none{}, b.SetMuted(ctx, in.ChatID, in.On, in.Until)
	})
	leaveMethod.serve(s, func(ctx context.Context, chatID string) (none, error) { return none{}, b.Leave(ctx, chatID) })
	subscribeMethod.serveStream(s, s.subscribe)
	statusMethod.serve(s, withoutArguments(b.Status))
	linkMethod.serveStream(s, s.link)
	unlinkMethod.serve(s, func(ctx context.Context, _ none) (none, error) { return none{}, b.Unlink(ctx) })
	historyMethod.serve(s, withoutArguments(b.HistoryPercent))
	pingMethod.serve(s, func(context.Context, none) (none, error) { return none{}, s.life.Err() })
	stopMethod.serve(s, func(context.Context, none) (none, error) {
		s.stop()
		return none{}, nil
	})
}

func withoutArguments[Out any](call func(context.Context) (Out, error)) func(context.Context, none) (Out, error) {
	return func(ctx context.Context, _ none) (Out, error) { return call(ctx) }
}

func (s *server) upload(ctx context.Context, file chat.File, e *exchange[int64, chat.Upload]) (chat.Upload, error) {
	var reported atomic.Int64
	file.Content = e.content
	file.Progress = func(sent int64) {
		if step := sent * progressSteps / max(file.Size, 1); reported.Swap(step) != step {
			e.step(sent)
		}
	}
	return s.backend.Upload(ctx, file)
}

func (s *server) download(ctx context.Context, source chat.Source, e *exchange[none, int64]) (size int64, err error) {
	download, err := s.backend.Download(ctx, source)
	e.reply = download.Body
	return download.Size, err
}

func (s *server) link(ctx context.Context, options LinkOptions, e *exchange[LinkStep, none]) (none, error) {
	return s.untilStopping(ctx, func(ctx context.Context) error { return s.backend.Link(ctx, options, e.step) })
}

// subscribe acknowledges with an empty event, and always ends in an error.
func (s *server) subscribe(ctx context.Context, chatIDs []string, e *exchange[chat.Event, none]) (none, error) {
	return s.untilStopping(ctx, func(ctx context.Context) error {
		events, err := s.backend.Subscribe(ctx, chatIDs)
		if err != nil {
			return err
		}
		defer events.Close()
		for event := (chat.Event{}); err == nil; event, err = events.Next(ctx) {
			e.step(event)
		}
		return err
	})
}
