package beeper_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"pgregory.net/rapid"

	"github.com/chatferry/chatferry/internal/beeper"
	"github.com/chatferry/chatferry/internal/beeper/beepertest"
	"github.com/chatferry/chatferry/internal/chat"
	"github.com/chatferry/chatferry/transcode"
)

var hello = chat.Outgoing{ChatID: beepertest.WhatsAppChat, Text: "hello"}

func fileOf(media chat.Media) chat.File {
	return chat.File{Form: media.Form, Name: media.Name, MIME: media.MIME, Size: 5, Content: strings.NewReader("bytes")}
}

func uploaded(t *testing.T, client *beeper.Client, media chat.Media) chat.Outgoing {
	t.Helper()
	var err error
	media.Upload, err = client.Upload(t.Context(), fileOf(media))
	must(t, err)
	return chat.Outgoing{ChatID: beepertest.WhatsAppChat, Media: &media}
}

var clip = chat.Media{Form: transcode.FormVideo, Name: "clip.mp4", MIME: "video/mp4", Width: 720, Height: 1280, Duration: 12500 * time.Millisecond}

func TestAFailedSendIsNotSentOnlyWhenThatIsSure(t *testing.T) {
	for name, c := range map[string]struct {
		fault   beepertest.Fault
		outcome chat.Outcome
		code    chat.Code
		cause   string
	}{
		"400":        {beepertest.Fault{Status: 400, Message: "Invalid input"}, chat.NotSent, chat.Validation, "Invalid input"},
		"401":        {beepertest.Fault{Status: 401}, chat.NotSent, chat.AuthRequired, "chatferry login"},
		"403":        {beepertest.Fault{Status: 403, Code: "forbidden"}, chat.NotSent, chat.Forbidden, "only read"},
		"413":        {beepertest.Fault{Status: 413}, chat.NotSent, chat.TooLarge, "too large"},
		"429":        {beepertest.Fault{Status: 429}, chat.NotSent, chat.RateLimited, "too many"},
		"500":        {beepertest.Fault{AfterEffect: true}, chat.Unknown, chat.Unavailable, "500"},
		"cut":        {beepertest.Fault{AfterEffect: true, Cut: true}, chat.Unknown, chat.Unavailable, "cut short"},
		"cut answer": {beepertest.Fault{AfterEffect: true, CutBody: true}, chat.Unknown, chat.Unavailable, "cut short"},
		"web page":   {beepertest.Fault{AfterEffect: true, Body: "<html>"}, chat.Unknown, chat.Unavailable, "not one that Beeper gives"},
		"no ID":      {beepertest.Fault{AfterEffect: true, Body: "{}"}, chat.Unknown, chat.Unavailable, "not one that Beeper gives"},
	} {
		t.Run(name, func(t *testing.T) {
			server, client := start(t, beepertest.Quirks{})
			_, err := client.Send(t.Context(), hello) // net/http replays only on a connection it has used before
			must(t, err)
			server.Inject(c.fault)
			receipt, err := client.Send(t.Context(), hello)
			wantError(t, err, c.code, c.cause)
			if sends := server.Requests(beepertest.RouteSend); receipt.Outcome != c.outcome || sends != 2 {
				t.Errorf("got the outcome %d after %d requests, want %d after 2", receipt.Outcome, sends, c.outcome)
			}
		})
	}
}

func TestASendThatIsNeverAnsweredIsUnknown(t *testing.T) {
	server := beepertest.New(t)
	server.Inject(beepertest.Fault{AfterEffect: true, Hang: true})
	client := connect(t, beeper.Options{URL: server.URL, Token: fixed(server.Token), Patience: 20 * time.Millisecond})
	receipt, err := client.Send(t.Context(), hello)
	wantError(t, err, chat.Unavailable, "stopped answering")
	if receipt.Outcome != chat.Unknown {
		t.Errorf("got %+v", receipt)
	}
}

func TestASendThatNeverLeavesIsNotSent(t *testing.T) {
	server, client := start(t, beepertest.Quirks{})
	_, err := client.Send(t.Context(), hello)
	must(t, err)
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	if receipt, err := client.Send(cancelled, hello); receipt.Outcome != chat.NotSent || !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled send gave %+v and %v", receipt, err)
	}
	must(t, server.Close())
	receipt, err := client.Send(t.Context(), hello)
	wantError(t, err, chat.Unavailable, "not running, or its API is switched off")
	if receipt.Outcome != chat.NotSent {
		t.Errorf("got %+v", receipt)
	}
}

