// Package lookup finds the one chat or account that a person means, and never guesses between several.
package lookup

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/chatferry/chatferry/internal/chat"
	"github.com/chatferry/chatferry/internal/plain"
)

// Chat finds a chat by any of its IDs, or by its exact title when no other has that.
func Chat(ctx context.Context, directory chat.Directory, typed string) (chat.Chat, error) {
	if strings.TrimSpace(typed) == "" {
		return chat.Chat{}, chat.Errorf(chat.Validation, "the chat's name is empty")
	}
	var matches, near []chat.Chat
	switch found, err := directory.Chat(ctx, typed); {
	case err == nil && strings.Trim(typed, "0123456789") != "":
		return found, nil
	case err == nil:
		matches = append(matches, found) // digits are a local ID, but could be a title too
	case chat.CodeOf(err) != chat.NotFound && chat.CodeOf(err) != chat.Validation:
		return chat.Chat{}, err
	}
	for listed, err := range chat.All(func(cursor string) (chat.Page[chat.Chat], error) {
		return directory.Chats(ctx, chat.ChatQuery{Title: typed, Cursor: cursor, Limit: 200})
	}) {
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
	case len(matches) == 1:
		return matches[0], nil
	case len(matches) > 1:
		return chat.Chat{}, chat.Errorf(chat.Validation, "%q names several chats; give the ID of one:%s", typed, listChats(matches))
	case len(near) > 0:
		return chat.Chat{}, chat.Errorf(chat.NotFound, "no chat has exactly the title %q; these come close:%s", typed, listChats(near))
	}
	return chat.Chat{}, chat.Errorf(chat.NotFound, "no chat has the ID or title %q; 'chatferry chats' lists them", typed)
}

func listChats(chats []chat.Chat) string {
	var list strings.Builder
	for _, c := range chats[:min(10, len(chats))] {
		fmt.Fprintf(&list, "\n  %s  %q on %s", plain.Line(c.ID, plain.MaxName), plain.Line(c.Title, plain.MaxName), c.Network)
	}
	return list.String()
}
