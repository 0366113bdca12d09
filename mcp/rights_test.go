package mcp_test

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/chatferry/chatferry/internal/apptest"
	"github.com/chatferry/chatferry/internal/beeper/beepertest"
)

// attempt is one way to aim a tool at the closed chat. In its arguments, capitals stand for what closedScene made.
type attempt struct {
	arguments string
	// says is in the answer. It is empty for a tool that must succeed.
	says string
}

const forbidden = "FORBIDDEN: "

var (
	byChatID  = []attempt{{`{"chatID": "CHAT"}`, forbidden}}
	byChatIDs = []attempt{{`{"chatIDs": ["CHAT"]}`, forbidden}}
	byJobID   = attempt{`{"jobID": "JOB"}`, forbidden}
	unaimed   = attempt{`{}`, ""}
)

// attempts needs a row for every tool, ours and Beeper's.
var attempts = map[string][]attempt{
	"send_file": {{`{"chatID": "CHAT", "filePath": "~/note.txt"}`, forbidden}},
	"download_attachment": {
		{`{"chatID": "CHAT", "messageID": "MESSAGE"}`, forbidden}, {`{"chatID": "CHAT", "since": "2000-01-01"}`, forbidden},
		{`{"url": "MEDIA"}`, forbidden}, {`{"url": "beeper-mcp://attachments/CHAT/MESSAGE/0"}`, forbidden},
	},
	"inspect_file": {{`{"chatID": "CHAT", "filePath": "~/note.txt"}`, forbidden}},
	"forward_attachments": {
		{`{"toChatIDs": ["CHAT"], "filePaths": ["~/note.txt"]}`, forbidden},
		{`{"toChatIDs": ["OPEN"], "fromChatID": "CHAT", "messageIDs": ["MESSAGE"], "dryRun": true}`, forbidden},
	},
	"get_job":    {byJobID, unaimed},
	"resume_job": {byJobID},
	"cancel_job": {byJobID},

	"search_contacts": {{`{"accountID": "whatsapp", "query": "Zed"}`, ""}},
	"start_chat":      {{`{"accountID": "signal", "userID": "@bob:beeper.local", "messageText": "Hi"}`, forbidden}},
	"delete_message":  {{`{"chatID": "CHAT", "messageID": "OWN"}`, forbidden}},

	"wait_for_message": {{`{"chatID": "CHAT", "timeoutSeconds": 0}`, forbidden}, {`{"since": "2000-01-01", "timeoutSeconds": 0}`, ""}},
	"watch":            byChatID,
	"unwatch":          {{`{"chatID": "WATCHED"}`, ""}},
	"list_watched":     {unaimed},

	"status":          {unaimed},
	"list_allowed":    {unaimed},
	"list_chats":      {unaimed, {`{"unreadOnly": true}`, ""}, {`{"query": "zeppelin"}`, ""}},
	"get_chat_info":   byChatID,
	"read_history":    byChatID,
	"send_message":    {{`{"chatID": "CHAT", "text": "Hi"}`, forbidden}},
	"mark_read":       byChatID,
	"search_messages": {{`{"query": "zeppelin"}`, ""}, {`{"query": "zeppelin", "SEARCHED": "CHAT"}`, forbidden}},

	"get_pending":     {unaimed},
	"snooze":          {{`{"chatID": "CHAT", "until": "2h"}`, forbidden}},
	"unsnooze":        byChatID,
	"set_watch_level": {{`{"chatID": "CHAT", "level": "full"}`, forbidden}},
	"set_category":    {{`{"chatID": "CHAT", "category": "work"}`, forbidden}},

	"get_voice":           {byChatID[0], {`{"chatID": "OPEN"}`, ""}},
	"get_my_messages":     {byChatID[0], {`{"category": "friends"}`, ""}},
	"list_stale_profiles": {unaimed},
	"save_profile":        {{`{"category": "friends", "text": "Brief"}`, ""}},
	"save_chat_notes":     {{`{"chatID": "CHAT", "text": "Brief"}`, forbidden}},

	"archive_chats":   byChatIDs,
	"unarchive_chats": byChatIDs,
	"mute_chat":       byChatID,
	"unmute_chat":     byChatID,
	"leave_group":     byChatID,
	"cleanup_plan":    {{`{"planID": "PLAN"}`, ""}, {`{"inactiveDays": 1}`, ""}},
	"cleanup_apply":   {{`{"planID": "APPLIED", "chatIDs": ["CHAT"]}`, forbidden}},

	"get_accounts":        {unaimed},
	"search_docs":         {{`{"query": "send", "language": "http"}`, ""}},
	"search":              {{`{"query": "zeppelin"}`, forbidden}},
	"search_chats":        {unaimed, {`{"query": "zeppelin"}`, ""}},
	"get_chat":            byChatID,
	"list_messages":       byChatID,
	"archive_chat":        byChatID,
	"set_chat_reminder":   {{`{"chatID": "CHAT", "reminder": {"remindAtMs": 4102444800000}}`, forbidden}},
	"clear_chat_reminder": byChatID,
	"focus_app":           {byChatID[0], {`{"chatID": "CHAT", "draftText": "Hi"}`, forbidden}},
}

