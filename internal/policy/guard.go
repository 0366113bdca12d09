package policy

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/chatferry/chatferry/internal/chat"
	"github.com/chatferry/chatferry/internal/config"
	"github.com/chatferry/chatferry/internal/plain"
)

// Guard is a backend that checks rights, paces sends and keeps the audit trail.
// It also lets a merged chat stand for its members.
type Guard struct {
	backend chat.Backend
	name    string
	config  *config.File
	ledger  *ledger
	// readOnly withdraws every right but Read.
	readOnly bool

	whole, addresses recentChats
	// rules are those of the config as it was last read.
	rules atomic.Pointer[madeRules]
}

type madeRules struct {
	Rules
	from config.AllowList
}

var _ chat.Backend = (*Guard)(nil)

// Options configures a Guard.
type Options struct {
	Config *config.File
	// Home is the state folder, where pacing and the audit trail are shared between processes.
	Home     string
	ReadOnly bool
}

// NewGuard wraps a backend, and closes it when the Guard is closed. It does no work yet.
func NewGuard(backend chat.Backend, options Options) *Guard {
	name := backend.Traits().Name
	return &Guard{
		backend: backend, name: name, config: options.Config, readOnly: options.ReadOnly, ledger: newLedger(options.Home, name),
		whole: recentChats{capacity: maxWhole}, addresses: recentChats{capacity: maxAddresses},
	}
}

// Traits implements chat.Backend.
func (g *Guard) Traits() chat.Traits { return g.backend.Traits() }

// Status implements chat.Backend.
func (g *Guard) Status(ctx context.Context) (chat.Status, error) { return g.backend.Status(ctx) }

// Close implements chat.Backend.
func (g *Guard) Close() error { return errors.Join(g.backend.Close(), g.ledger.db.Close()) }

// Rules returns the rights as the config gives them now. Callers share them, and must not change them.
func (g *Guard) Rules() (Rules, error) {
	settings, err := g.config.Load()
	if err != nil {
		return Rules{}, err
	}
	// An empty list and none are equal as slices, but not as rights.
	if last := g.rules.Load(); last != nil && len(last.from) > 0 && slices.Equal(last.from, settings.Allowed) {
		return last.Rules, nil
	}
	rules := NewRules(settings, g.name)
	for _, entry := range rules.Entries {
		// Beeper's chats do not go by number, and a refusal that matches nothing would leave the chat open.
		if _, isNumber := chat.PhoneNumber(entry.ID); isNumber && g.name == chat.Beeper && !RightsOf(entry).Has(rules.Unlisted) {
			return Rules{}, chat.Errorf(chat.Validation, `in %s, %q cannot close a Beeper chat: give the chat's ID, or add "backend": "whatsapp"`, g.config.Path(), entry.ID)
		}
	}
	g.rules.Store(&madeRules{rules, settings.Allowed})
	return rules, nil
}

// Require returns the chat to act in if the right is granted there, and else a Forbidden error.
// For a merged chat that is its first member with the right.
func (g *Guard) Require(ctx context.Context, chatID string, right Right) (chat.Chat, error) {
	chats, err := g.Members(ctx, chatID, right)
	if err != nil {
		return chat.Chat{}, err
	}
	return chats[0], nil
}

// Members is Require for all the members of a merged chat; any other chat is its own only member.
func (g *Guard) Members(ctx context.Context, chatID string, right Right) ([]chat.Chat, error) {
	return g.members(ctx, g.lookUp, chatID, right)
}

func (g *Guard) members(ctx context.Context, find finder, chatID string, right Right) ([]chat.Chat, error) {
	if g.readOnly && right != Read {
		return nil, errReadOnly
	}
	rules, err := g.Rules()
	if err != nil {
		return nil, err
	}
	named, err := find(ctx, chatID)
	if err != nil {
		return nil, err
	}
	if len(named.Members) == 0 && rules.On(named).Has(right) {
		return []chat.Chat{named}, nil
	}
	var granted []chat.Chat
	refused := named.ID
	for _, id := range named.Members {
		member, err := find(ctx, id)
		if err != nil {
			return nil, err
		}
		if rules.On(member).Has(right) {
			granted = append(granted, member)
		} else if refused == named.ID && slices.ContainsFunc(rules.Entries, namesChat(g.name, member)) {
			refused = member.ID // allowing the merged chat would not outweigh the member's own rule
		}
	}
	if len(granted) == 0 {
		g.ledger.record(ctx, strings.Join(right.Names(), "+"), named.ID, string(chat.Forbidden))
		return nil, g.refusal(refused, right)
	}
	return granted, nil
}

var errReadOnly = chat.Errorf(chat.Forbidden, "this server runs with --read-only, so it changes nothing in any chat")

func (g *Guard) refusal(chatID string, right Right) error {
	names := right.Names()
	return chat.Errorf(chat.Forbidden, "the right to %s is not granted in chat %s; only the user may grant it, with: %s",
		strings.Join(names, " and "), plain.Line(chatID, plain.MaxName), g.AllowCommand(shellWord(chatID)+" --"+strings.Join(names, " --")))
}

// AllowCommand is the allow command, with these arguments, that edits the rights this Guard reads.
func (g *Guard) AllowCommand(arguments string) string {
	command := fmt.Sprintf("chatferry allow %s --backend %s", arguments, g.name)
	if g.config.Chosen {
		command += " --config " + shellWord(g.config.Path())
	}
	return command
}
