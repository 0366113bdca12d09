package policy

import (
	"context"
	"errors"
	"time"

	"github.com/chatferry/chatferry/internal/chat"
)

// StartChat sends nothing, so it needs no right, and it gives only the chat's IDs.
func (g *Guard) StartChat(ctx context.Context, accountID string, with chat.Person) (chat.Chat, error) {
	if g.readOnly {
		return chat.Chat{}, errReadOnly
	}
	started, err := g.backend.StartChat(ctx, accountID, with)
	g.Audit(ctx, "start", started.ID, err)
	return chat.Chat{ID: started.ID, Aliases: started.Aliases, Network: started.Network}, err
}

// Upload implements chat.Sender. An upload reaches no chat until it is sent.
func (g *Guard) Upload(ctx context.Context, file chat.File) (chat.Upload, error) {
	if g.readOnly {
		return "", errReadOnly
	}
	return g.backend.Upload(ctx, file)
}

// Send sends at once or fails as RateLimited. To wait instead, take a Turn.
func (g *Guard) Send(ctx context.Context, message chat.Outgoing) (chat.Receipt, error) {
	turn, err := g.Turn(ctx, message.ChatID, Now)
	if err != nil {
		return chat.Receipt{Outcome: chat.NotSent}, err
	}
	return turn(ctx, message)
}

// Patience says how a send meets the pacing limits.
type Patience int

// The kinds of patience.
const (
	Now        Patience = iota // fail as RateLimited
	Soon                       // wait, ahead of batches
	Eventually                 // wait, behind everyone else
)

// Turn makes the one send that it was granted for.
type Turn func(ctx context.Context, message chat.Outgoing) (chat.Receipt, error)

// Turn checks the right to send and takes a slot in the pacing. It is apart from the send itself
// so that a job can record "about to send" after the wait, not before it.
func (g *Guard) Turn(ctx context.Context, chatID string, patience Patience) (Turn, error) {
	for {
		target, err := g.Require(ctx, chatID, Send)
		if err != nil {
			return nil, err
		}
		settings, err := g.config.Load()
		if err != nil {
			return nil, err
		}
		gap := time.Duration(settings.PerChatSendGapMs) * time.Millisecond
		wait, err := g.ledger.take(ctx, slot{"send", target.ID, settings.SendsPerMinute, gap, patience == Eventually}, time.Now())
		switch {
		case err != nil:
			return nil, err
		case wait == 0:
			return g.turnIn(target.ID), nil
		case patience == Now:
			return nil, g.tooFast(ctx, "send", target.ID, wait)
		}
		// Waking every second notices a withdrawn right or a raised limit.
		if err := chat.Sleep(ctx, min(wait, time.Second)); err != nil {
			return nil, err
		}
	}
}

func (g *Guard) turnIn(chatID string) Turn {
	return func(ctx context.Context, message chat.Outgoing) (chat.Receipt, error) {
		message.ChatID = chatID
		receipt, err := g.backend.Send(ctx, message)
		if receipt.Outcome == chat.Unknown {
			g.ledger.record(ctx, "send", chatID, "unknown")
		} else {
			g.Audit(ctx, "send", chatID, err)
		}
		return receipt, err
	}
}

func (g *Guard) tooFast(ctx context.Context, action, chatID string, wait time.Duration) error {
	g.ledger.record(ctx, action, chatID, string(chat.RateLimited))
	seconds := (wait + time.Second - 1).Truncate(time.Second)
	return &chat.Error{Code: chat.RateLimited, RetryAfter: wait, Err: errors.New("nothing was done, to keep the account from being flagged for speed; try again in " + seconds.String())}
}

// Confirm implements chat.Sender. It tells only the fate of the caller's own send.
func (g *Guard) Confirm(ctx context.Context, receipt chat.Receipt) (chat.Receipt, error) {
	return g.backend.Confirm(ctx, receipt)
}

// Delete implements chat.Organizer.
func (g *Guard) Delete(ctx context.Context, chatID, messageID string, forEveryone bool) error {
	members, err := g.Members(ctx, chatID, Delete)
	for _, member := range members {
		err = g.destroy(ctx, "delete", member.ID, func() error { return g.backend.Delete(ctx, member.ID, messageID, forEveryone) })
		if err == nil || chat.CodeOf(err) != chat.NotFound {
			break
		}
	}
	return err
}

// Leave implements chat.Organizer.
func (g *Guard) Leave(ctx context.Context, chatID string) error {
	group, err := g.Require(ctx, chatID, Leave)
	if err != nil {
		return err
	}
	return g.destroy(ctx, "leave", group.ID, func() error { return g.backend.Leave(ctx, group.ID) })
}

func (g *Guard) destroy(ctx context.Context, action, chatID string, do func() error) error {
	settings, err := g.config.Load()
	if err != nil {
		return err
	}
	wait, err := g.ledger.take(ctx, slot{kind: "destructive", chatID: chatID, perMinute: settings.DestructivePerMinute}, time.Now())
	if err != nil {
		return err
	}
	if wait > 0 {
		return g.tooFast(ctx, action, chatID, wait)
	}
	err = do()
	g.Audit(ctx, action, chatID, err)
	return err
}

// MarkRead implements chat.Organizer.
func (g *Guard) MarkRead(ctx context.Context, chatID string) (marked bool, err error) {
	err = g.tidy(ctx, "mark_read", chatID, func(id string) error {
		done, err := g.backend.MarkRead(ctx, id)
		marked = marked || done
		return err
	})
	return marked, err
}

// SetArchived implements chat.Organizer.
func (g *Guard) SetArchived(ctx context.Context, chatID string, archived bool) error {
	return g.tidy(ctx, "archive", chatID, func(id string) error { return g.backend.SetArchived(ctx, id, archived) })
}

// SetMuted implements chat.Organizer.
func (g *Guard) SetMuted(ctx context.Context, chatID string, muted bool, until time.Time) error {
	return g.tidy(ctx, "mute", chatID, func(id string) error { return g.backend.SetMuted(ctx, id, muted, until) })
}

// tidy makes a change to the user's own inbox, which needs the right to read the chat.
func (g *Guard) tidy(ctx context.Context, action, chatID string, do func(id string) error) error {
	if g.readOnly {
		return errReadOnly
	}
	members, err := g.Members(ctx, chatID, Read)
	for _, member := range members {
		err = do(member.ID)
		g.Audit(ctx, action, member.ID, err)
		if err != nil {
			break
		}
	}
	return err
}

// Audit records an action, its chat and its outcome: never text or names.
func (g *Guard) Audit(ctx context.Context, action, chatID string, failure error) {
	outcome := "ok"
	if failure != nil {
		outcome = string(chat.CodeOf(failure))
	}
	g.ledger.record(ctx, action, chatID, outcome)
}
