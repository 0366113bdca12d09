package mcp_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chatferry/chatferry/internal/apptest"
	"github.com/chatferry/chatferry/internal/beeper/beepertest"
	"github.com/chatferry/chatferry/internal/chat"
)

// defaultInbox is an inbox on the stand-in Beeper's default chats.
func defaultInbox(t *testing.T) *inbox {
	t.Helper()
	w := apptest.New(t)
	return &inbox{client: connectInbox(t, w, nil), world: w}
}

func TestMessagesPageWithoutGapsOrRepeatsWhileNewOnesArrive(t *testing.T) {
	inboxOnEachBackend(t, func(_ *testing.T, in *inbox) {
		ana := in.addPerson("Ana", "14155550111")
		var want []string
		for i := range 45 {
			text := fmt.Sprint("note ", i, strings.Repeat(" word", i%3*350))
			want = slices.Insert(want, 0, in.say(ana, false, text, inboxMinutesAgo(100-i/4)))
		}
		for _, list := range []struct{ tool, arguments string }{
			{"search_messages", `"query": "note", "limit": 100`}, {"search_messages", `"query": "note", "limit": 7`}, {"read_history", `"limit": 7`}, {"read_history", `"limit": 33`},
		} {
			var got []string
			before := slices.Clone(want)
			for cursor, more := "", true; more; more = cursor != "" {
				arguments := `{"chatID": %s, "cursor": %s, ` + list.arguments + `}`
				if size := len(in.do(list.tool, arguments, ana, cursor)); size > 20_000 {
					in.tb.Errorf("a page has %d bytes", size)
				}
				page := in.ask(list.tool, arguments, ana, cursor)
				got, cursor = append(got, inboxColumn(page.Messages, func(m inboxMessage) string { return m.MessageID })...), page.NextCursor
				want = slices.Insert(want, 0, in.say(ana, false, "note again", time.Now()))
			}
			in.expect(list.tool+" "+list.arguments, got, before...)
		}
	})
}

func TestAnAttachmentIsShownSoThatItCanBeFetchedAndWithoutItsURL(t *testing.T) {
	inboxOnEachBackend(t, func(_ *testing.T, in *inbox) {
		ana := in.addPerson("Ana", "14155550111")
		in.sendFile(ana, "list\x1b[2J\u202e.txt", "eggs")
		for _, text := range []string{in.do("read_history", `{"chatID": %s}`, ana), in.do("get_pending", `{}`)} {
			if in.expectIn(text, `"fileName":"list[2J.txt"`); strings.Contains(text, "://") || strings.Contains(text, beepertest.MediaKey) {
				in.tb.Errorf("an address shows in %s", text)
			}
		}
		message := in.ask("read_history", `{"chatID": %s}`, ana).Messages[0]
		saved := use[answer](in.client, "download_attachment", `{"chatID": %s, "messageID": %s, "index": %s}`, ana, message.MessageID, message.Attachments[0].Index)
		if content, err := os.ReadFile(saved.Path); string(content) != "eggs" {
			in.tb.Errorf("got %q, %v", content, err)
		}
	})
}

func TestChatsAreListedByTheirFilters(t *testing.T) {
	inboxOnEachBackend(t, func(_ *testing.T, in *inbox) {
		ana, ben, team, spam := in.addPerson("Ana", "14155550111"), in.addPerson("Ben", "14155550112"), in.addGroup("Team"), in.addGroup("Offers")
		for i, id := range []string{ana, ben, team, spam} {
			in.say(id, false, "hello", inboxMinutesAgo(10-i))
		}
		in.do("set_watch_level", `{"chatID": %s, "level": "muted"}`, spam)
		in.do("set_category", `{"chatID": %s, "category": "work"}`, ben)
		in.do("mark_read", `{"chatID": %s}`, ana)
		for arguments, want := range map[string][]string{
			`"kind": null`: {"Team", "Ben", "Ana"}, `"kind": "dm"`: {"Ben", "Ana"}, `"kind": "group"`: {"Team"}, `"unreadOnly": true`: {"Team", "Ben"},
			`"watchLevel": "muted"`: {"Offers"}, `"query": "offer"`: {"Offers"}, `"category": "Work"`: {"Ben"}, `"category": "general"`: {"Team", "Ana"},
		} {
			var got []string
			for cursor, more := "", true; more; more = cursor != "" {
				page := in.ask("list_chats", `{"limit": 1, "cursor": %s, `+arguments+`}`, cursor)
				got, cursor = append(got, inboxTitles(page.Chats)...), page.NextCursor
			}
			in.expect(arguments, got, want...)
		}
		in.expectIn(in.do("get_chat_info", `{"chatID": %s}`, team), `"kind":"group"`, `"participantCount":2`, `"isMe":true`, `"watchLevel":"normal"`)
	})
}

