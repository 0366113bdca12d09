package outbox_test

import (
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/chatferry/chatferry/internal/app"
	"github.com/chatferry/chatferry/internal/apptest"
	"github.com/chatferry/chatferry/internal/beeper/beepertest"
	"github.com/chatferry/chatferry/internal/chat"
	"github.com/chatferry/chatferry/internal/mediatest"
	"github.com/chatferry/chatferry/internal/outbox"
)

func TestEachChatGetsItsFilesInOrderAndTheTextOnce(t *testing.T) {
	s := newScene(t)
	paths := append([]string{s.Write("broken.mp4", mediatest.Read(t, mediatest.Truncated)), mediatest.Path(t, mediatest.Phone), s.UserHome + "/missing.txt"}, s.notes(3)...)
	job := s.send(outbox.SendRequest{To: []string{alice, bob, s.Beeper.Chat(alice).LocalID}, Paths: paths, Text: "from June", Batch: true})

	for _, chatID := range []string{alice, bob} {
		s.wantReceived(chatID, "phone.mp4:from June", "1.txt", "2.txt", "3.txt")
	}
	if got := job.Summary(); got.Status != outbox.Partial || got.Counts[outbox.Sent] != 8 || got.Counts[outbox.Failed] != 4 {
		t.Errorf("got %+v", got)
	}
	if broken, missing := failureOf(job.Items[0].Result), failureOf(job.Items[4].Result); !strings.HasPrefix(broken, "BAD_MEDIA") || !strings.HasPrefix(missing, "NOT_FOUND") {
		t.Errorf("got %q and %q", broken, missing)
	}
	if uploads := len(s.Beeper.Uploads()); uploads != 4 {
		t.Errorf("%d uploads for 4 files", uploads)
	}
}

func TestAChatWithALowerLimitGetsItsOwnFit(t *testing.T) {
	s := newScene(t)
	const limit = 150_000
	tight := s.Beeper.AddChat(beepertest.Chat{Title: "Tight", Participants: []beepertest.User{beepertest.Bob}, Capabilities: beepertest.CapabilitiesUpTo(limit)}).ID
	clip := mediatest.Make(t, "noisy.mp4", "-f lavfi -i testsrc2=s=320x240:d=2,noise=alls=30:allf=t -c:v libx264 -preset ultrafast -pix_fmt yuv420p -b:v 1500k -movflags +faststart")
	s.send(outbox.SendRequest{To: []string{alice, tight, bob}, Paths: []string{clip}, Batch: true})
	original, _ := os.Stat(clip)
	if whole, fitted := s.Beeper.Received(alice), s.Beeper.Received(tight); len(whole) != 1 || whole[0].Size != original.Size() || len(fitted) != 1 || fitted[0].Size > limit {
		t.Errorf("got %+v and %+v", whole, fitted)
	}
	if uploads := len(s.Beeper.Uploads()); uploads != 2 {
		t.Errorf("%d uploads for 2 fits", uploads)
	}
}

