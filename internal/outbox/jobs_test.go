package outbox_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/chatferry/chatferry/internal/app"
	"github.com/chatferry/chatferry/internal/apptest"
	"github.com/chatferry/chatferry/internal/beeper/beepertest"
	"github.com/chatferry/chatferry/internal/chat"
	"github.com/chatferry/chatferry/internal/mediatest"
	"github.com/chatferry/chatferry/internal/outbox"
)

func TestTheSameSendIsMadeOnceWhoeverAsksAndHoweverItIsNamed(t *testing.T) {
	s := newScene(t)
	reached, release := s.hold(beepertest.RouteUpload, 0)
	request := outbox.SendRequest{To: []string{alice}, Paths: s.notes(1)}
	first, _ := s.startSend(request)
	reached()

	other := s.another(app.Options{})
	if id, duplicate := other.startSend(request); id != first || !duplicate {
		t.Errorf("while it runs: got job %s, duplicate %v", id, duplicate)
	}
	copied := outbox.SendRequest{To: []string{s.Beeper.Chat(alice).LocalID}, Paths: []string{s.Write("copy.txt", []byte("note 1"))}}
	follower, _ := other.startSend(copied)
	release()
	for when, job := range map[string]*outbox.Job{"a copy, while it runs": other.finish(follower, false), "once sent": other.send(request)} {
		if got := only(job); got.JobID != first || !got.Duplicate || got.Status != outbox.Sent && got.Status != outbox.Queued {
			t.Errorf("%s: got %+v", when, got)
		}
	}
	s.wantReceived(alice, "1.txt")

	request.Resend = true
	s.send(request)
	request.Resend, request.Text = false, "other"
	s.send(request)
	s.wantReceived(alice, "1.txt", "1.txt", "1.txt:other")
}

func TestASendCanBeRepeatedOnceDeletedOrOldButNotWhileInDoubt(t *testing.T) {
	s := newScene(t)
	request := outbox.SendRequest{To: []string{alice}, Paths: s.notes(1)}
	sent := only(s.send(request))
	s.Beeper.UpdateMessage(sent.MessageID, func(m *beepertest.Message) { m.Deleted = true })
	if got := only(s.send(request)); got.Duplicate || got.Status != outbox.Sent {
		t.Errorf("once deleted: got %+v", got)
	}

	timing := apptest.QuickTiming()
	timing.Repeat = -time.Second // as if two minutes had passed
	later := s.another(app.Options{Timing: timing})
	s.Beeper.SetQuirks(beepertest.Quirks{Confirmation: beepertest.NeverFound})
	if got := only(later.send(request)); got.Duplicate || got.Status != outbox.Queued {
		t.Errorf("once old: got %+v", got)
	}
	if got := only(later.send(request)); !got.Duplicate {
		t.Errorf("while queued: got %+v", got)
	}
}

// stalled starts a batch of three of which one may go now, and the rest when pacing is turned off.
func (s scene) stalled() (id string, request outbox.SendRequest) {
	s.Configure(`"sendsPerMinute": 1`)
	request = outbox.SendRequest{To: []string{alice}, Paths: s.notes(3), Text: "hi", Batch: true}
	id, _ = s.startSend(request)
	apptest.Eventually(s.t, "one is sent", func() bool {
		job, err := s.Get(s.t.Context(), id)
		return err == nil && job.Items[0].Status == outbox.Sent
	})
	return id, request
}

func TestAnInterruptedJobIsAnnouncedOnceAndGoesOnOnlyWhenAsked(t *testing.T) {
	s := newScene(t)
	id, request := s.stalled()
	s.Interrupt()

	next := s.another(app.Options{})
	for _, want := range []int{1, 0} {
		if jobs, err := next.Unannounced(t.Context()); err != nil || len(jobs) != want {
			t.Errorf("%d announced, %v; want %d", len(jobs), err, want)
		}
	}
	s.Configure(apptest.NoPacing + `, "allowed": []`)
	if err := next.Resume(t.Context(), id); err == nil || chat.CodeOf(err) != chat.Forbidden {
		t.Errorf("with the right withdrawn: %v", err)
	}
	if jobs, withheld, err := next.Recent(t.Context(), 10); len(jobs) != 0 || withheld != 1 || err != nil {
		t.Errorf("listed %d, withheld %d, %v", len(jobs), withheld, err)
	}
	s.Configure(apptest.NoPacing)
	s.wantReceived(alice, "1.txt:hi")
	if got := next.send(request).Summary(); got.JobID != id || !got.Duplicate || got.Status != outbox.Sent {
		t.Errorf("asking again gave %+v", got)
	}
	s.wantReceived(alice, "1.txt:hi", "2.txt", "3.txt")
}

func TestAnotherProcessCanCancelAJobAndResumeIt(t *testing.T) {
	s := newScene(t)
	id, _ := s.stalled()
	other := s.another(app.Options{Origin: outbox.FromCLI})
	if err := other.Cancel(t.Context(), id); err != nil {
		t.Fatal(err)
	}
	if got := other.finish(id, false).Summary(); got.Status != outbox.Cancelled || got.Counts[outbox.Cancelled] != 2 {
		t.Fatalf("got %+v", got)
	}
	// The job came from an assistant, so the file rules hold for it whoever goes on with it.
	s.Configure(apptest.NoPacing)
	s.Write("notes/2.txt", []byte("-----BEGIN PRIVATE KEY-----"))
	if err := other.Resume(t.Context(), id); err != nil {
		t.Fatal(err)
	}
	if got := failureOf(other.finish(id, false).Items[1].Result); !strings.HasPrefix(got, "FORBIDDEN") {
		t.Errorf("got %q", got)
	}
	s.wantReceived(alice, "1.txt:hi", "3.txt")
}