func TestAnUploadThatIsGoneSaysSo(t *testing.T) {
	server, client := start(t, beepertest.Quirks{ConsumeUploads: true})
	consumed, expired := uploaded(t, client, clip), uploaded(t, client, clip)
	_, err := client.Send(t.Context(), consumed)
	must(t, err)
	server.ExpireUploads()
	for _, message := range []chat.Outgoing{consumed, expired} {
		if receipt, err := client.Send(t.Context(), message); receipt.Outcome != chat.NotSent || !errors.Is(err, chat.ErrUploadExpired) {
			t.Errorf("got %+v and %v", receipt, err)
		}
	}
}

func TestConfirmFollowsEveryWayThatASendResolves(t *testing.T) {
	for confirmation, want := range map[beepertest.Confirmation][]chat.Outcome{
		beepertest.Success:             {chat.Sent, chat.Sent},
		beepertest.NotFoundFirst:       {chat.Queued, chat.Sent},
		beepertest.PendingFirst:        {chat.Queued, chat.Sent},
		beepertest.NoStatus:            {chat.Sent},
		beepertest.PendingThenNoStatus: {chat.Queued, chat.Sent},
		beepertest.FailRetriable:       {chat.Unknown},
		beepertest.FailPermanent:       {chat.NotSent},
		beepertest.NeverFound:          {chat.Queued, chat.Queued},
	} {
		_, client := start(t, beepertest.Quirks{Confirmation: confirmation})
		receipt, err := client.Send(t.Context(), hello)
		must(t, err)
		for look, outcome := range want {
			receipt, err = client.Confirm(t.Context(), receipt)
			must(t, err)
			failed := outcome == chat.Unknown || outcome == chat.NotSent
			if receipt.Outcome != outcome || failed != strings.HasPrefix(receipt.Reason, "The network") || outcome == chat.Sent && receipt.MessageID == "" {
				t.Errorf("way %d, look %d: got %+v, want the outcome %d", confirmation, look, receipt, outcome)
			}
		}
	}
}

func TestASentMessageThatBeeperCannotFindIsNotTakenForDeleted(t *testing.T) {
	_, client := start(t, beepertest.Quirks{})
	for _, chatID := range []string{beepertest.WhatsAppChat, "!lost:beeper.local"} {
		sent := chat.Receipt{Outcome: chat.Sent, ChatID: chatID, PendingID: "~pending", MessageID: "987654321"}
		if got, err := client.Confirm(t.Context(), sent); err != nil || got != sent {
			t.Errorf("got %+v and %v", got, err)
		}
	}
}

func TestAFileOverTheChatsLimitFailsWithTheBridgesReason(t *testing.T) {
	server, client := start(t, beepertest.Quirks{})
	message := uploaded(t, client, clip)
	message.ChatID = server.AddChat(beepertest.Chat{Capabilities: beepertest.CapabilitiesUpTo(4)}).ID
	receipt, err := client.Send(t.Context(), message)
	must(t, err)
	receipt, err = client.Confirm(t.Context(), receipt)
	must(t, err)
	if receipt.Outcome != chat.NotSent || receipt.Reason != "The file is too large" || len(server.Received(message.ChatID)) > 0 {
		t.Errorf("got %+v", receipt)
	}
}

func TestAFileArrivesInItsFormAndUnderItsOwnName(t *testing.T) {
	const opus = "audio/ogg; codecs=opus"
	for _, c := range []struct {
		media chat.Media
		want  beepertest.Received
	}{
		{clip, beepertest.Received{Type: "video", MIME: "video/mp4", Width: 720, Height: 1280, Duration: clip.Duration}},
		{chat.Media{Form: transcode.FormGIF, Name: ".hidden~", MIME: "video/mp4"}, beepertest.Received{Type: "gif", MIME: "video/mp4"}},
		{chat.Media{Form: transcode.FormVoice, Name: "NUL.ogg", MIME: opus}, beepertest.Received{Type: "voice", MIME: opus}},
		{chat.Media{Form: transcode.FormImage, Name: "-é \"%d\" a::b\n🎉.jpg", MIME: "image/jpeg", Width: 9}, beepertest.Received{Type: "image", MIME: "image/jpeg"}},
		{chat.Media{Form: transcode.FormFile, Name: strings.Repeat("a.", 200), MIME: "video/mp4"}, beepertest.Received{Type: "file", MIME: "application/octet-stream"}},
	} {
		server, client := start(t, beepertest.Quirks{GarbleNames: true, RefuseChunked: true})
		_, err := client.Send(t.Context(), uploaded(t, client, c.media))
		must(t, err)
		c.want.FileName, c.want.Size = c.media.Name, 5
		ids := cmpopts.IgnoreFields(c.want, "MessageID", "PendingID", "UploadID", "Path")
		if diff := cmp.Diff([]beepertest.Received{c.want}, server.Received(beepertest.WhatsAppChat), ids); diff != "" {
			t.Error(diff)
		}
	}
}

