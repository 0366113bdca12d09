package beeper_test

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/chatferry/chatferry/internal/beeper"
	"github.com/chatferry/chatferry/internal/beeper/beepertest"
	"github.com/chatferry/chatferry/internal/chat"
	"github.com/chatferry/chatferry/transcode"
)

func TestASearchGivesExactlyWhatMatchesHoweverBeeperPages(t *testing.T) {
	server, client := start(t, beepertest.Quirks{})
	noon := time.Date(2026, 6, 1, 12, 0, 0, 0, time.FixedZone("", 2*3600))
	moment := rapid.Map(rapid.IntRange(0, 12), func(n int) time.Time { return noon.Add(time.Duration(n) * 250 * time.Millisecond) })
	words := rapid.SliceOfN(rapid.SampledFrom([]string{"red", "boat", "100%", "🎉", "été"}), 0, 3)
	rapid.Check(t, func(r *rapid.T) {
		server.SetQuirks(beepertest.Quirks{RepeatPages: rapid.Bool().Draw(r, "repeat"), EmptyPages: rapid.Bool().Draw(r, "empty")})
		id, wanted := server.AddChat(beepertest.Chat{}).ID, words.Draw(r, "wanted")
		query := chat.SearchQuery{
			ChatIDs: []string{id}, Words: strings.ToUpper(strings.Join(wanted, " ")),
			Since: moment.Draw(r, "since"), Until: moment.Draw(r, "until"), Limit: 5,
		}
		for range rapid.IntRange(0, 30).Draw(r, "count") {
			server.AddMessage(id, beepertest.Message{Time: moment.Draw(r, "time"), Text: strings.Join(words.Draw(r, "text"), " ")})
		}
		var got, want []string
		for _, m := range slices.Backward(server.Messages(id)) {
			lacksAWord := slices.ContainsFunc(wanted, func(word string) bool { return !strings.Contains(m.Text, word) })
			if !lacksAWord && !m.Time.Before(query.Since) && m.Time.Before(query.Until) {
				want = append(want, m.ID)
			}
		}
		for m, err := range chat.All(func(cursor string) (chat.Page[chat.Message], error) {
			query.Cursor = cursor
			return client.Search(t.Context(), query)
		}) {
			if err != nil {
				r.Fatal(err)
			}
			got = append(got, m.ID)
		}
		if !slices.Equal(got, want) {
			r.Fatalf("got %q, want %q", got, want)
		}
	})
}

func TestAListThatNeverMovesOnGivesWhatItHasOnceAndThenSaysSo(t *testing.T) {
	for body, want := range map[string]int{
		`{"items":[{"id":"1"}],"hasMore":true,"oldestCursor":"c"}`:  1,
		`{"items":[{"id":"1"}],"hasMore":true,"oldestCursor":null}`: 1,
		`{"items":[],"hasMore":true,"oldestCursor":"c"}`:            0,
	} {
		server, client := start(t, beepertest.Quirks{})
		server.Inject(beepertest.Fault{Route: beepertest.RouteMessages, Every: 1, Body: body})
		var given int
		var failure error
		for _, failure = range chat.All(func(cursor string) (chat.Page[chat.Message], error) {
			return client.Messages(t.Context(), chat.HistoryQuery{ChatID: beepertest.WhatsAppChat, Cursor: cursor})
		}) {
			if failure == nil {
				given++
			}
		}
		if given != want || failure == nil || chat.CodeOf(failure) != chat.Unavailable {
			t.Errorf("%s: got %d messages, then %v", body, given, failure)
		}
	}
}

func TestHistoryLeavesOutReactionsAndDescribesFiles(t *testing.T) {
	server, client := start(t, beepertest.Quirks{})
	id := beepertest.MatrixChat
	note := server.AddMessage(id, beepertest.Message{Edited: true, Attachments: []beepertest.Attachment{
		{FileName: "../x", MIME: "audio/ogg", Voice: true, Duration: 1500 * time.Millisecond, Transcription: "call me"},
		{MIME: "image/jpeg", Width: 4, Height: 3},
	}})
	reaction := server.AddMessage(id, beepertest.Message{Text: "👍", ReactionTo: note.ID})
	server.AddMessage(id, beepertest.Message{Text: "gone", Deleted: true})
	page, err := client.Messages(t.Context(), chat.HistoryQuery{ChatID: id})
	must(t, err)
	if len(page.Items) != 2 || !page.Items[0].Deleted || !page.Items[1].Edited {
		t.Fatalf("got %+v", page)
	}
	voice, photo := page.Items[1].Attachments[0], page.Items[1].Attachments[1]
	if voice.Form != transcode.FormVoice || voice.Duration != 1500*time.Millisecond || voice.Transcription != "call me" ||
		photo.Form != transcode.FormImage || photo.Width != 4 || photo.Height != 3 || photo.Source.Index != 1 {
		t.Errorf("got %+v and %+v", voice, photo)
	}
	wantError(t, second(client.Message(t.Context(), id, reaction.ID)), chat.NotFound, "reaction")
}

