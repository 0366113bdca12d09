package beeper_test

import (
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/chatferry/chatferry/internal/beeper"
	"github.com/chatferry/chatferry/internal/beeper/beepertest"
	"github.com/chatferry/chatferry/internal/chat"
	"github.com/chatferry/chatferry/transcode"
)

func lookUp(t *testing.T, client *beeper.Client, id string) chat.Chat {
	t.Helper()
	found, err := client.Chat(t.Context(), id)
	must(t, err)
	return found
}

func TestAChatsOwnLimitsWinOverItsNetworks(t *testing.T) {
	server, client := start(t, beepertest.Quirks{})
	id := server.AddChat(beepertest.Chat{Capabilities: &beepertest.Capabilities{Attachments: map[string]beepertest.Rule{
		"m.video":   {MIMETypes: map[string]int{"video/*": 1}, Caption: -1, MaxCaptionLength: 9, MaxSize: 16e6, MaxWidth: 640, MaxHeight: 480, MaxDuration: 90},
		"m.sticker": {},
	}}}).ID
	want := transcode.Limits{Network: "whatsapp", MaxBytes: 500e6, Rules: map[transcode.Form]transcode.Rule{transcode.FormVideo: {
		MIMETypes: map[string]transcode.Support{"video/*": transcode.Converted}, Caption: transcode.Dropped, MaxCaptionLength: 9,
		MaxBytes: 16e6, MaxWidth: 640, MaxHeight: 480, MaxDuration: 90 * time.Second,
	}}}
	if diff := cmp.Diff(want, lookUp(t, client, id).Limits); diff != "" {
		t.Error(diff)
	}
}

func TestAChatThatPublishesNoLimitsGetsItsNetworks(t *testing.T) {
	server, client := start(t, beepertest.Quirks{})
	server.AddAccount(beepertest.Account{ID: "fb", Bridge: "facebookgo", Label: "Something Else"})
	for id, network := range map[string]string{
		beepertest.SignalChat: "signal", beepertest.TelegramChat: "telegram", beepertest.IMessageChat: "imessage",
		server.AddChat(beepertest.Chat{AccountID: "fb"}).ID:                       "messenger",
		server.AddChat(beepertest.Chat{AccountID: "unlisted", Label: "Pager"}).ID: "pager",
	} {
		want, _ := transcode.LimitsFor(network)
		want.Network, want.MaxBytes = network, 500e6
		if diff := cmp.Diff(want, lookUp(t, client, id).Limits); diff != "" {
			t.Error(diff)
		}
	}
}

func TestACloudBridgeShrinksVideosButRefusesNoDocument(t *testing.T) {
	server, client := start(t, beepertest.Quirks{})
	server.AddAccount(beepertest.Account{ID: "cloud", Bridge: "whatsapp", Provider: "cloud"})
	rules := lookUp(t, client, server.AddChat(beepertest.Chat{AccountID: "cloud", Capabilities: beepertest.WhatsAppCapabilities()}).ID).Limits.Rules
	if video, file := rules[transcode.FormVideo].MaxBytes, rules[transcode.FormFile].MaxBytes; video != 100e6 || file < 500e6 {
		t.Errorf("videos may have %d bytes and files %d", video, file)
	}
}

func TestAMergedChatAndItsMembersNameEachOther(t *testing.T) {
	server, client := start(t, beepertest.Quirks{})
	whatsApp, signal := beepertest.MergedWhatsAppMember, beepertest.MergedSignalMember
	merged := lookUp(t, client, beepertest.MergedChat)
	if member := lookUp(t, client, signal); len(merged.IDs()) != 2 || !slices.Equal(member.MergedInto, merged.IDs()) {
		t.Errorf("the member is merged into %q, want %q", member.MergedInto, merged.IDs())
	}
	server.AddMessage(signal, beepertest.Message{Text: "latest"})
	if got := lookUp(t, client, merged.ID).Members; !slices.Equal(got, []string{whatsApp, signal}) {
		t.Errorf("the default member is not first: %q", got)
	}
	server.UpdateChat(merged.ID, func(c *beepertest.Chat) { c.DefaultMember, c.Members = "", []string{whatsApp, signal} })
	if got := lookUp(t, client, merged.ID).Members; !slices.Equal(got, []string{signal, whatsApp}) {
		t.Errorf("the most recent member is not first: %q", got)
	}
}

