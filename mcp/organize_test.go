package mcp_test

import (
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chatferry/chatferry/internal/apptest"
	"github.com/chatferry/chatferry/internal/beeper/beepertest"
	"github.com/chatferry/chatferry/internal/chat"
)

func TestAPlanAppliesOnceAcrossProcesses(t *testing.T) {
	in := defaultInbox(t)
	plan := in.ask("cleanup_plan", `{}`).PlanID
	answers := make([]string, 2)
	var both sync.WaitGroup
	for i, c := range []*client{in.client, connectInbox(t, in.world, nil)} {
		both.Go(func() { answers[i] = textOf(c.call("cleanup_apply", `{"planID": %s, "chatIDs": [%s]}`, plan, family)) })
	}
	both.Wait()
	in.expectIn(strings.Join(answers, "\n"), `"left":["`+family+`"]`, "VALIDATION: this plan has been applied")
	if count := in.world.Beeper.Requests(beepertest.RouteLeave); count != 1 {
		t.Errorf("the group was left %d times", count)
	}
}

func TestACleanUpSparesGroupsThatMatterAgainOrMayNotBeLeft(t *testing.T) {
	inboxOnEachBackend(t, func(_ *testing.T, in *inbox) {
		watched, revived, guarded, dead := in.addGroup("Watched"), in.addGroup("Revived"), in.addGroup("Guarded"), in.addGroup("Dead")
		in.world.Configure(fmt.Sprintf(`"allowed": [{"id": "*", "canLeave": true}, {"id": %q}]`, guarded))
		plan := in.ask("cleanup_plan", `{}`)
		for _, group := range plan.Groups {
			if group.CanLeave == (group.ChatID == guarded) {
				in.tb.Errorf("got %+v", group)
			}
		}
		in.do("set_watch_level", `{"chatID": %s, "level": "full"}`, watched)
		in.say(revived, true, "I'm back", time.Now())

		got := in.ask("cleanup_apply", `{"planID": %s, "chatIDs": %s}`, plan.PlanID, []string{watched, revived, guarded, dead, dead})
		in.expect("left", got.Left, dead)
		in.expectIn(fmt.Sprint(got.Failed), "full watch", "has written there", "FORBIDDEN")
		if !in.isMember(watched) || !in.isMember(revived) || !in.isMember(guarded) {
			in.tb.Error("a spared group was left")
		}
	})
}

func TestALongPlanIsPagedAndItsOutcomeCounted(t *testing.T) {
	in := beeperInbox(t)
	in.world.Configure(`"allowed": [{"id": "*"}]`)
	for i := range 250 {
		in.addGroup(fmt.Sprint("Group ", i))
	}
	var ids []string
	plan := in.ask("cleanup_plan", `{}`)
	for ; ; plan = in.ask("cleanup_plan", `{"planID": %s, "offset": %s}`, plan.PlanID, plan.NextOffset) {
		if ids = append(ids, inboxColumn(plan.Groups, func(c inboxChat) string { return c.ChatID })...); plan.NextOffset == 0 {
			break
		}
	}
	in.expectIn(plan.Hint, "--leave")
	text := in.do("cleanup_apply", `{"planID": %s, "chatIDs": %s}`, plan.PlanID, ids)
	if in.expectIn(text, `"status":"failed"`, `"failed":250`); len(text) > 20_000 || len(plan.Groups) == 250 {
		t.Errorf("the last page has %d groups, and the outcome %d bytes", len(plan.Groups), len(text))
	}
}

func TestArchivingChecksTheWholeBatchFirst(t *testing.T) {
	inboxOnEachBackend(t, func(_ *testing.T, in *inbox) {
		ana, empty := in.addPerson("Ana", "14155550111"), in.addGroup("Empty")
		in.say(ana, false, "hello", time.Now())
		in.expectIn(in.refused(chat.Validation, "archive_chats", `{"chatIDs": [%s, %s]}`, ana, empty), empty)
		in.expect("pending", inboxTitles(in.ask("get_pending", `{}`).Items), "Ana")
	})
}

func TestABatchSaysWhichChatsFailedHalfWay(t *testing.T) {
	in := defaultInbox(t)
	in.world.Beeper.Inject(beepertest.Fault{Route: beepertest.RouteArchive, Skip: 1})
	in.expectIn(in.do("unarchive_chats", `{"chatIDs": [%s, %s]}`, alice, bob), `"unarchived":["`+alice+`"]`, `"failed":[{"chatID":"`+bob)
}

func TestMutingAndLeavingReachTheNetwork(t *testing.T) {
	inboxOnEachBackend(t, func(_ *testing.T, in *inbox) {
		team := in.addGroup("Team")
		in.say(team, false, "hello", time.Now())
		for _, tool := range []string{"mute_chat", "unmute_chat"} {
			if in.do(tool, `{"chatID": %s}`, team); in.ask("get_chat_info", `{"chatID": %s}`, team).Muted != (tool == "mute_chat") {
				in.tb.Errorf("%s changed nothing", tool)
			}
		}
		if in.do("leave_group", `{"chatID": %s}`, team); in.isMember(team) {
			in.tb.Error("the group was not left")
		}
	})
}

func TestALeftGroupIsMutedAndKeepsItsHistory(t *testing.T) {
	in := whatsAppInbox(t)
	team := in.addGroup("Team")
	in.say(team, false, "hello", time.Now())
	in.expectIn(in.do("mute_chat", `{"chatID": %s, "until": "8h"}`, team), `"until"`)
	in.do("leave_group", `{"chatID": %s}`, team)
	in.expect("on muted watch", inboxTitles(in.ask("list_chats", `{"watchLevel": "muted"}`).Chats), "Team")
	in.expect("history", inboxTexts(in.ask("read_history", `{"chatID": %s}`, team).Messages), "hello")
	in.do("set_watch_level", `{"chatID": %s, "level": "normal"}`, team)
	in.expect("inactive groups", inboxTitles(in.ask("cleanup_plan", `{}`).Groups))
}

func TestWhatANetworkCannotDoIsUnsupported(t *testing.T) {
	w := apptest.New(t)
	c := connectInbox(t, w, nil)
	group := w.Beeper.AddChat(beepertest.Chat{AccountID: beepertest.SignalAccount, Group: true})
	c.refused(chat.Unsupported, "leave_group", `{"chatID": %s}`, group.ID)
	c.refused(chat.Unsupported, "mute_chat", `{"chatID": %s, "until": "8h"}`, group.ID)
}
