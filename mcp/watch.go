package mcp

import (
	"context"
	"strings"
	"time"

	"github.com/chatferry/chatferry/internal/dates"
	"github.com/chatferry/chatferry/internal/watch"
)

const waitInstructions = `To hear a reply, call wait_for_message, passing its cursor back as since. ` +
	"For a long wait in Claude Code, run `beeper-watch --once --chat ID` under Monitor."

func (s *Server) watchInstructions() string {
	if s.Channel {
		return waitInstructions + "\n" + channelInstructions
	}
	return waitInstructions
}

func (s *Server) watchTools() []tool {
	wait := define(about{
		name: "wait_for_message", effect: reads,
		description: "Wait for new messages. Pass the result's `cursor` as `since`, with the same chatID, and none is missed or repeated. " +
			"Without `since`, a chat starts after the user's last message, and all chats start now.",
	}, s.waitForMessage)
	if !s.Channel {
		return []tool{wait}
	}
	return []tool{
		wait,
		define(about{
			name: "watch", effect: changesLocally, idempotent: true,
			description: "Have a chat's new messages pushed to you, now and in later sessions. Only when the user asks.",
		}, s.watchChat),
		define(about{name: "unwatch", effect: changesLocally, idempotent: true, description: "Stop pushing a chat's messages."}, s.unwatchChat),
		define(about{name: "list_watched", effect: reads, description: "List the watched chats and their allowed senders."}, s.listWatched),
	}
}

type waitInput struct {
	ChatID         string   `json:"chatID,omitempty" jsonschema:"By default every chat"`
	From           string   `json:"from,omitempty" jsonschema:"Part of the sender's name or ID"`
	Since          string   `json:"since,omitempty" jsonschema:"A cursor, or a local time such as 2026-06-01 18:00 or 2h"`
	IncludeOwn     bool     `json:"includeOwn,omitempty"`
	TimeoutSeconds *float64 `json:"timeoutSeconds,omitempty" range:"0,86400" jsonschema:"40 is the default and the most"`
}

func (s *Server) waitForMessage(ctx context.Context, _ *call, in waitInput) (watch.Batch, error) {
	patience := 40 * time.Second
	if in.TimeoutSeconds != nil {
		patience = min(patience, time.Duration(*in.TimeoutSeconds*float64(time.Second)))
	}
	until := time.Now().Add(patience)
	options := watch.Options{From: in.From, IncludeOwn: in.IncludeOwn}
	if in.ChatID != "" {
		options.Chats = []string{in.ChatID}
	}
	w, err := watch.New(ctx, s.Chats, options)
	if err == nil {
		err = in.start(ctx, w)
	}
	if err != nil {
		return watch.Batch{}, err
	}
	return w.Wait(ctx, time.Until(until))
}

func (in waitInput) start(ctx context.Context, w *watch.Watcher) error {
	switch {
	case watch.IsCursor(in.Since):
		return w.Resume(in.Since)
	case strings.TrimSpace(in.Since) != "":
		since, _, err := dates.Span(in.Since, time.Now())
		w.StartAt(since)
		return err
	case in.ChatID != "":
		return w.StartAfterOwn(ctx)
	}
	return w.StartNow(ctx)
}

type watchInput struct {
	ChatID         string   `json:"chatID"`
	AllowedSenders []string `json:"allowedSenders,omitempty" jsonschema:"IDs, numbers or exact names; by default every present participant but the user"`
}

func (s *Server) watchChat(ctx context.Context, _ *call, in watchInput) (watch.Watched, error) {
	return s.live.feed.Watch(ctx, in.ChatID, in.AllowedSenders)
}

type unwatchResult struct {
	WasWatched bool `json:"wasWatched"`
}

func (s *Server) unwatchChat(ctx context.Context, _ *call, in chatIDInput) (unwatchResult, error) {
	removed, err := s.live.feed.Unwatch(ctx, in.ChatID)
	return unwatchResult{removed}, err
}

type watchedPage struct {
	Chats      []watch.Watched `json:"chats"`
	NextOffset int             `json:"nextOffset,omitempty"`
	Withheld   int             `json:"withheld,omitempty"`
}

func (s *Server) listWatched(ctx context.Context, _ *call, in offsetInput) (watchedPage, error) {
	watched, withheld, err := s.live.feed.List(ctx)
	page := fitting(listRoom, from(watched, in.Offset), func(w watch.Watched) watch.Watched { return w })
	return watchedPage{page, nextOffset(in.Offset, len(page), len(watched)), withheld}, err
}
