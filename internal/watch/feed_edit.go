package watch

import (
	"cmp"
	"context"
	"slices"

	"github.com/chatferry/chatferry/internal/chat"
	"github.com/chatferry/chatferry/internal/lookup"
	"github.com/chatferry/chatferry/internal/plain"
	"github.com/chatferry/chatferry/internal/policy"
)

// shownSenders keeps a large group from filling a result.
const shownSenders = 20

// Watched is an Entry as it is shown.
type Watched struct {
	Entry
	// MoreSenders counts the allowed senders that are not listed.
	MoreSenders int `json:"moreSenders,omitempty"`
	// Problem says why the chat's messages are not arriving now.
	Problem string `json:"problem,omitempty"`
}

func (f *Feed) describe(entry Entry, refusal error) Watched {
	shown := Watched{Entry: entry, MoreSenders: max(0, len(entry.AllowedSenders)-shownSenders)}
	shown.AllowedSenders = nil
	for _, id := range entry.AllowedSenders[:len(entry.AllowedSenders)-shown.MoreSenders] {
		shown.AllowedSenders = append(shown.AllowedSenders, plain.Line(id, maxID))
	}
	if shown.Problem, _ = f.health(); refusal != nil {
		shown.Problem = chat.Describe(refusal)
	}
	return shown
}

// Watch adds a chat or replaces its senders; nil stands for everyone who is in it now, but the user.
// Every message that arrives after it returns is pushed.
func (f *Feed) Watch(ctx context.Context, typed string, senders []string) (Watched, error) {
	found, err := lookup.Chat(ctx, f.Chats, typed)
	if err != nil {
		return Watched{}, err
	}
	members, err := f.Chats.Members(ctx, found.ID, policy.Read)
	if err != nil {
		return Watched{}, err
	}
	var participants []chat.Person
	for _, member := range members {
		participants = append(participants, member.Participants...)
	}
	entry := Entry{ChatID: found.ID, Title: plain.Line(found.Title, plain.MaxName)}
	if entry.AllowedSenders, err = chooseSenders(participants, senders); err != nil {
		return Watched{}, err
	}
	if err := f.list.edit(ctx, func(entries []Entry) []Entry { return append(without(entries, found.IDs()), entry) }); err != nil {
		return Watched{}, err
	}
	refused, err := f.sync(ctx, true)
	return f.describe(entry, refused[entry.ChatID]), err
}

func without(entries []Entry, ids []string) []Entry {
	return slices.DeleteFunc(entries, func(entry Entry) bool { return slices.Contains(ids, entry.ChatID) })
}

// Unwatch removes a chat, and reports whether it was watched. By its listed ID, that works even if the chat is gone.
func (f *Feed) Unwatch(ctx context.Context, typed string) (removed bool, err error) {
	entries, err := f.list.load()
	if err != nil {
		return false, err
	}
	ids := []string{typed}
	if !slices.ContainsFunc(entries, func(entry Entry) bool { return entry.ChatID == typed }) {
		found, err := lookup.Chat(ctx, f.Chats, typed)
		if err != nil {
			return false, err
		}
		ids = found.IDs()
	}
	err = f.list.edit(ctx, func(entries []Entry) []Entry {
		left := without(entries, ids)
		removed = len(left) < len(entries)
		return left
	})
	_, syncErr := f.sync(ctx, true)
	return removed, cmp.Or(err, syncErr)
}

// List returns the watched chats, and counts those that this process may not read.
func (f *Feed) List(ctx context.Context) (watched []Watched, withheld int, err error) {
	refused, err := f.sync(ctx, true)
	if err != nil {
		return nil, 0, err
	}
	rules, err := f.Chats.Rules()
	if err != nil {
		return nil, 0, err
	}
	entries, err := f.list.load()
	for _, entry := range entries {
		found, lookErr := f.Chats.Chat(ctx, entry.ChatID)
		if lookErr != nil {
			found = chat.Chat{ID: entry.ChatID}
		}
		if chat.CodeOf(lookErr) == chat.Forbidden || !rules.On(found).Has(policy.Read) {
			withheld++
			continue
		}
		watched = append(watched, f.describe(entry, cmp.Or(refused[entry.ChatID], lookErr)))
	}
	return watched, withheld, err
}