func TestAMessageToANumberIsSentOnceAndPaced(t *testing.T) {
	inboxOnEachBackend(t, func(_ *testing.T, in *inbox) {
		ana := in.addPerson("Ana", "14155550111")
		in.world.Configure(`"perChatSendGapMs": 600000, "allowed": [{"id": "*"}]`)
		first := in.ask("send_message", `{"chatID": "+1 (415) 555-0111", "text": "on my way"}`)
		in.say(ana, false, "wait!", time.Now().Add(time.Minute))
		again := in.ask("send_message", `{"chatID": %s, "text": "on my way"}`, ana)
		if first.ChatID != ana || first.Duplicate || !again.Duplicate || again.MarkedRead {
			in.tb.Errorf("got %+v, then %+v", first, again)
		}
		in.refused(chat.RateLimited, "send_message", `{"chatID": %s, "text": "nearly there"}`, ana)
		in.expect("Ana got", in.received(ana), "on my way")
		in.expect("pending", inboxTitles(in.ask("get_pending", `{}`).Items), "Ana")
	})
}

func TestASendSucceedsEvenWhenItsChatCannotBeMarkedRead(t *testing.T) {
	in := defaultInbox(t)
	in.world.Beeper.Inject(beepertest.Fault{Route: beepertest.RouteMarkRead})
	if got := in.ask("send_message", `{"chatID": %s, "text": "hi"}`, alice); got.Status != "sent" || got.MarkedRead {
		t.Errorf("got %+v", got)
	}
	if in.ask("mark_read", `{"chatID": %s}`, bob).Marked {
		t.Error("a chat with no message was marked")
	}
}

func TestAChatThatMayNotBeReadShowsInNoListOrSample(t *testing.T) {
	inboxOnEachBackend(t, func(_ *testing.T, in *inbox) {
		ana, closed, sendOnly := in.addPerson("Ana", "14155550111"), in.addGroup("Hidden"), in.addGroup("Board")
		in.say(ana, true, "plan open", inboxMinutesAgo(9))
		for _, id := range []string{closed, sendOnly} {
			in.say(id, true, "plan secret", time.Now().AddDate(-1, 0, 0))
			in.say(id, false, "plan secret too", inboxMinutesAgo(5))
			in.do("save_chat_notes", `{"chatID": %s, "text": "secret notes"}`, id)
			in.do("set_category", `{"chatID": %s, "category": "secret"}`, id)
		}
		earlier := in.ask("cleanup_plan", `{}`).PlanID
		in.world.Configure(fmt.Sprintf(`"allowed": [{"id": %q}, {"id": %q, "canRead": false}]`, ana, sendOnly))

		for _, c := range []struct{ tool, arguments, shows string }{
			{"list_chats", `{}`, `"withheld":1`}, {"get_pending", `{}`, `"withheld":2`}, {"search_messages", `{"query": "plan"}`, `"withheld":4`},
			{"get_my_messages", `{"category": "general"}`, "plan open"}, {"get_my_messages", `{"category": "secret"}`, `"messages":[]`},
			{"get_voice", `{"chatID": "` + ana + `"}`, "plan open"}, {"list_stale_profiles", `{}`, `"withheld":2`},
			{"cleanup_plan", `{}`, `"withheld":2`}, {"cleanup_plan", `{"planID": "` + earlier + `"}`, `"withheld":2`},
			{"get_chat_info", `{"chatID": "` + sendOnly + `"}`, `"rights":["send"]`},
		} {
			text := in.do(c.tool, c.arguments)
			if in.expectIn(text, c.shows); strings.Contains(text, "secret") || strings.Contains(text, "Hidden") || strings.Contains(text, closed) {
				in.tb.Errorf("%s gave %s", c.tool, text)
			}
		}
		for _, tool := range []string{"read_history", "get_voice", "get_my_messages", "unsnooze", "mark_read", "mute_chat", "leave_group"} {
			in.refused(chat.Forbidden, tool, `{"chatID": %s}`, sendOnly)
		}
	})
}

