package mcp_test

import (
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/chatferry/chatferry/internal/apptest"
	"github.com/chatferry/chatferry/internal/beeper/beepertest"
	"github.com/chatferry/chatferry/internal/chat"
	"github.com/chatferry/chatferry/internal/whatsapp/watest"
	"github.com/chatferry/chatferry/mcp"
)

const inboxAllowsAll = apptest.NoPacing + `, "allowed": [{"id": "*", "canLeave": true}]`

// inbox is a client with every toolset, and the far side of whichever backend it uses.
type inbox struct {
	*client
	world *apptest.World

	addPerson func(name, phone string) (chatID string)
	addGroup  func(title string) (chatID string)
	// say adds a message, the user's own or another person's, and returns its ID.
	say      func(chatID string, own bool, text string, at time.Time) string
	sendFile func(chatID, name, content string)
	received func(chatID string) []string
	isMember func(groupID string) bool
}

func connectInbox(tb testing.TB, w *apptest.World, backend chat.Backend) *client {
	tb.Helper()
	return connect(tb, w, setup{server: mcp.Options{Toolsets: mcp.AllToolsets}, backend: backend})
}

func inboxOnEachBackend(t *testing.T, check func(*testing.T, *inbox)) {
	t.Helper()
	t.Run("beeper", func(t *testing.T) { check(t, beeperInbox(t)) })
	t.Run("whatsapp", func(t *testing.T) { check(t, whatsAppInbox(t)) })
}

func beeperInbox(t *testing.T) *inbox {
	t.Helper()
	w := apptest.New(t, beepertest.Options{Empty: true})
	w.Configure(inboxAllowsAll)
	w.Beeper.AddAccount(beepertest.Account{ID: beepertest.WhatsAppAccount, Bridge: "whatsapp", Label: "WhatsApp"})
	add := func(title string, group bool, with beepertest.User) string {
		return w.Beeper.AddChat(beepertest.Chat{Title: title, Group: group, Participants: []beepertest.User{with}, Capabilities: beepertest.WhatsAppCapabilities()}).ID
	}
	return &inbox{
		client: connectInbox(t, w, nil), world: w,
		addPerson: func(name, phone string) string {
			person := beepertest.User{ID: "@" + phone + ":beeper.local", Name: name, Phone: "+" + phone}
			w.Beeper.AddContact(beepertest.WhatsAppAccount, person)
			return add(name, false, person)
		},
		addGroup: func(title string) string { return add(title, true, beepertest.Bob) },
		say: func(chatID string, own bool, text string, at time.Time) string {
			message := beepertest.Message{Text: text, Time: at}
			if own {
				message.Sender = beepertest.Self
			}
			return w.Beeper.AddMessage(chatID, message).ID
		},
		sendFile: func(chatID, name, content string) {
			w.Beeper.AddMessage(chatID, beepertest.Message{Attachments: []beepertest.Attachment{{FileName: name, MIME: "text/plain", Data: []byte(content)}}})
		},
		received: func(chatID string) []string {
			return inboxColumn(w.Beeper.Received(chatID), func(r beepertest.Received) string { return r.Text })
		},
		isMember: func(groupID string) bool { return !w.Beeper.Chat(groupID).Left },
	}
}

