package mcp

import (
	"cmp"
	"context"
	"log/slog"
	"strings"
	"time"

	"github.com/chatferry/chatferry/internal/chat"
	"github.com/chatferry/chatferry/internal/plain"
	"github.com/chatferry/chatferry/internal/triage"
)

func (s *Server) voiceTools() []tool {
	return []tool{
		define(about{
			name: "get_voice", effect: reads,
			description: "How the user writes in a chat; call it before drafting. It gives their style rules, the category's profile and the chat's notes. " +
				"Where one is missing or stale it adds samples: learn from them, then use save_profile or save_chat_notes.",
		}, s.getVoice),
		define(about{
			name: "get_my_messages", effect: reads,
			description: "What the user typed in one chat or one category (give exactly one), newest first, less what was sent through chatferry.",
		}, s.getMyMessages),
		define(about{
			name: "list_stale_profiles", effect: reads,
			description: "The categories whose profile is missing or stale, and the chats whose notes are stale: 21 days or 30 typed messages old.",
		}, s.listStaleProfiles),
		define(about{
			name: "save_profile", effect: changesLocally, idempotent: true,
			description: "Replace the description of how the user writes in a category: language, tone, length, habits. Other chats see it, so no private facts.",
		}, s.saveProfile),
		define(about{
			name: "save_chat_notes", effect: changesLocally, idempotent: true,
			description: "Replace the notes on how the user writes in one chat: nicknames, running jokes, what differs from the profile.",
		}, func(ctx context.Context, _ *call, in notesInput) (savedResult, error) {
			entry, err := s.Triage.SaveNotes(ctx, in.ChatID, in.Text)
			return savedResult{ChatID: entry.ID, Saved: true}, err
		}),
	}
}

const (
	voiceInstructions = "\nYou write as the user. Call get_voice before drafting, and write in the first person, casually and briefly, as they do. " +
		"Show each message and wait for the user's OK before sending it; ask too before archiving, muting or leaving."
	styleHeading = "\nThe user's own style rules:\n"
	styleGoesOn  = "… (get_voice has the rest)"

	maxInstructionBytes = 2000
)

func (s *Server) addVoiceInstructions(text string) string {
	text += voiceInstructions
	style, err := s.Triage.Style()
	if err != nil {
		slog.Warn("the instructions lack the style rules", "error", err)
	}
	switch space := maxInstructionBytes - 1 - len(text) - len(styleHeading); {
	case style == "" || space < len(styleGoesOn):
		return text
	case len(style) > space:
		style = strings.ToValidUTF8(style[:space-len(styleGoesOn)], "") + styleGoesOn
	}
	return text + styleHeading + style
}

type noteView struct {
	State   triage.Freshness `json:"state"`
	Text    string           `json:"text,omitempty"`
	SavedAt time.Time        `json:"savedAt,omitzero"`
}

func showNote(note triage.Note, freshness triage.Freshness) noteView {
	return noteView{freshness, plain.Text(note.Text, plain.MaxText), localTime(note.Saved)}
}

type voiceResult struct {
	ChatID          string   `json:"chatID"`
	Category        string   `json:"category"`
	Style           string   `json:"style,omitempty"`
	Profile         noteView `json:"profile"`
	Notes           noteView `json:"notes"`
	ChatSamples     []string `json:"chatSamples,omitempty"`
	CategorySamples []string `json:"categorySamples,omitempty"`
}

func (s *Server) getVoice(ctx context.Context, _ *call, in chatIDInput) (voiceResult, error) {
	voice, err := s.Triage.Voice(ctx, in.ChatID)
	if err != nil {
		return voiceResult{}, err
	}
	result := voiceResult{
		ChatID: voice.ID, Category: voice.Category,
		Profile: showNote(voice.Profile, voice.ProfileFreshness), Notes: showNote(voice.Notes, voice.NotesFreshness),
	}
	if result.Style, err = s.Triage.Style(); err != nil {
		return voiceResult{}, err
	}
	space, excerpt := listRoom, func(m chat.Message) string { return plain.Text(m.Text, maxExcerpt) }
	space.takes(result)
	result.CategorySamples = fitting(space*2/5, voice.CategorySamples, excerpt)
	space.takes(result.CategorySamples)
	result.ChatSamples = fitting(space, voice.ChatSamples, excerpt)
	return result, nil
}

type myMessagesInput struct {
	ChatID   string `json:"chatID,omitempty"`
	Category string `json:"category,omitempty"`
	Limit    int    `json:"limit,omitempty" range:"1,200" jsonschema:"Default 50"`
	cursorInput
}

func (s *Server) getMyMessages(ctx context.Context, _ *call, in myMessagesInput) (messagesResult, error) {
	own, err := s.Triage.OwnMessages(ctx, in.ChatID, in.Category)
	if err != nil {
		return messagesResult{}, err
	}
	return takeMessages(own, in.ChatID, in.Cursor, cmp.Or(in.Limit, 50))
}

type dueView struct {
	Category string           `json:"category"`
	ChatID   string           `json:"chatID,omitempty"`
	Title    string           `json:"title,omitempty"`
	State    triage.Freshness `json:"state"`
	SavedAt  time.Time        `json:"savedAt,omitzero"`
}

type staleResult struct {
	Profiles   []dueView `json:"profiles"`
	Notes      []dueView `json:"notes"`
	NextOffset int       `json:"nextOffset,omitempty"`
	Withheld   int       `json:"withheld,omitempty"`
}

func (s *Server) listStaleProfiles(ctx context.Context, _ *call, in offsetInput) (staleResult, error) {
	due, withheld, err := s.Triage.Overdue(ctx)
	shown := fitting(listRoom, from(due, in.Offset), func(d triage.Due) dueView {
		return dueView{d.Category, d.Chat.ID, oneLine(d.Chat.Title), d.Freshness, localTime(d.Saved)}
	})
	result := staleResult{Profiles: []dueView{}, Notes: []dueView{}, NextOffset: nextOffset(in.Offset, len(shown), len(due)), Withheld: withheld}
	for _, view := range shown {
		if view.ChatID == "" {
			result.Profiles = append(result.Profiles, view)
		} else {
			result.Notes = append(result.Notes, view)
		}
	}
	return result, err
}

type profileInput struct {
	Category string `json:"category"`
	Text     string `json:"text" jsonschema:"Up to 4000 characters; empty removes it"`
}

type notesInput struct {
	chatIDInput
	Text string `json:"text" jsonschema:"Up to 2000 characters; empty removes them"`
}

type savedResult struct {
	ChatID   string `json:"chatID,omitempty"`
	Category string `json:"category,omitempty"`
	Saved    bool   `json:"saved"`
}

func (s *Server) saveProfile(ctx context.Context, _ *call, in profileInput) (savedResult, error) {
	category, err := s.Triage.SaveProfile(ctx, in.Category, in.Text)
	return savedResult{Category: category, Saved: true}, err
}
