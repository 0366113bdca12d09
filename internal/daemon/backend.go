package daemon

import (
	"context"
	"errors"
	"time"

	"github.com/chatferry/chatferry/internal/chat"
)

// Traits implements [chat.Backend], without the daemon.
func (c *Client) Traits() chat.Traits { return chat.Traits{Name: chat.WhatsApp, WantsPreviews: true} }

// Status implements [chat.Backend].
func (c *Client) Status(ctx context.Context) (chat.Status, error) {
	return statusMethod.call(ctx, c, none{})
}

// Chat implements [chat.Directory].
func (c *Client) Chat(ctx context.Context, id string) (chat.Chat, error) {
	return chatMethod.call(ctx, c, id)
}

// Chats implements [chat.Directory].
func (c *Client) Chats(ctx context.Context, query chat.ListQuery) (chat.Page[chat.Chat], error) {
	return chatsMethod.call(ctx, c, query)
}

// Accounts implements [chat.Directory].
func (c *Client) Accounts(ctx context.Context) ([]chat.Account, error) {
	return accountsMethod.call(ctx, c, none{})
}

// Contacts implements [chat.Directory].
func (c *Client) Contacts(ctx context.Context, accountID, query string) ([]chat.Person, error) {
	return contactsMethod.call(ctx, c, contactQuery{accountID, query})
}

// StartChat implements [chat.Directory].
func (c *Client) StartChat(ctx context.Context, accountID string, with chat.Person) (chat.Chat, error) {
	return startChatMethod.call(ctx, c, newChat{accountID, with})
}

// Message implements [chat.History].
func (c *Client) Message(ctx context.Context, chatID, messageID string) (chat.Message, error) {
	return messageMethod.call(ctx, c, messageName{chatID, messageID})
}

// Messages implements [chat.History].
func (c *Client) Messages(ctx context.Context, query chat.HistoryQuery) (chat.Page[chat.Message], error) {
	return messagesMethod.call(ctx, c, query)
}

// Search implements [chat.History].
func (c *Client) Search(ctx context.Context, query chat.SearchQuery) (chat.Page[chat.Message], error) {
	return searchMethod.call(ctx, c, query)
}

// Upload implements [chat.Sender]. Its progress is that of the daemon's own upload.
func (c *Client) Upload(ctx context.Context, file chat.File) (chat.Upload, error) {
	return uploadMethod.stream(ctx, c, file, file.Content, file.Progress)
}

// Send implements [chat.Sender]. When the daemon's answer is lost, the receipt still lets Confirm find out.
func (c *Client) Send(ctx context.Context, message chat.Outgoing) (chat.Receipt, error) {
	if message.ID == "" {
		message.ID = chat.NewSendID()
	}
	receipt, err := sendMethod.call(ctx, c, message)
	if _, answered := errors.AsType[*failure](err); answered || err == nil {
		return receipt, err
	}
	receipt = chat.Receipt{Outcome: chat.NotSent, ChatID: message.ChatID, PendingID: message.ID}
	if _, unheard := errors.AsType[unheardError](err); !unheard {
		receipt.Outcome, receipt.Reason = chat.Unknown, "the daemon's answer was lost; look at the chat on the phone before sending it again"
	}
	return receipt, err
}

// Confirm implements [chat.Sender].
func (c *Client) Confirm(ctx context.Context, receipt chat.Receipt) (chat.Receipt, error) {
	now, err := confirmMethod.call(ctx, c, receipt)
	if err != nil {
		return receipt, err
	}
	return now, nil
}

// Download implements [chat.Downloader].
func (c *Client) Download(ctx context.Context, source chat.Source) (chat.Download, error) {
	a, err := downloadMethod.open(ctx, c, source, nil)
	if err != nil {
		return chat.Download{}, err
	}
	f, err := a.next()
	if err != nil {
		_ = a.Close()
		return chat.Download{}, err
	}
	return chat.Download{Body: a, Size: f.Result}, nil
}

// Delete implements [chat.Organizer].
func (c *Client) Delete(ctx context.Context, chatID, messageID string, forEveryone bool) error {
	return deleteMethod.do(ctx, c, deletion{chatID, messageID, forEveryone})
}

// MarkRead implements [chat.Organizer].
func (c *Client) MarkRead(ctx context.Context, chatID string) (bool, error) {
	return markReadMethod.call(ctx, c, chatID)
}

// SetArchived implements [chat.Organizer].
func (c *Client) SetArchived(ctx context.Context, chatID string, archived bool) error {
	return archiveMethod.do(ctx, c, setting{ChatID: chatID, On: archived})
}

// SetMuted implements [chat.Organizer].
func (c *Client) SetMuted(ctx context.Context, chatID string, muted bool, until time.Time) error {
	return muteMethod.do(ctx, c, setting{chatID, muted, until})
}

// Leave implements [chat.Organizer].
func (c *Client) Leave(ctx context.Context, chatID string) error {
	return leaveMethod.do(ctx, c, chatID)
}

// Link implements [Backend].
func (c *Client) Link(ctx context.Context, options LinkOptions, report func(LinkStep)) error {
	for {
		if _, err := linkMethod.stream(ctx, c, options, nil, report); !errors.Is(err, ErrReopening) {
			return err
		}
		if chat.Sleep(ctx, pollPause) != nil {
			return stoppedWaiting(ctx)
		}
	}
}

// Unlink implements [Backend].
func (c *Client) Unlink(ctx context.Context) error { return unlinkMethod.do(ctx, c, none{}) }

// HistoryPercent implements [Backend].
func (c *Client) HistoryPercent(ctx context.Context) (int, error) {
	return historyMethod.call(ctx, c, none{})
}
