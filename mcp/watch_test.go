package mcp_test

import (
	"strings"
	"testing"
	"time"

	"github.com/chatferry/chatferry/internal/apptest"
	"github.com/chatferry/chatferry/internal/beeper/beepertest"
	"github.com/chatferry/chatferry/internal/chat"
	"github.com/chatferry/chatferry/internal/watch"
	"github.com/chatferry/chatferry/mcp"
)

func TestAQuickReplyIsNotMissedAndTheCursorWorksInAnotherProcess(t *testing.T) {
	w := apptest.New(t)
	w.Beeper.AddMessage(alice, beepertest.Message{Text: "old"})
	w.Beeper.AddMessage(alice, beepertest.Message{Text: "well?", Sender: beepertest.Self})
	w.Beeper.AddMessage(alice, beepertest.Message{Text: "yes"})
	first := use[watch.Batch](connect(t, w, setup{}), "wait_for_message", `{"chatID": %s}`, alice)
	w.Beeper.AddMessage(alice, beepertest.Message{Text: "between calls"})
	second := use[watch.Batch](connect(t, w, setup{}), "wait_for_message", `{"chatID": %s, "since": %s}`, w.Beeper.Chat(alice).LocalID, first.Cursor)
	if len(first.Messages) != 1 || first.Messages[0].Text != "yes" || len(second.Messages) != 1 || second.Messages[0].Text != "between calls" {
		t.Errorf("got %+v, then %+v", first, second)
	}
}

func TestAWaitEndsWithTheFirstMatchingMessage(t *testing.T) {
	w := apptest.New(t)
	go func() {
		for w.Beeper.Subscribers() == 0 && chat.Sleep(t.Context(), time.Millisecond) == nil {
			continue
		}
		w.Beeper.AddMessage(alice, beepertest.Message{Text: "not him"})
		w.Beeper.AddMessage(bob, beepertest.Message{Text: "him"})
	}()
	got := use[watch.Batch](connect(t, w, setup{}), "wait_for_message", `{"from": "bob", "timeoutSeconds": 600}`)
	if len(got.Messages) != 1 || got.Messages[0].Text != "him" || got.TimedOut {
		t.Errorf("got %+v", got)
	}
}

func TestAWaitAnswersWithinTheBudgetWithACursor(t *testing.T) {
	w := apptest.New(t)
	w.Beeper.AddMessage(alice, beepertest.Message{Text: "the user never wrote here"})
	c := connect(t, w, setup{server: mcp.Options{Budget: time.Second}})
	for _, arguments := range []string{`{"chatID": %s}`, `{"chatID": %s, "timeoutSeconds": 0}`} {
		if got := use[watch.Batch](c, "wait_for_message", arguments, alice); !got.TimedOut || got.Cursor == "" || got.Messages == nil {
			t.Errorf("got %+v", got)
		}
	}
	c.refused(chat.Validation, "wait_for_message", `{"since": "soon"}`)
	c.refused(chat.Validation, "wait_for_message", `{"since": "w1.AAAAAAAAAAAA"}`)
	c.refused(chat.NotFound, "wait_for_message", `{"chatID": "!nobody:beeper.local"}`)
}

func TestLongMessagesArePagedUnderTheResultLimit(t *testing.T) {
	w := apptest.New(t)
	for range 10 {
		w.Beeper.AddMessage(alice, beepertest.Message{Text: strings.Repeat("long ", 2000)})
	}
	result := textOf(connect(t, w, setup{}).call("wait_for_message", `{"since": "1h"}`))
	if len(result) > 20_000 || !strings.Contains(result, `"more":true`) {
		t.Errorf("got %d bytes, ending in %s", len(result), result[max(0, len(result)-200):])
	}
}
