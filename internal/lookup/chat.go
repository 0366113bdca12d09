// Package lookup finds the one chat or account that a person means, and never guesses between several.
package lookup

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/chatferry/chatferry/internal/chat"
	"github.com/chatferry/chatferry/internal/plain"
)

// Chat finds a chat by any of its IDs, by phone number, or by its exact title when no other has that.
// It changes nothing.
func Chat(ctx context.Context, directory chat.Directory, typed string) (chat.Chat, error) {
	return find(ctx, directory, typed, false)
}

// Recipient is Chat, but starts the chat with a phone number that has none yet.
func Recipient(ctx context.Context, directory chat.Directory, typed string) (chat.Chat, error) {
	return find(ctx, directory, typed, true)
}

func find(ctx context.Context, directory chat.Directory, typed string, start bool) (chat.Chat, error) {
	if strings.TrimSpace(typed) == "" {
		return chat.Chat{}, chat.Errorf(chat.Validation, "the chat's name is empty")
	}
	// A number is never read as a title: anyone can name a group after someone else's number.
	if _, isNumber := chat.PhoneNumber(typed); isNumber {
		return byNumber(ctx, directory, typed, start)
	}
	var matches, near []chat.Chat
	switch found, err := directory.Chat(ctx, typed); {
	case err == nil && !isDigits(typed) && !looksLikeNumber(typed):
		return found, nil
	case err == nil && !isGuess(found, typed):
		matches = append(matches, found) // digits could be a title too
	case err != nil && !unknownID(err):
		return chat.Chat{}, err
	}
	for listed, err := range allChats(ctx, directory, chat.ListQuery{Title: typed}) {
		switch {
		case err != nil:
			return chat.Chat{}, err
		case !plain.Equal(listed.Title, typed):
			near = append(near, listed)
		case !slices.ContainsFunc(matches, func(c chat.Chat) bool { return c.ID == listed.ID }):
			matches = append(matches, listed)
		}
	}
	switch {
	case len(matches) > 0:
		return onlyChat(typed, matches)
	case looksLikeNumber(typed):
		_, err := Phone(typed)
		return chat.Chat{}, err
	case len(near) > 0:
		return chat.Chat{}, chat.Errorf(chat.NotFound, "no chat has exactly the title %q; these come close:%s", typed, listChats(near))
	}
	return chat.Chat{}, chat.Errorf(chat.NotFound, "no chat has the ID or title %q; 'chatferry chats' lists them", typed)
}

// isGuess reports that a backend took digits with no + for someone new, who could be a stranger abroad.
func isGuess(found chat.Chat, typed string) bool {
	return found.LastActivity.IsZero() && slices.ContainsFunc(found.Participants, func(p chat.Person) bool { return p.Is("+" + typed) })
}

func unknownID(err error) bool {
	return err != nil && (chat.CodeOf(err) == chat.NotFound || chat.CodeOf(err) == chat.Validation)
}

func allChats(ctx context.Context, directory chat.Directory, query chat.ListQuery) iter.Seq2[chat.Chat, error] {
	return chat.All(func(cursor string) (chat.Page[chat.Chat], error) {
		query.Cursor, query.Limit = cursor, 200
		return directory.Chats(ctx, query)
	})
}

func onlyChat(typed string, matches []chat.Chat) (chat.Chat, error) {
	if len(matches) > 1 {
		return chat.Chat{}, chat.Errorf(chat.Validation, "%q names several chats; give the ID of one:%s", typed, listChats(matches))
	}
	return matches[0], nil
}

func listChats(chats []chat.Chat) string {
	var list strings.Builder
	for _, c := range chats[:min(10, len(chats))] {
		fmt.Fprintf(&list, "\n  %s  %q on %s", plain.Line(c.ID, plain.MaxName), plain.Line(c.Title, plain.MaxName), c.Network)
	}
	return list.String()
}
