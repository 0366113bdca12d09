package cli

import (
	"context"
	"errors"
	"io"
	"slices"
	"strconv"

	"github.com/chatferry/chatferry/internal/app"
	"github.com/chatferry/chatferry/internal/chat"
	"github.com/chatferry/chatferry/internal/config"
	"github.com/chatferry/chatferry/internal/lookup"
	"github.com/chatferry/chatferry/internal/plain"
	"github.com/chatferry/chatferry/internal/policy"
)

const (
	rightsMenu = `
What may chatferry, and the assistants that use it, do in your chats?
  1  Read all chats, and send to a few that you choose
  2  Read and send only in chats that you choose
  3  Read and send in all chats
  4  Nothing yet`
	offeredChats = 20
)

// offerChats follows a link, after which no chat is allowed. Rights that were given before stay as they are.
func (p *program) offerChats(ctx context.Context, a *app.App, canAsk bool) error {
	rules, err := a.Chats.Rules()
	if err != nil || !rules.AllowNothing() {
		return err
	}
	if canAsk {
		if err := p.askRights(ctx, a); err != nil && !errors.Is(err, io.EOF) {
			return err
		}
	}
	if rules, err = a.Chats.Rules(); err == nil && rules.AllowNothing() {
		p.Notef("\nNo chat is allowed yet. To read all chats and send to one:\n  %s\n  %s", a.Chats.AllowCommand("--all --read"), a.Chats.AllowCommand("CHAT"))
	} else if err == nil {
		p.Notef("Saved in %s; 'chatferry allow' changes it.", a.Config.Path())
	}
	return err
}

func (p *program) askRights(ctx context.Context, a *app.App) error {
	p.Notef(rightsMenu)
	for {
		answer, err := p.Ask(ctx, "Your choice [4]:")
		switch answer {
		case "1":
			if err := allowLinked(a, config.Entry{ID: config.Everyone}); err != nil {
				return err
			}
			return p.askChats(ctx, a)
		case "2":
			return p.askChats(ctx, a)
		case "3":
			return allowLinked(a, config.Entry{ID: config.Everyone, CanSend: true})
		case "4", "":
			return err
		}
	}
}

func (p *program) askChats(ctx context.Context, a *app.App) error {
	recent, err := a.Unguarded.Chats(ctx, chat.ListQuery{Limit: offeredChats})
	if err != nil {
		return err
	}
	p.Notef("\nName one chat a line: its place in this list, its title, or a phone number with its country code.")
	for i, c := range recent.Items {
		p.Notef("%3d  %-28s  %s", i+1, plain.Line(c.Title, plain.MaxName), plain.Line(c.ID, plain.MaxName))
	}
	for {
		typed, err := p.Ask(ctx, "Chat (Enter to finish):")
		if typed == "" {
			return err
		}
		if place, err := strconv.Atoi(typed); err == nil && place >= 1 && place <= len(recent.Items) {
			typed = recent.Items[place-1].ID
		}
		found, err := lookup.Chat(ctx, a.Unguarded, typed)
		if err != nil {
			p.Notef("%v", err)
			continue
		}
		title := plain.Line(found.Title, plain.MaxName)
		if err := allowLinked(a, config.Entry{ID: found.ID, Name: title, CanSend: true}, found.Aliases...); err != nil {
			return err
		}
		p.Notef("Allowed: %s", title)
	}
}

// allowLinked stores a readable WhatsApp entry, in place of any for the same chat.
func allowLinked(a *app.App, entry config.Entry, aliases ...string) error {
	entry.Backend, entry.CanRead = chat.WhatsApp, true
	return a.Config.Allow(entry, func(old config.Entry) bool {
		id := policy.EntryID(old, chat.WhatsApp)
		return id == entry.ID || slices.Contains(aliases, id)
	})
}