func TestOnlyWhatSurelyDidNotHappenIsTriedAgain(t *testing.T) {
	send := beepertest.RouteSend
	for name, c := range map[string]struct {
		fault    beepertest.Fault
		quirks   beepertest.Quirks
		want     outbox.Status
		received int
	}{
		"an upload fails once":      {fault: beepertest.Fault{Route: beepertest.RouteUpload, Cut: true}, want: outbox.Sent, received: 1},
		"uploads keep failing":      {fault: beepertest.Fault{Route: beepertest.RouteUpload, Every: 1}, want: outbox.Failed},
		"an upload gets nonsense":   {fault: beepertest.Fault{Route: beepertest.RouteUpload, Every: 1, Body: "<html>"}, want: outbox.Failed},
		"the send is told to wait":  {fault: beepertest.Fault{Route: send, Status: http.StatusTooManyRequests}, want: outbox.Sent, received: 1},
		"the upload has expired":    {fault: beepertest.Fault{Route: send, Status: http.StatusGone, Code: "UPLOAD_EXPIRED"}, want: outbox.Sent, received: 1},
		"stored, then a 500":        {fault: beepertest.Fault{Route: send, AfterEffect: true, Status: http.StatusInternalServerError}, want: outbox.Unknown, received: 1},
		"stored, then cut":          {fault: beepertest.Fault{Route: send, AfterEffect: true, Cut: true}, want: outbox.Unknown, received: 1},
		"a retriable failure":       {quirks: beepertest.Quirks{Confirmation: beepertest.FailRetriable}, want: outbox.Unknown, received: 1},
		"a permanent failure":       {quirks: beepertest.Quirks{Confirmation: beepertest.FailPermanent}, want: outbox.Failed},
		"no confirmation ever":      {quirks: beepertest.Quirks{Confirmation: beepertest.NeverFound}, want: outbox.Queued, received: 1},
		"a confirmation comes late": {quirks: beepertest.Quirks{Confirmation: beepertest.NotFoundFirst}, want: outbox.Sent, received: 1},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			if s.Beeper.SetQuirks(c.quirks); c.fault.Route != "" {
				s.Beeper.Inject(c.fault)
			}
			request := outbox.SendRequest{To: []string{alice}, Paths: s.notes(1)}
			if got := only(s.send(request)); got.Status != c.want || len(s.Beeper.Received(alice)) != c.received {
				t.Fatalf("got %+v and %d messages", got, len(s.Beeper.Received(alice)))
			}
			s.Beeper.ClearFaults()
			s.Beeper.SetQuirks(beepertest.Quirks{})
			if again := only(s.send(request)); again.Duplicate != (c.want != outbox.Failed) || len(s.Beeper.Received(alice)) != 1 {
				t.Errorf("asking again gave %+v and %d messages", again, len(s.Beeper.Received(alice)))
			}
		})
	}
}

func TestEveryChatIsReachedWhereASendUsesItsUploadUp(t *testing.T) {
	s := newScene(t)
	s.Beeper.SetQuirks(beepertest.Quirks{ConsumeUploads: true})
	chats := []string{alice, bob, family, beepertest.TelegramChat}
	s.send(outbox.SendRequest{To: chats, Paths: s.notes(1), Batch: true})
	for _, chatID := range chats {
		s.wantReceived(chatID, "1.txt")
	}
}

func (s scene) dropCaptions() {
	s.Beeper.UpdateChat(alice, func(c *beepertest.Chat) {
		c.Capabilities.Attachments["m.file"] = beepertest.Rule{MIMETypes: map[string]int{"*/*": 2}, Caption: -1}
	})
}

func TestACaptionThatWouldBeLostGoesAheadOnceOrNothingDoes(t *testing.T) {
	s := newScene(t)
	s.dropCaptions()
	request := outbox.SendRequest{To: []string{alice}, Paths: s.notes(1), Text: "read this"}
	s.Beeper.Inject(beepertest.Fault{Route: beepertest.RouteSend, Status: http.StatusBadRequest})
	if got := only(s.send(request)); got.Status != outbox.Failed {
		t.Errorf("with the text refused: got %+v", got)
	}
	s.wantReceived(alice)

	s.Configure(`"sendsPerMinute": 1`)
	id, _ := s.startSend(request)
	apptest.Eventually(t, "the text is sent", func() bool { return len(s.Beeper.Received(alice)) == 1 })
	s.Interrupt()
	s.Configure(apptest.NoPacing)
	if got := only(s.another(app.Options{}).send(request)); got.JobID != id || got.Status != outbox.Sent || got.TextAs != "message" {
		t.Errorf("once resumed: got %+v", got)
	}
	s.wantReceived(alice, ":read this", "1.txt")
}

func TestAFolderGivesItsOrdinaryFilesAndNamesNoOthers(t *testing.T) {
	s := newScene(t)
	for _, name := range []string{"Library/Mail/private.emlx", "Cookies/recipe.txt", "Cookies/Thumbs.db", "Cookies/id_rsa"} {
		s.Write(name, []byte("words"))
	}
	job, err := s.DraftSend(t.Context(), outbox.SendRequest{To: []string{alice}, Paths: []string{"~"}, Batch: true})
	if err != nil || len(job.Items) != 1 || job.Items[0].Task.Source.Name != "recipe.txt" || job.Summary().Withheld != 2 {
		t.Errorf("got %+v, %v", job, err)
	}
}