func whatsAppInbox(t *testing.T) *inbox {
	t.Helper()
	w := apptest.New(t)
	w.Configure(inboxAllowsAll)
	server, backend := watest.Linked(t)
	people, groups := map[string]*watest.Person{}, map[string]*watest.Group{}
	return &inbox{
		client: connectInbox(t, w, backend), world: w,
		addPerson: func(name, phone string) string {
			person := server.AddContact(name, phone)
			people[person.ID()] = person
			return person.ID()
		},
		addGroup: func(title string) string {
			member := server.AddPerson("Bob", strconv.Itoa(12125550100+len(groups)))
			group := server.AddGroup(title, member)
			people[group.ID()], groups[group.ID()] = member, group
			return group.ID()
		},
		say: func(chatID string, own bool, text string, at time.Time) string {
			message := watest.Incoming{From: people[chatID], Group: groups[chatID], Text: text, Time: at}
			if own {
				message.From, message.To = server.Self, people[chatID]
			}
			return server.Deliver(message)
		},
		sendFile: func(chatID, name, content string) {
			server.Deliver(watest.Incoming{From: people[chatID], Message: server.Attach(watest.File{Name: name, MIME: "text/plain", Content: []byte(content)})})
		},
		received: func(chatID string) []string {
			return inboxColumn(slices.DeleteFunc(server.Sent(), func(s watest.Sent) bool { return s.ChatID != chatID }), watest.Sent.Text)
		},
		isMember: func(groupID string) bool { return server.InGroup(groups[groupID]) },
	}
}

// inboxResult holds the fields of every result of the inbox's tools.
type inboxResult struct {
	inboxChat
	Connection, Status, NextCursor, PlanID, JobID, Style, Hint string
	Total, Withheld, NextOffset                                int
	Duplicate, MarkedRead, Marked                              bool
	Chats, Items, Groups, Allowed, Failed                      []inboxChat
	Messages                                                   []inboxMessage
	Left, ChatSamples, CategorySamples                         []string
	Profile                                                    struct{ State, Text string }
}

type inboxChat struct {
	ChatID, Title, Reason, WatchLevel, Category, Error string
	Rights                                             []string
	Unread                                             int
	Muted, CanLeave                                    bool
	LatestIncoming                                     inboxMessage
}

type inboxMessage struct {
	MessageID, ChatID, Sender, Text string
	FromMe                          bool
	Attachments                     []struct {
		Index    int
		FileName string
	}
}

func (in *inbox) ask(tool, arguments string, values ...any) inboxResult {
	in.tb.Helper()
	return use[inboxResult](in.client, tool, arguments, values...)
}

// do calls a tool that must succeed, for its text.
func (in *inbox) do(tool, arguments string, values ...any) string {
	in.tb.Helper()
	result := in.call(tool, arguments, values...)
	if result.IsError {
		in.tb.Fatalf("%s failed: %s", tool, textOf(result))
	}
	return textOf(result)
}

func (in *inbox) expect(what string, got []string, want ...string) {
	in.tb.Helper()
	if !slices.Equal(got, want) {
		in.tb.Errorf("%s: got %.80q, want %.80q", what, got, want)
	}
}

func (in *inbox) expectIn(text string, parts ...string) {
	in.tb.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			in.tb.Errorf("%s is not in %s", part, text)
		}
	}
}

func inboxColumn[T any](rows []T, field func(T) string) (column []string) {
	for _, row := range rows {
		column = append(column, field(row))
	}
	return column
}

func inboxTitles(chats []inboxChat) []string {
	return inboxColumn(chats, func(c inboxChat) string { return c.Title })
}

func inboxTexts(messages []inboxMessage) []string {
	return inboxColumn(messages, func(m inboxMessage) string { return m.Text })
}

func inboxMinutesAgo(minutes int) time.Time {
	return time.Now().Add(-time.Duration(minutes) * time.Minute)
}