func attach(server *beepertest.Server, file beepertest.Attachment) chat.Source {
	message := server.AddMessage(beepertest.WhatsAppChat, beepertest.Message{Attachments: []beepertest.Attachment{file}})
	return chat.Source{ChatID: beepertest.WhatsAppChat, MessageID: message.ID}
}

func fetch(t *testing.T, client *beeper.Client, source chat.Source) (string, error) {
	t.Helper()
	download, err := client.Download(t.Context(), source)
	if err != nil {
		return "", err
	}
	defer download.Body.Close()
	data, err := io.ReadAll(download.Body)
	return string(data), err
}

func TestADownloadFallsBackOnTheAttachmentsID(t *testing.T) {
	server, client := start(t, beepertest.Quirks{})
	other := beepertest.New(t)
	for _, address := range []string{"file:///gone/a%20b", `C:\gone\a b`, other.URL + "/v1/info"} {
		if got, err := fetch(t, client, attach(server, beepertest.Attachment{Data: []byte("bytes"), SrcURL: address})); got != "bytes" || err != nil {
			t.Errorf("with %s, got %q and %v", address, got, err)
		}
	}
	if other.Requests() > 0 {
		t.Error("an address that the sender chose was fetched")
	}
}

func TestAFileNameIsNeverTakenForAnAddress(t *testing.T) {
	server, client := start(t, beepertest.Quirks{})
	other := server.AddMessage(beepertest.MatrixChat, beepertest.Message{Attachments: []beepertest.Attachment{{Data: []byte("another chat's")}}})
	for _, name := range []string{other.Attachments[0].URL, "file:///media/private", "/media/private"} {
		server.Inject(beepertest.Fault{
			Route: beepertest.RouteMessage, Body: fmt.Sprintf(`{"id":"1","attachments":[{"type":"unknown","id":%q,"fileName":%[1]q}]}`, name),
		})
		_, err := fetch(t, client, chat.Source{ChatID: beepertest.WhatsAppChat, MessageID: "1"})
		wantError(t, err, chat.Unsupported, "does not hold")
	}
}

func TestAFailedDownloadNamesItsCauseAndNeverTheKey(t *testing.T) {
	server := beepertest.New(t)
	client := connect(t, beeper.Options{URL: server.URL, Token: fixed(server.Token)})
	source := attach(server, beepertest.Attachment{Data: []byte("bytes")})
	check := func(source chat.Source, code chat.Code, cause string) {
		t.Helper()
		_, err := fetch(t, client, source)
		wantError(t, err, code, cause)
		if strings.Contains(err.Error(), beepertest.MediaKey) {
			t.Errorf("the key is in %q", err)
		}
	}
	check(attach(server, beepertest.Attachment{}), chat.Unavailable, "502")
	check(chat.Source{ChatID: source.ChatID, MessageID: source.MessageID, Index: 1}, chat.NotFound, "index 1")
	check(chat.Source{URLs: []string{"mxc://beeper.local/none?key=" + beepertest.MediaKey}}, chat.NotFound, "could not find")
	check(chat.Source{URLs: []string{"file:///a"}}, chat.Validation, "mxc://")
	server.Inject(beepertest.Fault{Route: beepertest.RouteServe, CutBody: true})
	check(source, chat.Unavailable, "cut short")
	server.Inject(beepertest.Fault{Route: beepertest.RouteServe, Cut: true, Every: 1})
	check(source, chat.Unavailable, "cut short")
}

func TestADownloadMayStartLateButNotStandStill(t *testing.T) {
	server := beepertest.New(t)
	file := server.AddMessage(beepertest.WhatsAppChat, beepertest.Message{Attachments: []beepertest.Attachment{{Data: []byte("half")}}}).Attachments[0]
	server.Inject(beepertest.Fault{Delay: 60 * time.Millisecond, CutBody: true, Hang: true})
	client := connect(t, beeper.Options{URL: server.URL, Token: fixed(server.Token), Silence: 20 * time.Millisecond})
	download, err := client.Download(t.Context(), chat.Source{URLs: []string{file.URL}})
	must(t, err)
	defer download.Body.Close()
	wantError(t, second(io.ReadAll(download.Body)), chat.Unavailable, "stalled")
}
