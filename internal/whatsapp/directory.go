package whatsapp

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"strings"

	"go.mau.fi/whatsmeow/types"

	"github.com/chatferry/chatferry/internal/chat"
	"github.com/chatferry/chatferry/internal/whatsapp/mirror"
	"github.com/chatferry/chatferry/transcode"
)

const maxUploadBytes = 500_000_000

// limits are WhatsApp's, less whatever only a bridge would convert.
func limits() transcode.Limits {
	direct, _ := transcode.LimitsFor(chat.WhatsApp)
	direct.MaxBytes = maxUploadBytes
	direct.Rules[transcode.FormImage].MIMETypes["image/png"] = transcode.Supported // phones show it as it is
	for form, rule := range direct.Rules {
		maps.DeleteFunc(rule.MIMETypes, func(_ string, support transcode.Support) bool { return support == transcode.Converted })
		rule.MaxBytes = min(rule.MaxBytes, maxUploadBytes)
		direct.Rules[form] = rule
	}
	return direct
}

// known finds a chat or a person in the mirror alone.
func (b *Backend) known(ctx context.Context, id string) (mirror.Chat, error) {
	jid, err := parseID(id)
	if err != nil {
		return mirror.Chat{}, err
	}
	return b.mirror.Chat(ctx, jid.String())
}

// resolve is like known, but asks WhatsApp about a phone number that the mirror has never seen.
func (b *Backend) resolve(ctx context.Context, id string) (mirror.Chat, error) {
	found, err := b.known(ctx, id)
	if jid, _ := parseID(id); errors.Is(err, mirror.ErrNoChat) && jid.Server == types.DefaultUserServer {
		return b.lookUp(ctx, jid)
	}
	return found, err
}

func (b *Backend) lookUp(ctx context.Context, number types.JID) (mirror.Chat, error) {
	c, err := b.online(ctx)
	if err != nil {
		return mirror.Chat{}, err
	}
	answers, err := c.client.IsOnWhatsApp(ctx, []string{"+" + number.User})
	if err == nil && len(answers) != 1 {
		err = errors.New("WhatsApp gave no answer; try again")
	}
	if err != nil {
		return mirror.Chat{}, explain("look up the number", err)
	}
	answer := answers[0]
	if !answer.IsIn {
		return mirror.Chat{}, chat.Errorf(chat.NotFound, "+%s is not on WhatsApp; check the number and its country code", number.User)
	}
	// In some countries WhatsApp knows a number with a digit more or less than people dial.
	number = cmp.Or(answer.PhoneNumber, number)
	err = b.mirror.Update(ctx, func(tx *mirror.Tx) {
		pair(tx, number, answer.JID)
		tx.Know(name(answer.JID))
	})
	if err != nil {
		return mirror.Chat{}, err
	}
	return b.mirror.Chat(ctx, name(answer.JID))
}

// Chat implements [chat.Directory]. A number with no chat yet gives the chat that a first message would open.
func (b *Backend) Chat(ctx context.Context, id string) (chat.Chat, error) {
	found, err := b.resolve(ctx, id)
	if err != nil {
		return chat.Chat{}, err
	}
	if found.IsGroup {
		found.Participants, err = b.mirror.Members(ctx, found)
	}
	found.Limits = limits()
	return found.Chat, err
}

// Chats implements [chat.Directory].
func (b *Backend) Chats(ctx context.Context, query chat.ListQuery) (chat.Page[chat.Chat], error) {
	page, err := b.mirror.Chats(ctx, query)
	return convert(page, func(c mirror.Chat) chat.Chat { return c.Chat }), err
}

func convert[From, To any](page chat.Page[From], item func(From) To) chat.Page[To] {
	return chat.Page[To]{Items: each(page.Items, item), Next: page.Next}
}

// Accounts implements [chat.Directory]. There is always one, named "whatsapp".
func (b *Backend) Accounts(ctx context.Context) ([]chat.Account, error) {
	self, err := b.mirror.Self(ctx)
	now, _ := b.current()
	return []chat.Account{{ID: chat.WhatsApp, Network: chat.WhatsApp, Self: self, Status: string(now.connection)}}, err
}

func checkAccount(id string) error {
	if id != "" && id != chat.WhatsApp {
		return chat.Errorf(chat.NotFound, "the only account of this backend is %q", chat.WhatsApp)
	}
	return nil
}

// Contacts implements [chat.Directory].
func (b *Backend) Contacts(ctx context.Context, accountID, query string) ([]chat.Person, error) {
	if err := checkAccount(accountID); err != nil {
		return nil, err
	}
	if _, err := parseID(query); err != nil {
		return b.mirror.People(ctx, query)
	}
	found, err := b.resolve(ctx, query)
	if err != nil && chat.CodeOf(err) != chat.NotFound {
		return nil, err
	}
	return found.Participants, nil
}

// StartChat implements [chat.Directory]. WhatsApp lists the chat from its first message on.
func (b *Backend) StartChat(ctx context.Context, accountID string, with chat.Person) (chat.Chat, error) {
	if err := checkAccount(accountID); err != nil {
		return chat.Chat{}, err
	}
	id := cmp.Or(with.ID, with.Phone)
	switch {
	case id == "" && with.Username+with.Email != "":
		return chat.Chat{}, chat.Errorf(chat.Unsupported, "WhatsApp finds people by phone number only")
	case id == "" || strings.HasSuffix(id, "@"+types.GroupServer):
		return chat.Chat{}, chat.Errorf(chat.Validation, "give a person's phone number or ID")
	}
	return b.Chat(ctx, id)
}