func TestAnInterruptedBatchAskedForLaterWithChangesRepeatsNothing(t *testing.T) {
	s := newScene(t)
	id, request := s.stalled()
	s.Interrupt()
	s.Configure(apptest.NoPacing)
	s.Write("notes/3.txt", []byte("rewritten"))
	request.Paths = append(request.Paths, s.Write("notes/4.txt", []byte("new")))
	timing := apptest.QuickTiming()
	timing.Repeat = -time.Second
	s.another(app.Options{Timing: timing}).send(request)
	s.wantReceived(alice, "1.txt:hi", "2.txt", "3.txt", "4.txt")

	next := s.another(app.Options{})
	if err := next.Resume(t.Context(), id); err != nil {
		t.Fatal(err)
	}
	if got := failureOf(next.finish(id, false).Items[2].Result); !strings.Contains(got, "has changed") {
		t.Errorf("got %q", got)
	}
	s.wantReceived(alice, "1.txt:hi", "2.txt", "3.txt", "4.txt")
}

func TestAResumedForwardKeepsAVoiceNoteOne(t *testing.T) {
	s := newScene(t)
	note := s.Beeper.AddMessage(family, beepertest.Message{Attachments: []beepertest.Attachment{
		{FileName: "note.m4a", MIME: "audio/mp4", Voice: true, Path: mediatest.Path(t, mediatest.SoundOnly)},
	}})
	s.Beeper.Inject(beepertest.Fault{Route: beepertest.RouteServe, Every: 1})
	id := s.send(outbox.SendRequest{To: []string{alice}, From: outbox.Selection{ChatID: family, MessageIDs: []string{note.ID, "404"}}, Batch: true}).ID
	s.Beeper.ClearFaults()
	if err := s.Resume(t.Context(), id); err != nil {
		t.Fatal(err)
	}
	missing := failureOf(s.finish(id, false).Items[0].Result)
	if got := s.Beeper.Received(alice); len(got) != 1 || got[0].Type != "voice" || !strings.HasPrefix(missing, "NOT_FOUND") {
		t.Errorf("got %+v and %q", got, missing)
	}
}

func TestCancellingASendDoesNotSetOffItsRepeat(t *testing.T) {
	s := newScene(t)
	reached, release := s.hold(beepertest.RouteUpload, 0)
	defer release()
	first, _ := s.startSend(outbox.SendRequest{To: []string{alice}, Paths: s.notes(1)})
	reached()
	second, _ := s.startSend(outbox.SendRequest{To: []string{alice}, Paths: []string{s.Write("copy.txt", []byte("note 1"))}})
	apptest.Eventually(t, "the second finds the first", func() bool {
		job, err := s.Get(t.Context(), second)
		return err == nil && only(job).Duplicate
	})
	if err := s.Cancel(t.Context(), first); err != nil {
		t.Fatal(err)
	}
	s.finish(second, false)
	s.wantReceived(alice)
}

func TestAPersonsPrivatePathIsHiddenFromAssistants(t *testing.T) {
	s := newScene(t)
	person := s.another(app.Options{Origin: outbox.FromCLI})
	job := person.send(outbox.SendRequest{To: []string{alice}, Paths: []string{s.Write(".ssh/id_rsa.pub", []byte("ssh-ed25519 AAAA"))}})
	if _, err := s.Get(t.Context(), job.ID); err == nil || only(job).Status != outbox.Sent {
		t.Errorf("got %v and %+v", err, only(job))
	}
	open := person.send(outbox.SendRequest{To: []string{alice}, Paths: s.notes(1)})
	person.send(outbox.SendRequest{To: []string{bob}, Paths: append(s.notes(1), job.Items[0].Task.Source.Path), Batch: true})
	if listed, withheld, err := s.Recent(t.Context(), 10); len(listed) != 1 || listed[0].JobID != open.ID || withheld != 2 {
		t.Errorf("listed %+v and withheld %d, %v", listed, withheld, err)
	}
}

func TestAListSumsJobsUpAsTheJobsThemselvesDo(t *testing.T) {
	s := newScene(t)
	var want []outbox.Summary
	// They are sent, repeated, repeated in part, and failed in part.
	for _, paths := range [][]string{s.notes(2), s.notes(2), s.notes(3), {s.notes(4)[3], s.Write("cut.mp4", mediatest.Read(t, mediatest.Truncated))}} {
		want = slices.Insert(want, 0, s.send(outbox.SendRequest{To: []string{alice}, Paths: paths, Batch: true}).Summary())
	}
	got, _, err := s.Recent(t.Context(), 10)
	if diff := cmp.Diff(want, got); diff != "" || err != nil || got[0].Status != outbox.Partial || got[1].Duplicate || !got[2].Duplicate {
		t.Errorf("got %+v, %v\n%s", got, err, diff)
	}
}

func TestTextSentHereIsToldFromTextTheUserTyped(t *testing.T) {
	s := newScene(t)
	s.finish(s.start(s.DraftText(t.Context(), alice, "see **you** soon", "", false)))
	for text, want := range map[string]bool{"see you soon": true, "see you later": false} {
		if got, err := s.Authored(t.Context(), chat.Message{ChatID: alice, Text: text, Time: time.Now()}); got != want || err != nil {
			t.Errorf("%q: got %v, %v", text, got, err)
		}
	}
}
