package watch

import (
	"context"
	"slices"
	"time"

	"github.com/chatferry/chatferry/internal/chat"
	"github.com/chatferry/chatferry/internal/policy"
)

const (
	// fewChats are cheaper to look at one by one than to find in the list.
	fewChats     = 3
	chatsPerPage = 50
)

func (w *Watcher) watchesFew() bool { return len(w.named) > 0 && len(w.named) <= fewChats }

func (w *Watcher) covers(chatID string) bool {
	return len(w.named) == 0 || slices.Contains(w.named, chatID)
}

// scope names the chats that can have news, when the caller or the rights limit them.
func (w *Watcher) scope(rules policy.Rules) (ids []string, finite bool) {
	if len(w.named) > 0 || rules.Unlisted.Has(policy.Read) {
		return w.named, len(w.named) > 0
	}
	for _, entry := range rules.Entries {
		if entry.CanRead {
			ids = append(ids, policy.EntryID(entry, w.guard.Traits().Name))
		}
	}
	return ids, true
}

// survey returns at least the chats that were active since horizon. The list has those first,
// so quiet chats cost nothing. A chat may come twice, its later state last.
func (w *Watcher) survey(ctx context.Context, rules policy.Rules, horizon time.Time) ([]chat.Chat, error) {
	ids, finite := w.scope(rules)
	if w.watchesFew() {
		return w.lookUpEach(ctx, ids)
	}
	var chats []chat.Chat
	for cursor := ""; ; {
		page, err := w.guard.Chats(ctx, chat.ListQuery{Cursor: cursor, Limit: chatsPerPage})
		if err != nil {
			return nil, err
		}
		chats = append(chats, page.Items...)
		done := page.Next == "" || page.Next == cursor || reaches(page.Items, horizon)
		switch {
		case finite && (!done || slices.ContainsFunc(page.Items, obscuresMembers)):
			return w.lookUpEach(ctx, ids)
		case done && cursor == "":
			return chats, nil
		case done:
			// A chat that moved to the top meanwhile was on none of these pages.
			top, err := w.guard.Chats(ctx, chat.ListQuery{Limit: chatsPerPage})
			return append(chats, top.Items...), err
		}
		cursor = page.Next
	}
}

// obscuresMembers reports a merged chat that may not be read, of which the list shows one member at most.
func obscuresMembers(listed chat.Chat) bool {
	return len(listed.MergedInto) > 0 || len(listed.Members) > 0 && listed.Participants == nil
}

// reaches reports whether a page goes back beyond horizon. A chat that may not be read shows no activity
// and no participants, and says nothing about that.
func reaches(page []chat.Chat, horizon time.Time) bool {
	for _, listed := range slices.Backward(page) {
		if len(listed.MergedInto) == 0 && (!listed.LastActivity.IsZero() || listed.Participants != nil) {
			return listed.LastActivity.Before(horizon)
		}
	}
	return false
}

func (w *Watcher) lookUpEach(ctx context.Context, ids []string) (chats []chat.Chat, err error) {
	for _, id := range ids {
		var found chat.Chat
		readable, err := w.guard.MayRead(ctx, id)
		if readable {
			found, err = w.guard.Chat(ctx, id)
		}
		switch {
		case err != nil && !gone(err):
			return nil, err
		case err == nil && readable:
			chats = append(chats, found)
		}
	}
	return chats, nil
}

func newestActivity(chats []chat.Chat) (newest time.Time) {
	for _, c := range chats {
		newest = later(newest, c.LastActivity)
	}
	return newest
}