func TestFilesWaitTheirTurnWhileATextIsRefused(t *testing.T) {
	s := newScene(t)
	s.Configure(`"sendsPerMinute": 2, "perChatSendGapMs": 0`)
	id, _ := s.startSend(outbox.SendRequest{To: []string{alice}, Paths: s.notes(20), Batch: true})
	apptest.Eventually(t, "two are sent", func() bool { return len(s.Beeper.Received(alice)) == 2 })
	text := only(s.finish(s.start(s.DraftText(t.Context(), bob, "hello", "", false))))
	if !strings.HasPrefix(failureOf(text.Result), "RATE_LIMITED") {
		t.Errorf("got %+v", text)
	}
	if uploads := len(s.Beeper.Uploads()); uploads == 20 {
		t.Error("every file was prepared ahead")
	}
	s.Configure(apptest.NoPacing)
	if got := s.finish(id, false).Summary(); got.Status != outbox.Sent || len(s.Beeper.Received(alice)) != 20 {
		t.Errorf("got %+v", got)
	}
}

func TestAJobPastALimitIsRefusedAtOnce(t *testing.T) {
	s := newScene(t)
	s.Configure(`"maxJobFiles": 2, "maxJobRecipients": 1`)
	s.notes(3)
	for key, request := range map[string]outbox.SendRequest{
		"maxJobFiles":      {To: []string{alice}, Paths: []string{"~/notes"}, Batch: true},
		"maxJobRecipients": {To: []string{alice, bob}, Paths: []string{"~/notes/1.txt"}, Batch: true},
	} {
		if _, err := s.DraftSend(t.Context(), request); err == nil || chat.CodeOf(err) != chat.TooLarge || !strings.Contains(err.Error(), key) {
			t.Errorf("%s: got %v", key, err)
		}
	}
}

func TestForwardingPicksByPeriodSenderAndKind(t *testing.T) {
	s := newScene(t)
	dad, dana := beepertest.User{ID: "@dad:beeper.local", Name: "Dad 👴"}, beepertest.Dana
	s.Beeper.UpdateChat(family, func(c *beepertest.Chat) { c.Participants = []beepertest.User{dad, dana} })
	post := func(sender beepertest.User, at, name, mimeType string) {
		when, _ := time.ParseInLocation(time.DateTime, at, time.Local)
		s.Beeper.AddMessage(family, beepertest.Message{Sender: sender, Time: when, Attachments: []beepertest.Attachment{
			{FileName: name, MIME: mimeType, Data: mediatest.Read(t, mediatest.Fine)},
		}})
	}
	post(dad, "2026-05-31 23:59:59", "may.mp4", "video/mp4")
	post(dad, "2026-06-01 00:00:00", "../first.mp4", "video/mp4")
	post(dana, "2026-06-10 12:00:00", "hers.mp4", "video/mp4")
	post(dad, "2026-06-11 12:00:00", "bill.pdf", "application/pdf")
	post(dad, "2026-06-30 23:59:59", "last.mp4", "video/mp4")
	post(dad, "2026-07-01 00:00:00", "july.mp4", "video/mp4")

	request := outbox.SendRequest{To: []string{alice, bob}, Batch: true,
		From: outbox.Selection{ChatID: family, Since: "2026-06-01", Until: "30 June 2026", Sender: "dad", Types: []string{"video"}}}
	s.send(request)
	s.wantReceived(alice, "first.mp4", "last.mp4")
	s.wantReceived(bob, "first.mp4", "last.mp4")
	if fetches := s.Beeper.Requests(beepertest.RouteServe); fetches != 2 {
		t.Errorf("%d fetches for 2 files", fetches)
	}
	for sender, want := range map[string]chat.Code{"da": chat.Validation, "Mum": chat.NotFound} {
		request.From.Sender = sender
		if _, err := s.DraftSend(t.Context(), request); err == nil || chat.CodeOf(err) != want || !strings.Contains(err.Error(), dad.ID) || !strings.Contains(err.Error(), dana.ID) {
			t.Errorf("%s: got %v", sender, err)
		}
	}
}
