package triage

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/chatferry/chatferry/internal/chat"
	"github.com/chatferry/chatferry/internal/paging"
	"github.com/chatferry/chatferry/internal/policy"
)

const largestPage = 500

// Entry is a chat with the caller's rights on it. Its State is zero unless it may be read.
type Entry struct {
	chat.Chat
	Rights policy.Right
	State
}

// Readable reports whether the chat may be read.
func (e Entry) Readable() bool { return e.Rights.Has(policy.Read) }

func (s *Service) entries(ctx context.Context, chats ...chat.Chat) ([]Entry, error) {
	rules, err := s.chats.Rules()
	if err != nil {
		return nil, err
	}
	rows, err := s.rowsOf(ctx, &s.db, chats...)
	if err != nil {
		return nil, err
	}
	entries, now := make([]Entry, len(chats)), s.options.Now()
	for i, c := range chats {
		if entries[i] = (Entry{Chat: c, Rights: rules.On(c)}); entries[i].Readable() {
			entries[i].State = rows.of(c).state(now)
		}
	}
	return entries, nil
}

// Chat looks up a chat on which there is any right. A member of a merged chat has that chat's state.
func (s *Service) Chat(ctx context.Context, chatID string) (Entry, error) {
	entry, err := s.lookUp(ctx, chatID)
	if err != nil || !entry.Readable() {
		return entry, err
	}
	owner, err := s.ownerOf(ctx, entry)
	entry.State = owner.State
	return entry, err
}

func (s *Service) lookUp(ctx context.Context, chatID string) (Entry, error) {
	found, err := s.chats.Chat(ctx, chatID)
	if err != nil {
		return Entry{}, err
	}
	return s.entry(ctx, found)
}

func (s *Service) entry(ctx context.Context, c chat.Chat) (Entry, error) {
	entries, err := s.entries(ctx, c)
	if err != nil {
		return Entry{}, err
	}
	return entries[0], nil
}

// ownerOf returns the chat that holds a chat's state. Lists show a merged chat in place of its members, so that is the one.
func (s *Service) ownerOf(ctx context.Context, entry Entry) (Entry, error) {
	if len(entry.MergedInto) == 0 {
		return entry, nil
	}
	merged, err := s.lookUp(ctx, entry.MergedInto[0])
	if isCode(err, chat.NotFound) || err == nil && (!merged.Readable() || len(merged.Members) == 0) {
		return entry, nil
	}
	return merged, err
}

// readable returns the chat that holds a chat's state, and refuses one that may not be read.
func (s *Service) readable(ctx context.Context, chatID string) (Entry, error) {
	allowed, err := s.chats.Require(ctx, chatID, policy.Read)
	if err != nil {
		return Entry{}, err
	}
	entry, err := s.lookUp(ctx, allowed.ID)
	if err != nil {
		return Entry{}, err
	}
	return s.ownerOf(ctx, entry)
}

// stillReadable is readable for a stored ID, whose chat may be closed or gone by now.
// It takes one request at most for a chat that is not merged, and so gives only the chat's address and state.
func (s *Service) stillReadable(ctx context.Context, chatID string) (entry Entry, ok bool, err error) {
	address, ok, err := s.chats.Readable(ctx, chatID)
	switch {
	case !ok:
		return Entry{}, false, err
	case len(address.Members)+len(address.MergedInto) == 0:
		entry, err = s.entry(ctx, address)
	default:
		entry, err = s.readable(ctx, chatID)
	}
	if isCode(err, chat.NotFound) {
		return Entry{}, false, nil
	}
	return entry, err == nil, err
}

// preload saves most of the requests that stillReadable would make for many chats,
// since the guard remembers a list, and the chats that matter are mostly the latest.
func (s *Service) preload(ctx context.Context) {
	_, _ = s.chats.Chats(ctx, chat.ListQuery{Limit: largestPage}) // the requests themselves report any trouble
}

// Filter selects chats. Those on Muted watch are left out unless Watch or a title asks for them.
type Filter struct {
	// ListQuery's cursor and limit are unused.
	chat.ListQuery
	Watch    Level
	Category string
}

func (f Filter) drops(e Entry) bool {
	return f.Watch != "" && e.Watch != f.Watch ||
		f.Category != "" && e.Category != f.Category ||
		e.Watch == Muted && f.Watch == "" && strings.TrimSpace(f.Title) == ""
}

// List lists chats, latest activity first.
func (s *Service) List(ctx context.Context, filter Filter) (list paging.List[Entry], err error) {
	if filter.Category != "" {
		if filter.Category, err = parseCategory(filter.Category); err != nil {
			return list, err
		}
	}
	return paging.List[Entry]{
		Query: fmt.Sprintf("%#v", filter),
		Place: func(e Entry) (string, time.Time) { return e.ID, e.LastActivity },
		Fetch: func(cursor string, size int) (chat.Page[Entry], error) {
			page, err := s.page(ctx, filter.ListQuery, cursor, size)
			page.Items = slices.DeleteFunc(page.Items, filter.drops)
			return page, err
		},
	}, nil
}

func (s *Service) page(ctx context.Context, query chat.ListQuery, cursor string, size int) (chat.Page[Entry], error) {
	query.Cursor, query.Limit = cursor, size
	page, err := s.chats.Chats(ctx, query)
	if err != nil {
		return chat.Page[Entry]{}, err
	}
	entries, err := s.entries(ctx, page.Items...)
	return chat.Page[Entry]{Items: entries, Next: page.Next, Withheld: page.Withheld}, err
}

// all returns every matching chat that may be read, and counts the others.
func (s *Service) all(ctx context.Context, query chat.ListQuery) (entries []Entry, withheld int, err error) {
	seen := map[string]bool{}
	for entry, err := range chat.All(func(cursor string) (chat.Page[Entry], error) {
		page, err := s.page(ctx, query, cursor, largestPage)
		withheld += page.Withheld
		return page, err
	}) {
		switch {
		case err != nil:
			return nil, 0, err
		case !entry.Readable():
			withheld++
		case !seen[entry.ID]:
			seen[entry.ID], entries = true, append(entries, entry)
		}
	}
	return entries, withheld, nil
}