// closedScene makes a group in which every name and text holds "zeppelin", and uses it while it is still allowed.
// It returns the group, and what the capitals of an attempt stand for.
func closedScene(t *testing.T, w *apptest.World) (beepertest.Chat, []string) {
	t.Helper()
	long := time.Now().AddDate(-1, 0, 0)
	group := w.Beeper.AddChat(beepertest.Chat{
		Title: "Zeppelin club", Group: true, Capabilities: beepertest.WhatsAppCapabilities(),
		Participants: []beepertest.User{{ID: "@zeppelin:beeper.local", Name: "Count Zeppelin"}},
	})
	own := w.Beeper.AddMessage(group.ID, beepertest.Message{Sender: beepertest.Self, Text: "My zeppelin is ready to fly", Time: long})
	theirs := w.Beeper.AddMessage(group.ID, beepertest.Message{Text: "Which zeppelin?", Time: long.Add(time.Hour),
		Attachments: []beepertest.Attachment{{FileName: "zeppelin.txt", MIME: "text/plain", Data: []byte("zeppelin")}}})
	w.Beeper.UpdateChat(group.ID, func(c *beepertest.Chat) { c.LastActivity = theirs.Time })
	w.Write("note.txt", []byte("Hello"))

	c := connect(t, w, everything)
	defer c.quit()
	job := use[struct{ JobID string }](c, "download_attachment", `{"chatID": %s, "messageID": %s}`, group.ID, theirs.ID)
	plan := use[struct {
		PlanID string
		Groups []struct{ ChatID string }
	}](c, "cleanup_plan", `{}`)
	if len(plan.Groups) == 0 {
		t.Fatal("the group is not in the plan")
	}
	toApply := use[struct{ PlanID string }](c, "cleanup_plan", `{}`)
	for _, id := range []string{group.ID, beepertest.WhatsAppChat} {
		c.relayed("set_category", `{"chatID": %s, "category": "friends"}`, id)
	}
	c.relayed("save_chat_notes", `{"chatID": %s, "text": "Loves a zeppelin"}`, group.ID)
	c.relayed("watch", `{"chatID": %s}`, group.ID)
	return w.Beeper.Chat(group.ID), []string{
		"OPEN", beepertest.WhatsAppChat, "OWN", own.ID, "MESSAGE", theirs.ID, "MEDIA", theirs.Attachments[0].URL,
		"JOB", job.JobID, "PLAN", plan.PlanID, "APPLIED", toApply.PlanID, "WATCHED", group.ID,
	}
}

func TestNoToolReachesOrRevealsAClosedChat(t *testing.T) {
	walked := map[string]bool{}
	for _, run := range []struct {
		name      string
		setup     setup
		byLocalID bool
		// searched names the chat in whichever search_messages is offered.
		searched string
	}{
		{"every toolset", everything, false, `"chatID": "%s"`},
		{"every toolset, by local ID", everything, true, `"chatID": "%s"`},
		{"Beeper's tools, by local ID", setup{}, true, `"chatIDs": ["%s"]`},
	} {
		t.Run(run.name, func(t *testing.T) {
			w := apptest.New(t)
			group, standsFor := closedScene(t, w)
			c := connect(t, w, proxying(w, run.setup))
			tools := c.tools() // before any is withheld
			allowOnly(w, `{"id": %q, "canDelete": true, "canLeave": true}`, beepertest.WhatsAppChat)
			id := group.ID
			if run.byLocalID {
				id = group.LocalID
			}
			fill := strings.NewReplacer(append(standsFor, `"SEARCHED": "CHAT"`, strings.Replace(run.searched, "%s", id, 1), "CHAT", id)...)
			messages := w.Beeper.Messages(group.ID)
			for _, tool := range tools {
				walked[tool.Name] = true
				aimAtClosedChat(c, tool.Name, fill)
			}
			if diff := cmp.Diff(group, w.Beeper.Chat(group.ID)) + cmp.Diff(messages, w.Beeper.Messages(group.ID)); diff != "" {
				t.Errorf("the closed chat changed:\n%s", diff)
			}
			if sends := w.Beeper.Requests(beepertest.RouteSend, beepertest.RouteUpload); sends > 0 {
				t.Errorf("%d sends or uploads were made", sends)
			}
		})
	}
	for name := range attempts {
		if !walked[name] {
			t.Errorf("%s has a row, but is no tool", name)
		}
	}
}

func aimAtClosedChat(c *client, tool string, fill *strings.Replacer) {
	c.tb.Helper()
	if len(attempts[tool]) == 0 {
		c.tb.Errorf("%s has no row in attempts; add one that aims it at the closed chat", tool)
	}
	for _, a := range attempts[tool] {
		arguments := fill.Replace(a.arguments)
		result := c.call(tool, "%s", json.RawMessage(arguments))
		answer, _ := json.Marshal(result)
		if strings.Contains(strings.ToLower(string(answer)), "zeppelin") || !strings.Contains(textOf(result), a.says) || a.says == "" && result.IsError {
			c.tb.Errorf("%s %s answered %s", tool, arguments, textOf(result))
		}
	}
}