func TestWithNothingAllowedChatsAreOnlyNamed(t *testing.T) {
	in := whatsAppInbox(t)
	ana := in.addPerson("Ana", "14155550111")
	in.say(ana, false, "hello", time.Now())
	in.world.Configure("")
	got := in.ask("list_chats", `{}`)
	if len(got.Chats) != 1 || got.Chats[0].ChatID != ana || got.Chats[0].Title != "Ana" || got.Chats[0].Unread != 0 || len(got.Chats[0].Rights) != 0 {
		t.Errorf("got %+v", got.Chats)
	}
	in.expectIn(got.Hint, "chatferry allow CHAT --backend whatsapp")

	in.world.Configure(`"allowed": [{"id": "14155550111@c.us", "name": "Ana", "canSend": false}, {"id": "*", "backend": "beeper"}]`)
	in.expectIn(in.do("list_allowed", `{}`), `"allowed":[{"chatID":"14155550111@c.us","name":"Ana","rights":["read"]}]`, `"otherChats":[]`)
	in.expectIn(in.do("status", `{}`), `"connection":"open"`, `"pending":1`, `"Messages":"1"`, `"lastActivity"`)
}

func TestStatusAnswersWhenTheServiceIsDownAndTheConfigIsBroken(t *testing.T) {
	in := defaultInbox(t)
	_ = in.world.Beeper.Close()
	in.world.Configure(`"allow": []`)
	got := use[struct{ Connection, Reason, ConfigPath, ConfigError string }](in.client, "status", `{}`)
	if got.Connection != "gave_up" || got.Reason == "" || got.ConfigPath != filepath.Join(in.world.Home, "config.json") || !strings.Contains(got.ConfigError, `"allow"`) {
		t.Errorf("got %+v", got)
	}
}

func TestBadArgumentsToTheInboxToolsAreRefused(t *testing.T) {
	in := defaultInbox(t)
	const chatID = `"chatID": "` + alice + `"`
	for _, c := range [][2]string{
		{"list_chats", `"kind": "dm", "groupsOnly": true`}, {"list_chats", `"limit": 201`}, {"read_history", chatID + `, "cursor": "50"`},
		{"search_messages", `"query": " "`}, {"search_messages", `"query": "a", "since": "03/04/2026"`},
		{"send_message", chatID + `, "text": " "`}, {"send_message", chatID + `, "text": "` + strings.Repeat("a", 4097) + `"`},
		{"snooze", chatID + `, "until": "2020-01-01T00:00:00Z"`}, {"mute_chat", chatID + `, "until": "yesterday"`},
		{"set_watch_level", chatID + `, "level": "loud"`}, {"set_category", chatID + `, "category": "two words"`},
		{"get_my_messages", ``}, {"get_my_messages", chatID + `, "category": "work"`},
		{"archive_chats", `"chatIDs": []`}, {"leave_group", chatID}, {"cleanup_plan", `"inactiveDays": 3651`}, {"cleanup_plan", `"offset": 5`},
	} {
		in.refused(chat.Validation, c[0], "{"+c[1]+"}")
	}
}