func TestAFailedUploadNamesItsCause(t *testing.T) {
	server, client := start(t, beepertest.Quirks{UploadError: "no space left on device"})
	_, err := client.Upload(t.Context(), fileOf(clip))
	wantError(t, err, chat.Unavailable, "no space left")

	server.SetQuirks(beepertest.Quirks{MaxUploadBytes: 4})
	_, err = client.Upload(t.Context(), fileOf(clip))
	wantError(t, err, chat.TooLarge, "too large")

	server.Inject(beepertest.Fault{Body: `{"uploadID":"u","fileSize":3}`})
	_, err = client.Upload(t.Context(), fileOf(clip))
	wantError(t, err, chat.Unavailable, "stored 3 of the file's 5 bytes")

	for size, want := range map[int64]struct {
		code  chat.Code
		cause string
	}{6: {chat.Validation, "changed size"}, beeper.MaxUploadBytes + 1: {chat.TooLarge, "500 MB"}} {
		file := fileOf(clip)
		file.Size = size
		_, err = client.Upload(t.Context(), file)
		wantError(t, err, want.code, want.cause)
	}
	if stored := server.Uploads(); len(stored) > 0 {
		t.Errorf("Beeper kept %+v", stored)
	}
}

func TestASendToAMergedChatIsConfirmedInTheMember(t *testing.T) {
	_, client := start(t, beepertest.Quirks{})
	receipt, err := client.Send(t.Context(), chat.Outgoing{ChatID: beepertest.MergedChat, Text: "hi"})
	must(t, err)
	receipt, err = client.Confirm(t.Context(), receipt)
	must(t, err)
	if receipt.ChatID != beepertest.MergedWhatsAppMember || receipt.Outcome != chat.Sent {
		t.Errorf("got %+v", receipt)
	}
}

func TestOrdinaryTextGoesByteForByte(t *testing.T) {
	server, client := start(t, beepertest.Quirks{})
	for i, text := range []string{
		"Hi! It's 5-6 p.m. (I think) <3", "R&D, 1 < 2 > 0", "my_file_name.txt", `C:\Users\me`, "2 * 3", "#1 fan [sic] ~5",
		"see https://example.com/~a/_b_/~c?d=1&e=2#f", "two\nlines\n\nand more 🎉",
	} {
		_, err := client.Send(t.Context(), chat.Outgoing{ChatID: beepertest.WhatsAppChat, Text: text})
		must(t, err)
		if got := server.Received(beepertest.WhatsAppChat)[i]; got.Source != text || got.Text != text {
			t.Errorf("%q went as %q and reads %q", text, got.Source, got.Text)
		}
	}
}

func TestAnyTextArrivesAsTypedAndReadsBackTheSame(t *testing.T) {
	server, client := start(t, beepertest.Quirks{})
	pieces := strings.Split("* ** _ __ ~ ~~ ` ``` \\ # > - + = | : [ ] ( ) ! < <b> </b> <!-- & &amp; &#35; 1. 2) a é 🎉 --- [x] <a@b.c> https://a.com/b_c", " ")
	line := rapid.Custom(func(t *rapid.T) string {
		words := rapid.SliceOfN(rapid.SampledFrom(append(pieces, " ", " ", "    ", "\t")), 0, 6).Draw(t, "pieces")
		// Markdown keeps no space at the end of a line, so each ends in something else.
		return strings.Join(words, "") + rapid.SampledFrom(pieces).Draw(t, "last")
	})
	rapid.Check(t, func(r *rapid.T) {
		text := strings.Join(rapid.SliceOfN(line, 1, 3).Draw(r, "lines"), rapid.SampledFrom([]string{"\n", "\n\n"}).Draw(r, "gap"))
		id := server.AddChat(beepertest.Chat{}).ID
		receipt, sendErr := client.Send(t.Context(), chat.Outgoing{ChatID: id, Text: text})
		read, readErr := client.Message(t.Context(), id, receipt.PendingID)
		if err := errors.Join(sendErr, readErr); err != nil {
			r.Fatal(err)
		}
		if got := server.Received(id)[0]; got.Text != text || read.Text != text {
			r.Fatalf("%q went as %q, reads %q, and comes back as %q", text, got.Source, got.Text, read.Text)
		}
	})
}
