package triage

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"time"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/chatferry/chatferry/internal/chat"
	"github.com/chatferry/chatferry/internal/sqlite"
)

const (
	maxProfile = 4000
	maxNotes   = 2000

	staleAfter         = 21 * 24 * time.Hour
	staleAfterMessages = 30

	chatSamples     = 60
	categorySamples = 40
)

// Note is a category's profile or a chat's notes. It is zero when there is none.
type Note struct {
	Text  string
	Saved time.Time
}

func noteOf(text string, saved int64) Note {
	if text == "" {
		return Note{}
	}
	return Note{text, time.UnixMilli(saved)}
}

// Freshness says whether a Note still describes how the user writes.
type Freshness string

// The degrees of freshness.
const (
	Fresh   Freshness = "fresh"
	Stale   Freshness = "stale"
	Missing Freshness = "missing"
)

// freshness judges a note by when it was saved.
func (s *Service) freshness(ctx context.Context, saved time.Time, from scope) (Freshness, error) {
	switch {
	case saved.IsZero():
		return Missing, nil
	case s.options.Now().Sub(saved) >= staleAfter:
		return Stale, nil
	}
	since, err := s.typed(ctx, from, saved).Take("", staleAfterMessages, nil)
	if len(since.Items) == staleAfterMessages {
		return Stale, err
	}
	return Fresh, err
}

// Voice is what a model needs to write as the user does in one chat.
type Voice struct {
	Entry
	Profile                          Note
	ProfileFreshness, NotesFreshness Freshness
	// ChatSamples are there unless both are fresh, and CategorySamples unless the profile is.
	ChatSamples, CategorySamples []chat.Message
}

// Voice returns a chat's notes and its category's profile, with samples to write them from where that is due.
func (s *Service) Voice(ctx context.Context, chatID string) (voice Voice, err error) {
	if voice.Entry, err = s.readable(ctx, chatID); err != nil {
		return Voice{}, err
	}
	profiles, err := s.profiles(ctx)
	if err != nil {
		return Voice{}, err
	}
	category, err := s.scopeOfCategory(ctx, voice.Category)
	if err != nil {
		return Voice{}, err
	}
	voice.Profile = profiles[voice.Category]
	if voice.ProfileFreshness, err = s.freshness(ctx, voice.Profile.Saved, category); err != nil {
		return Voice{}, err
	}
	if voice.NotesFreshness, err = s.freshness(ctx, voice.Notes.Saved, scopeOfChat(voice.Entry)); err != nil {
		return Voice{}, err
	}
	if voice.ProfileFreshness != Fresh || voice.NotesFreshness != Fresh {
		voice.ChatSamples, err = s.samples(ctx, scopeOfChat(voice.Entry), chatSamples)
	}
	if voice.ProfileFreshness != Fresh && err == nil {
		voice.CategorySamples, err = s.samples(ctx, category, categorySamples)
	}
	return voice, err
}

func (s *Service) samples(ctx context.Context, from scope, count int) ([]chat.Message, error) {
	page, err := s.typed(ctx, from, time.Time{}).Take("", count, nil)
	return page.Items, err
}

func (s *Service) profiles(ctx context.Context) (map[string]Note, error) {
	profiles := map[string]Note{}
	_, err := sqlite.Collect(ctx, &s.db, func(rows *sql.Rows) (category string, err error) {
		var text string
		var saved int64
		err = rows.Scan(&category, &text, &saved)
		profiles[category] = noteOf(text, saved)
		return category, err
	}, `SELECT category, text, saved FROM profiles WHERE backend = ? AND text <> ''`, s.backend)
	return profiles, err
}

// SaveProfile replaces a category's profile, and returns the category's name. An empty text removes it.
func (s *Service) SaveProfile(ctx context.Context, typed, text string) (category string, err error) {
	if category, err = parseCategory(typed); err != nil {
		return "", err
	}
	if text, err = checkNote(text, maxProfile); err != nil {
		return "", err
	}
	return category, s.db.Exec(ctx, `REPLACE INTO profiles VALUES (?, ?, ?, ?)`, s.backend, category, text, s.options.Now().UnixMilli())
}

// SaveNotes replaces a chat's notes. An empty text removes them.
func (s *Service) SaveNotes(ctx context.Context, chatID, text string) (Entry, error) {
	text, err := checkNote(text, maxNotes)
	if err != nil {
		return Entry{}, err
	}
	return s.change(ctx, chatID, func(r *row) { r.notes, r.notesSaved = text, s.options.Now().UnixMilli() })
}

func checkNote(text string, limit int) (string, error) {
	text = strings.TrimSpace(text)
	if length := utf8.RuneCountInString(text); length > limit {
		return "", chat.Errorf(chat.Validation, "the text has %d characters, and nothing was saved; shorten it to %d", length, limit)
	}
	return text, nil
}

// Style returns the user's own writing rules as the file has them now, and nothing when there is no file.
func (s *Service) Style() (string, error) {
	content, err := os.ReadFile(s.options.StyleFile)
	if err == nil {
		content, _, err = transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), content)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", fmt.Errorf("read the user's style rules: %w", err)
	}
	return strings.TrimSpace(strings.ReplaceAll(string(content), "\r\n", "\n")), nil
}
