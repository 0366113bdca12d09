package beeper

import (
	"context"
	"net/url"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/chatferry/chatferry/internal/chat"
)

// Search implements chat.History. Beeper is asked a wider question, and its answer is narrowed here,
// because it matches several words only as a phrase and leaves out both ends of a period.
func (c *Client) Search(ctx context.Context, query chat.SearchQuery) (chat.Page[chat.Message], error) {
	if !query.Until.IsZero() && !query.Since.Before(query.Until) {
		return chat.Page[chat.Message]{}, nil
	}
	rows, next, err := fetchPage[wireMessage](ctx, c, "/v1/messages/search", searchFilter(query), query.Cursor)
	found := slices.DeleteFunc(messagesOf(rows), func(message chat.Message) bool { return !matches(message, query) })
	return chat.Page[chat.Message]{Items: found, Next: next}, err
}

func searchFilter(query chat.SearchQuery) url.Values {
	const largestPage = 20
	filter := url.Values{
		"limit":              {pageSize(query.Limit, largestPage)},
		"excludeLowPriority": {"false"},
		"chatIDs":            query.ChatIDs,
	}
	if word := longestWord(query.Words); word != "" {
		filter.Set("query", word)
	}
	if !query.Since.IsZero() {
		filter.Set("dateAfter", query.Since.Add(-time.Second).UTC().Format(time.RFC3339))
	}
	if !query.Until.IsZero() {
		filter.Set("dateBefore", query.Until.Add(time.Second).UTC().Format(time.RFC3339))
	}
	if query.OwnOnly {
		filter.Set("sender", "me")
	}
	if query.WithAttachments {
		filter.Set("mediaTypes", "any") // the only value that includes sound
	}
	return filter
}

// longestWord is likely the rarest, and holds nothing that a search engine could take for an operator.
func longestWord(words string) string {
	var longest string
	for word := range strings.FieldsFuncSeq(words, func(r rune) bool { return !unicode.In(r, unicode.L, unicode.N, unicode.Mn, unicode.Mc) }) {
		if len(word) > len(longest) {
			longest = word
		}
	}
	return longest
}

func matches(message chat.Message, query chat.SearchQuery) bool {
	return !message.Deleted &&
		!message.Time.Before(query.Since) &&
		(query.Until.IsZero() || message.Time.Before(query.Until)) &&
		(!query.OwnOnly || message.Sender.IsSelf) &&
		(!query.WithAttachments || len(message.Attachments) > 0) &&
		holdsAllWords(message.Text, query.Words)
}

func holdsAllWords(text, words string) bool {
	text = strings.ToLower(text)
	for word := range strings.FieldsSeq(strings.ToLower(words)) {
		if !strings.Contains(text, word) {
			return false
		}
	}
	return true
}
