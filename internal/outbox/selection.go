package outbox

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/chatferry/chatferry/internal/chat"
	"github.com/chatferry/chatferry/internal/dates"
	"github.com/chatferry/chatferry/internal/plain"
	"github.com/chatferry/chatferry/internal/policy"
	"github.com/chatferry/chatferry/internal/userpath"
	"github.com/chatferry/chatferry/transcode"
)

// Selection picks attachments from a chat, by message or by period, as the user typed it.
type Selection struct {
	ChatID       string
	MessageIDs   []string
	Since, Until string
	// Sender is an ID, a part of a name, or "me".
	Sender string
	// Types are among MediaTypes; none means all.
	Types []string
}

// MediaTypes are the kinds of attachment that a Selection can ask for.
var MediaTypes = []string{"video", "image", "audio", "voice", "gif", "file"}

func (s Selection) filters() bool {
	return s.Since != "" || s.Until != "" || s.Sender != "" || len(s.Types) > 0
}

// wants goes by the MIME type too, since a video can be sent as a document.
func (s Selection) wants(attachment chat.Attachment) bool {
	family, _, _ := strings.Cut(attachment.MIME, "/")
	return len(s.Types) == 0 || slices.Contains(s.Types, string(attachment.Form)) ||
		attachment.Form != transcode.FormGIF && slices.Contains(s.Types, family)
}

func (s Selection) check() error {
	for _, kind := range s.Types {
		if !slices.Contains(MediaTypes, kind) {
			return chat.Errorf(chat.Validation, "%q is not a media type; use %s", kind, strings.Join(MediaTypes, ", "))
		}
	}
	switch selects := len(s.MessageIDs) > 0 || s.filters(); {
	case s.ChatID == "" && selects:
		return chat.Errorf(chat.Validation, "messages, a period, a sender and media types select from a chat, so name that chat")
	case s.ChatID != "" && !selects:
		return chat.Errorf(chat.Validation, "say which of the chat's attachments: give message IDs, a period, a sender or a media type")
	}
	return nil
}

// selectAttachments adds the selected attachments to found, oldest first.
func (o *Outbox) selectAttachments(ctx context.Context, job *Job, selection Selection, found *sourceList) error {
	if err := selection.check(); err != nil || selection.ChatID == "" {
		return err
	}
	since, until, err := dates.Period(selection.Since, selection.Until, time.Now())
	if err != nil {
		return err
	}
	members, err := o.readable(ctx, job, selection.ChatID)
	if err != nil {
		return err
	}
	senders := newSenderFilter(selection.Sender, members)
	var sources []Source
	visit := func(message chat.Message) error {
		inPeriod := !message.Time.Before(since) && (until.IsZero() || message.Time.Before(until))
		if !inPeriod || !senders.admits(message.Sender) {
			return nil
		}
		for index, attachment := range slices.Backward(message.Attachments) {
			if selection.wants(attachment) {
				sources = append(sources, sourceIn(message, index))
			}
		}
		if err := senders.ambiguity(); err != nil {
			return err
		}
		return found.roomFor(len(sources))
	}
	if len(selection.MessageIDs) > 0 {
		err = o.visitNamed(ctx, selection, found, visit)
	} else {
		err = o.visitPeriod(ctx, chat.SearchQuery{ChatIDs: []string{selection.ChatID}, Since: since, Until: until, WithAttachments: true, Limit: 200}, visit)
	}
	if err == nil {
		err = senders.verdict()
	}
	if err != nil {
		return err
	}
	slices.Reverse(sources)
	slices.SortStableFunc(sources, func(a, b Source) int { return a.Time.Compare(b.Time) })
	for _, source := range sources {
		if err := found.add(source); err != nil {
			return err
		}
	}
	return nil
}

func (o *Outbox) readable(ctx context.Context, job *Job, chatID string) ([]chat.Chat, error) {
	members, err := o.options.Chats.Members(ctx, chatID, policy.Read)
	for _, member := range members {
		job.Spec.Needs = append(job.Spec.Needs, needOf(member, policy.Read))
	}
	return members, err
}

// visitNamed visits messages last first, as a search would. One that is missing or has no file fails alone.
func (o *Outbox) visitNamed(ctx context.Context, selection Selection, found *sourceList, visit func(chat.Message) error) error {
	if err := found.roomFor(len(selection.MessageIDs)); err != nil {
		return err
	}
	for _, id := range slices.Backward(selection.MessageIDs) {
		message, err := messageWithFile(ctx, o.options, selection.ChatID, id, 0)
		switch {
		case err == nil:
			err = visit(message)
		case chat.CodeOf(err) == chat.NotFound:
			err = found.add(Source{ChatID: selection.ChatID, MessageID: id, problem: err})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (o *Outbox) visitPeriod(ctx context.Context, query chat.SearchQuery, visit func(chat.Message) error) error {
	for message, err := range chat.All(func(cursor string) (chat.Page[chat.Message], error) {
		query.Cursor = cursor
		return chat.Retry(ctx, o.options.Timing.Retries, func() (chat.Page[chat.Message], error) { return o.options.Chats.Search(ctx, query) })
	}) {
		if err == nil {
			err = visit(message)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func messageWithFile(ctx context.Context, options Options, chatID, messageID string, index int) (chat.Message, error) {
	message, err := chat.Retry(ctx, options.Timing.Retries, func() (chat.Message, error) { return options.Chats.Message(ctx, chatID, messageID) })
	switch count := len(message.Attachments); {
	case err != nil:
	case count == 0 || message.Deleted:
		err = chat.Errorf(chat.NotFound, "message %q has no attachment", messageID)
	case index < 0 || index >= count:
		err = chat.Errorf(chat.NotFound, "message %q has no attachment at index %d; its indexes run from 0 to %d", messageID, index, count-1)
	}
	return message, err
}

func sourceIn(message chat.Message, index int) Source {
	attachment := message.Attachments[index]
	name := attachment.FileName
	if name == "" {
		name = cmp.Or(string(attachment.Form), "attachment")
	}
	return Source{
		ChatID: message.ChatID, MessageID: message.ID, Index: index, Time: message.Time.UTC(), Form: attachment.Form, attachment: &attachment,
		Sender: plain.Line(cmp.Or(message.Sender.Name, message.Sender.ID), plain.MaxName), Name: userpath.SafeName(name),
	}
}
