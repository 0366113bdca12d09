package triage

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/chatferry/chatferry/internal/chat"
	"github.com/chatferry/chatferry/internal/paging"
)

// maxNamedChats is how many chats a search names. Beyond that it covers all chats, and is filtered here.
const maxNamedChats = 40

// scope is the chats that samples come from.
type scope struct {
	chatIDs []string
	// everywhere searches all chats in place of chatIDs.
	everywhere bool
	// category, when set, is checked for each message's chat.
	category string
}

func scopeOfChat(entry Entry) scope { return scope{chatIDs: []string{entry.ID}} }

func (s *Service) scopeOfCategory(ctx context.Context, category string) (scope, error) {
	if category == General {
		others, err := s.rowsWhere(ctx, &s.db, `category NOT IN ('', ?) LIMIT 1`, General)
		if len(others) == 0 {
			category = "" // every chat is in it, so none needs looking up
		}
		return scope{everywhere: true, category: category}, err
	}
	rows, err := s.rowsWhere(ctx, &s.db, `category = ?`, category)
	if err != nil || len(rows) > maxNamedChats {
		return scope{everywhere: true, category: category}, err
	}
	var named scope
	for id := range rows {
		entry, ok, err := s.stillReadable(ctx, id)
		if err != nil {
			return scope{}, err
		}
		if ok && entry.Category == category {
			named.chatIDs = append(named.chatIDs, entry.ID)
		}
	}
	slices.Sort(named.chatIDs)
	named.chatIDs = slices.Compact(named.chatIDs)
	return named, nil
}

// OwnMessages lists what the user typed in one chat, or in the chats of one category, newest first.
func (s *Service) OwnMessages(ctx context.Context, chatID, category string) (list paging.List[chat.Message], err error) {
	var from scope
	switch {
	case (chatID == "") == (category == ""):
		err = chat.Errorf(chat.Validation, "give exactly one of chatID and category")
	case chatID != "":
		from.chatIDs = []string{chatID}
	default:
		if category, err = parseCategory(category); err == nil {
			from, err = s.scopeOfCategory(ctx, category)
		}
	}
	list = s.typed(ctx, from, time.Time{})
	list.Query = "own " + chatID + " " + category
	return list, err
}

// typed lists the user's own texts. It leaves out what went through chatferry, lest a model learn from itself.
func (s *Service) typed(ctx context.Context, from scope, since time.Time) paging.List[chat.Message] {
	categories := map[string]string{}
	keep := func(message chat.Message) (bool, error) {
		if strings.TrimSpace(message.Text) == "" {
			return false, nil
		}
		if _, known := categories[message.ChatID]; from.category != "" && !known {
			entry, _, err := s.stillReadable(ctx, message.ChatID)
			if err != nil {
				return false, err
			}
			categories[message.ChatID] = entry.Category
		}
		if categories[message.ChatID] != from.category {
			return false, nil
		}
		authored, err := s.options.Authored(ctx, message)
		return !authored, err
	}
	return paging.Messages("", func(cursor string, size int) (page chat.Page[chat.Message], err error) {
		if len(from.chatIDs) == 0 && !from.everywhere {
			return page, nil
		}
		if from.category != "" && len(categories) == 0 {
			s.preload(ctx)
		}
		page, err = s.chats.Search(ctx, chat.SearchQuery{ChatIDs: from.chatIDs, OwnOnly: true, Since: since, Cursor: cursor, Limit: size})
		page.Items = slices.DeleteFunc(page.Items, func(message chat.Message) bool {
			kept := false
			if err == nil {
				kept, err = keep(message)
			}
			return !kept
		})
		return page, err
	})
}
