package policy

import (
	"context"
	"slices"

	"github.com/chatferry/chatferry/internal/chat"
)

// Chat needs any right on the chat. Without Read it gives only what is needed to address it.
func (g *Guard) Chat(ctx context.Context, id string) (chat.Chat, error) {
	rules, err := g.Rules()
	if err != nil {
		return chat.Chat{}, err
	}
	found, err := g.lookUpAfresh(ctx, id)
	if err != nil {
		return chat.Chat{}, err
	}
	switch rights := rules.On(found); {
	case rights.Has(Read):
		return found, nil
	case rights != None:
		return Address(found), nil
	}
	return g.Require(ctx, id, Read)
}

// Address strips a chat down to what names it.
func Address(c chat.Chat) chat.Chat {
	return chat.Chat{
		ID: c.ID, Aliases: c.Aliases, MergedInto: c.MergedInto, Members: c.Members,
		Title: c.Title, Network: c.Network, IsGroup: c.IsGroup, Limits: c.Limits,
	}
}

// Chats withholds closed chats. One that may be sent to, but not read, is only named.
func (g *Guard) Chats(ctx context.Context, query chat.ListQuery) (chat.Page[chat.Chat], error) {
	rules, err := g.Rules()
	if err != nil {
		return chat.Page[chat.Chat]{}, err
	}
	page, err := g.backend.Chats(ctx, query)
	if err != nil {
		return chat.Page[chat.Chat]{}, err
	}
	choosing := query.ToChoose && rules.AllowNothing()
	shown := page.Items[:0]
	for _, listed := range page.Items {
		g.addresses.put(listed.ID, Address(listed))
		switch rights := rules.On(listed); {
		case rights.Has(Read):
			shown = append(shown, listed)
		case (rights != None || choosing) && !query.UnreadOnly:
			shown = append(shown, Address(listed))
		default:
			if member, ok := g.readableMember(ctx, rules, listed); ok {
				shown = append(shown, member)
			} else {
				page.Withheld++
			}
		}
	}
	page.Items = shown
	return page, nil
}

// readableMember lets an allowed chat show although the merged chat that hides it is closed.
func (g *Guard) readableMember(ctx context.Context, rules Rules, merged chat.Chat) (chat.Chat, bool) {
	for _, id := range merged.Members {
		if member, err := g.lookUp(ctx, id); err == nil && rules.On(member).Has(Read) {
			return member, true
		}
	}
	return chat.Chat{}, false
}

// Accounts implements chat.Directory.
func (g *Guard) Accounts(ctx context.Context) ([]chat.Account, error) { return g.backend.Accounts(ctx) }

// Contacts implements chat.Directory. An address book is not a chat, so it needs no right.
func (g *Guard) Contacts(ctx context.Context, accountID, query string) ([]chat.Person, error) {
	return g.backend.Contacts(ctx, accountID, query)
}

// Message implements chat.History.
func (g *Guard) Message(ctx context.Context, chatID, messageID string) (chat.Message, error) {
	members, err := g.members(ctx, g.identify, chatID, Read)
	var message chat.Message
	for _, member := range members {
		if message, err = g.backend.Message(ctx, member.ID, messageID); err == nil || chat.CodeOf(err) != chat.NotFound {
			break
		}
	}
	return message, err
}

// Messages implements chat.History. A merged chat reads as its members' messages together.
func (g *Guard) Messages(ctx context.Context, query chat.HistoryQuery) (chat.Page[chat.Message], error) {
	members, err := g.members(ctx, g.identify, query.ChatID, Read)
	if err != nil {
		return chat.Page[chat.Message]{}, err
	}
	if len(members) > 1 {
		return g.Search(ctx, chat.SearchQuery{ChatIDs: []string{query.ChatID}, Cursor: query.Cursor, Limit: query.Limit})
	}
	query.ChatID = members[0].ID
	return g.backend.Messages(ctx, query)
}