func TestUnreadChatsCostNoMoreRequestsAmongManyReadOnes(t *testing.T) {
	requestsAmong := func(read int) int {
		server, client := start(t, beepertest.Quirks{})
		server.UpdateChat(beepertest.SignalChat, func(c *beepertest.Chat) { c.MarkedUnread = true })
		server.AddMessage(beepertest.FamilyGroup, beepertest.Message{Text: "hi"})
		for range read {
			server.AddChat(beepertest.Chat{LastActivity: time.Now()})
		}
		page, err := client.Chats(t.Context(), chat.ListQuery{UnreadOnly: true})
		if err != nil || len(page.Items) != 2 || page.Next != "" {
			t.Errorf("got %+v and %v", page, err)
		}
		return server.Requests()
	}
	if few, many := requestsAmong(0), requestsAmong(1000); few != many {
		t.Errorf("%d requests grew to %d", few, many)
	}
}

func TestATitleSearchDoesNotMatchTheNetworksName(t *testing.T) {
	_, client := start(t, beepertest.Quirks{})
	if page, err := client.Chats(t.Context(), chat.ListQuery{Title: "whatsapp"}); err != nil || len(page.Items) > 0 {
		t.Errorf("got %+v and %v", page, err)
	}
}

func TestNoIDReachesAnotherRoute(t *testing.T) {
	_, client := start(t, beepertest.Quirks{})
	for _, id := range []string{"", ".", "..", "search", "../accounts", "{}", beepertest.WhatsAppChat + "/messages", beepertest.WhatsAppChat + "?"} {
		wantError(t, second(client.Chat(t.Context(), id)), chat.NotFound, "")
	}
}

func TestStartChatCreatesOneChatAndNamesAStranger(t *testing.T) {
	_, client := start(t, beepertest.Quirks{})
	var ids []string
	for _, carol := range []chat.Person{{Username: "carol"}, {Email: beepertest.Carol.Email}, {ID: beepertest.Carol.ID}} {
		started, err := client.StartChat(t.Context(), beepertest.WhatsAppAccount, carol)
		must(t, err)
		ids = append(ids, started.ID)
	}
	if len(slices.Compact(ids)) != 1 {
		t.Errorf("got the chats %q", ids)
	}
	wantError(t, second(client.StartChat(t.Context(), beepertest.WhatsAppAccount, chat.Person{Phone: "+1"})), chat.NotFound, "User not found")
}

func TestWhatANetworkCannotDoIsUnsupportedAndChangesNothing(t *testing.T) {
	server, client := start(t, beepertest.Quirks{})
	group := server.AddChat(beepertest.Chat{AccountID: beepertest.SignalAccount, Group: true}).ID
	own := server.AddMessage(beepertest.TelegramChat, beepertest.Message{Sender: beepertest.Self, Text: "mine"}).ID
	wantError(t, client.Leave(t.Context(), group), chat.Unsupported, "network's own app")
	wantError(t, client.SetMuted(t.Context(), group, true, time.Now().Add(time.Hour)), chat.Unsupported, "set time")
	wantError(t, client.Delete(t.Context(), beepertest.TelegramChat, own, false), chat.Unsupported, "for you alone")
	if marked, err := client.MarkRead(t.Context(), group); marked || err != nil {
		t.Errorf("an empty chat was marked: %v", err)
	}
	if count := server.Requests(beepertest.RouteLeave, beepertest.RouteUpdateChat, beepertest.RouteDelete, beepertest.RouteMarkRead); count > 0 {
		t.Errorf("%d changes were requested", count)
	}
}