func TestAMorningsInboxIsTriagedAnsweredAndTidied(t *testing.T) {
	inboxOnEachBackend(t, func(t *testing.T, in *inbox) { //nolint:thelper // it is the test's body
		ana, ben := in.addPerson("Ana", "14155550111"), in.addPerson("Ben", "14155550112")
		team, club, school := in.addGroup("Team"), in.addGroup("Old club"), in.addGroup("School")
		in.say(club, true, "count me in", time.Now().AddDate(0, 0, -200))
		in.say(school, true, "thanks all", time.Now().AddDate(0, 0, -2))
		in.say(ana, true, "haha yesss", inboxMinutesAgo(600))
		in.say(team, false, "standup moved", inboxMinutesAgo(50))
		in.say(club, false, "who's coming?", inboxMinutesAgo(40))
		in.say(ben, false, "invoice attached soon", inboxMinutesAgo(30))
		question := in.say(ana, false, "lunch today?", inboxMinutesAgo(20))
		pending := func() []string { return inboxTitles(in.ask("get_pending", `{}`).Items) }

		in.expect("pending at first", pending(), "Ana", "Ben")
		in.do("set_watch_level", `{"chatID": %s, "level": "full"}`, team)
		got := in.ask("get_pending", `{"limit": 2}`)
		in.expect("pending with a watched group", inboxTitles(got.Items), "Team", "Ana")
		if last := got.Items[1]; got.Connection != "open" || got.Total != 3 || got.NextOffset != 2 || last.Reason != "unread" || last.LatestIncoming.MessageID != question {
			t.Errorf("got %+v", got)
		}
		in.do("snooze", `{"chatID": %s, "until": %s}`, ben, time.Now().Add(time.Hour))
		in.expect("pending after a snooze", pending(), "Team", "Ana")

		in.do("set_category", `{"chatID": %s, "category": "friends"}`, ana)
		voice := in.ask("get_voice", `{"chatID": %s}`, ana)
		in.expect("samples", append(voice.ChatSamples, voice.CategorySamples...), "haha yesss", "haha yesss")
		in.do("save_profile", `{"category": "friends", "text": "lower case, long vowels"}`)
		in.do("save_chat_notes", `{"chatID": %s, "text": "never formal"}`, ana)
		if voice = in.ask("get_voice", `{"chatID": %s}`, ana); voice.Profile.State != "fresh" || voice.Profile.Text != "lower case, long vowels" || voice.ChatSamples != nil {
			t.Errorf("got %+v", voice)
		}

		in.expect("history", inboxTexts(in.ask("read_history", `{"chatID": %s}`, ana).Messages), "lunch today?", "haha yesss")
		in.expect("pending after reading", pending(), "Team", "Ana")
		if sent := in.ask("send_message", `{"chatID": %s, "text": "yesss 1pm", "replyToMessageID": %s}`, ana, question); sent.Status != "sent" || !sent.MarkedRead {
			t.Errorf("got %+v", sent)
		}
		in.expect("Ana got", in.received(ana), "yesss 1pm")
		in.expect("typed by the user", inboxTexts(in.ask("get_my_messages", `{"category": "friends"}`).Messages), "haha yesss")

		in.do("archive_chats", `{"chatIDs": [%s]}`, team)
		in.expect("pending after replying and archiving", pending())
		in.do("unarchive_chats", `{"chatIDs": [%s]}`, team)
		in.do("unsnooze", `{"chatID": %s}`, ben)
		in.do("mark_read", `{"chatID": %s}`, team)
		in.expect("pending in the end", pending(), "Ben")

		plan := in.ask("cleanup_plan", `{"inactiveDays": 90}`)
		in.expect("inactive groups", inboxTitles(plan.Groups), "Old club")
		applied := in.ask("cleanup_apply", `{"planID": %s, "chatIDs": [%s, %s]}`, plan.PlanID, club, school)
		in.expect("left", applied.Left, club)
		if applied.Status != "partial" || len(applied.Failed) != 1 || applied.Failed[0].ChatID != school {
			t.Errorf("got %+v", applied)
		}
		in.do("resume_job", `{"jobID": %s}`, applied.JobID)
		if in.isMember(club) || !in.isMember(school) || !in.isMember(team) {
			t.Error("the wrong groups were left")
		}
		in.expect("groups", slices.Sorted(slices.Values(inboxTitles(in.ask("list_chats", `{"groupsOnly": true}`).Chats))), "School", "Team")
		in.expect("inactive groups afterwards", inboxTitles(in.ask("cleanup_plan", `{}`).Groups))
	})
}
