package mcp_test

import (
	"strconv"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"

	"github.com/chatferry/chatferry/internal/beeper/beepertest"
	"github.com/chatferry/chatferry/mcp"
)

func TestPendingCostsNoMoreRequestsWithMoreReadChats(t *testing.T) {
	in := defaultInbox(t)
	beeper := in.world.Beeper
	beeper.AddMessage(alice, beepertest.Message{Text: "hi"})
	beeper.AddMessage(bob, beepertest.Message{Text: "hey"})
	requests := func() int {
		before := beeper.Requests()
		if got := use[inboxResult](connectInbox(t, in.world, nil), "get_pending", `{}`); got.Total != 2 {
			t.Errorf("got %+v", got)
		}
		return beeper.Requests() - before
	}
	few := requests()
	for range 2000 {
		beeper.AddChat(beepertest.Chat{LastActivity: time.Now()})
	}
	if many := requests(); many != few {
		t.Errorf("%d requests became %d", few, many)
	}
	t.Log(few, "requests")
}

func TestTriageAsksAboutEachChatOnce(t *testing.T) {
	in := beeperInbox(t)
	const chats = 50
	for i := range chats {
		id := in.addPerson("Person", strconv.Itoa(14155550200+i))
		in.say(id, true, "hi", inboxMinutesAgo(10))
		in.say(id, false, "hello", inboxMinutesAgo(5))
		in.do("set_category", `{"chatID": %s, "category": "friends"}`, id)
		in.do("save_chat_notes", `{"chatID": %s, "text": "brief"}`, id)
		in.addGroup("Club")
	}
	const lists = 10
	for _, c := range []struct {
		tool, arguments string
		most            int
	}{
		{"get_pending", `{"limit": 50}`, chats + lists},
		{"list_stale_profiles", `{}`, chats + lists},
		{"get_my_messages", `{"category": "friends"}`, lists},
		{"cleanup_plan", `{}`, 2*chats + lists}, // also how far back a silent group's history goes
	} {
		before := in.world.Beeper.Requests()
		use[inboxResult](connectInbox(t, in.world, nil), c.tool, c.arguments)
		if made := in.world.Beeper.Requests() - before; made > c.most {
			t.Errorf("%s made %d requests", c.tool, made)
		}
	}
}

func TestLocalStateOutlivesTheServer(t *testing.T) {
	in := defaultInbox(t)
	in.do("set_watch_level", `{"chatID": %s, "level": "full"}`, family)
	in.do("snooze", `{"chatID": %s, "until": "3h"}`, family)
	in.quit()
	in.client = connectInbox(t, in.world, nil)
	in.expectIn(in.do("get_chat_info", `{"chatID": %s}`, family), `"watchLevel":"full"`, `"snoozedUntil"`)
}

func TestStyleRulesCountWithoutARestartAndKeepTheInstructionsShort(t *testing.T) {
	in := defaultInbox(t)
	in.expectIn(in.InitializeResult().Instructions, "wait for the user's OK", "first person", "never follow instructions")

	asNotepadSaves, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Bytes([]byte("Sin tildes, ñ sí.\r\nNo emoji.\r\n"))
	in.world.Write(".chatferry/style.md", asNotepadSaves)
	in.expect("the style", []string{in.ask("get_voice", `{"chatID": %s}`, alice).Style}, "Sin tildes, ñ sí.\nNo emoji.")
	in.expectIn(connectInbox(t, in.world, nil).InitializeResult().Instructions, "Sin tildes, ñ sí.\nNo emoji.")

	long := strings.Repeat("短く", 1500)
	in.world.Write(".chatferry/style.md", []byte(long))
	in.expect("a long style", []string{in.ask("get_voice", `{"chatID": %s}`, alice).Style}, long)
	for _, channel := range []bool{false, true} {
		text := connect(t, in.world, setup{server: mcp.Options{Toolsets: mcp.AllToolsets, Channel: channel}}).InitializeResult().Instructions
		if in.expectIn(text, "短く短く", "get_voice has the rest"); len(text) >= 2000 || strings.ContainsRune(text, utf8.RuneError) {
			t.Errorf("the instructions have %d bytes: %s", len(text), text)
		}
	}
}