// Search refuses named chats that may not be read, and otherwise withholds their messages.
func (g *Guard) Search(ctx context.Context, query chat.SearchQuery) (chat.Page[chat.Message], error) {
	var err error
	if query.ChatIDs, err = g.readableIDs(ctx, query.ChatIDs); err != nil {
		return chat.Page[chat.Message]{}, err
	}
	page, err := g.backend.Search(ctx, query)
	if err != nil {
		return chat.Page[chat.Message]{}, err
	}
	rules, err := g.Rules()
	found := len(page.Items)
	page.Items = slices.DeleteFunc(page.Items, func(message chat.Message) bool {
		readable := false
		if err == nil {
			readable, err = g.mayRead(ctx, rules, message.ChatID)
		}
		return !readable
	})
	page.Withheld += found - len(page.Items)
	return page, err
}

func (g *Guard) readableIDs(ctx context.Context, named []string) ([]string, error) {
	var ids []string
	for _, id := range named {
		members, err := g.members(ctx, g.identify, id, Read)
		if err != nil {
			return nil, err
		}
		for _, member := range members {
			ids = append(ids, member.ID)
		}
	}
	return ids, nil
}

// MayRead is the quiet form of Require, for filtering: a closed or unknown chat is no error and is not audited.
func (g *Guard) MayRead(ctx context.Context, chatID string) (bool, error) {
	rules, err := g.Rules()
	if err != nil {
		return false, err
	}
	return g.mayRead(ctx, rules, chatID)
}

func (g *Guard) mayRead(ctx context.Context, rules Rules, chatID string) (bool, error) {
	if rules.Everywhere(Read) {
		return true, nil
	}
	_, readable, err := g.readable(ctx, rules, chatID)
	return readable, err
}

// Readable is MayRead for a caller that also wants the chat's Address. It knows an unknown chat even while all are allowed.
func (g *Guard) Readable(ctx context.Context, chatID string) (address chat.Chat, ok bool, err error) {
	rules, err := g.Rules()
	if err != nil {
		return chat.Chat{}, false, err
	}
	return g.readable(ctx, rules, chatID)
}

func (g *Guard) readable(ctx context.Context, rules Rules, chatID string) (address chat.Chat, ok bool, err error) {
	found, err := g.identify(ctx, chatID)
	switch {
	case err == nil && rules.On(found).Has(Read):
		return Address(found), true, nil
	case chat.CodeOf(err) == chat.NotFound:
		err = nil
	}
	return chat.Chat{}, false, err
}

// Download implements chat.Downloader.
func (g *Guard) Download(ctx context.Context, source chat.Source) (chat.Download, error) {
	var err error
	if source.ChatID != "" {
		_, err = g.Require(ctx, source.ChatID, Read)
	} else {
		err = g.RequireBareURLs()
	}
	if err != nil {
		return chat.Download{}, err
	}
	download, err := g.backend.Download(ctx, source)
	g.Audit(ctx, "download", source.ChatID, err)
	return download, err
}

// RequireBareURLs refuses a media URL that comes without its chat, unless every chat may be read.
func (g *Guard) RequireBareURLs() error {
	rules, err := g.Rules()
	if err == nil && !rules.Everywhere(Read) {
		return chat.Errorf(chat.Forbidden, "a bare media URL could belong to a chat that may not be read; give the chat and the message ID instead")
	}
	return err
}

// Subscribe implements chat.Notifier. Rights are checked again for every event.
func (g *Guard) Subscribe(ctx context.Context, chatIDs []string) (chat.Subscription, error) {
	ids, err := g.readableIDs(ctx, chatIDs)
	if err != nil {
		return nil, err
	}
	events, err := g.backend.Subscribe(ctx, ids)
	if err != nil {
		return nil, err
	}
	return readableEvents{events, g}, nil
}

type readableEvents struct {
	chat.Subscription
	guard *Guard
}

func (r readableEvents) Next(ctx context.Context) (chat.Event, error) {
	for {
		event, err := r.Subscription.Next(ctx)
		if err != nil {
			return chat.Event{}, err
		}
		switch readable, err := r.guard.MayRead(ctx, event.ChatID); {
		case err != nil:
			return chat.Event{}, err
		case readable:
			return event, nil
		}
	}
}
