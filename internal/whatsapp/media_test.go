package whatsapp_test

import (
	"bytes"
	"errors"
	"image"
	"image/png"
	"io"
	"math"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"testing/iotest"
	"time"

	"go.mau.fi/whatsmeow/proto/waCommon"
	"go.mau.fi/whatsmeow/proto/waE2E"

	"github.com/chatferry/chatferry/internal/chat"
	"github.com/chatferry/chatferry/internal/whatsapp"
	"github.com/chatferry/chatferry/internal/whatsapp/watest"
	"github.com/chatferry/chatferry/probe"
	"github.com/chatferry/chatferry/transcode"
)

var footage = bytes.Repeat([]byte("frames, "), 20_000)

func (r *rig) upload(form transcode.Form, mime string) *chat.Media {
	r.t.Helper()
	var sent atomic.Int64
	size := int64(len(footage))
	handle, err := r.Upload(r.ctx, chat.File{Form: form, MIME: mime, Size: size, Content: bytes.NewReader(footage), Progress: sent.Store})
	check(r.t, err)
	same(r.t, "progress", sent.Load(), size)
	return &chat.Media{
		Upload: handle, Form: form, Name: "trip.bin", MIME: mime, Size: size, Width: 720, Height: 1280,
		Duration: 2600 * time.Millisecond, Thumbnail: []byte("thumbnail"), Waveform: []byte("waveform"),
	}
}

func (r *rig) download(id string) ([]byte, error) {
	download, err := r.Download(r.ctx, chat.Source{ChatID: r.alice.ID(), MessageID: id})
	if err != nil {
		return nil, err
	}
	defer download.Body.Close()
	return io.ReadAll(io.LimitReader(download.Body, download.Size))
}

func (r *rig) leavesNoFiles() {
	r.t.Helper()
	left, err := os.ReadDir(filepath.Join(r.options.Dir, "transfers"))
	check(r.t, err)
	same(r.t, "files left behind", len(left), 0)
}

func TestOneUploadServesManyChatsWithTheFactsThatPhonesNeed(t *testing.T) {
	r := linked(t)
	video := r.upload(transcode.FormVideo, "video/mp4")
	r.restart()
	for _, to := range []string{r.alice.ID(), r.server.AddGroup("Club", r.alice).ID()} {
		r.send(chat.Outgoing{ChatID: to, Text: "look", Media: video})
		got := r.lastSent().Message.GetVideoMessage()
		same(t, "facts", []any{got.GetCaption(), got.GetWidth(), got.GetHeight(), got.GetSeconds(), string(got.GetJPEGThumbnail())},
			[]any{"look", uint32(720), uint32(1280), uint32(3), "thumbnail"})
		same(t, "content", bytes.Equal(r.server.Content(r.lastSent().Message), footage), true)
	}
	same(t, "uploads", r.server.Uploads(), 1)
}

func TestEveryFormGoesOutAndComesBack(t *testing.T) {
	r := linked(t)
	for form, mime := range map[transcode.Form]string{
		transcode.FormImage: "image/jpeg", transcode.FormVideo: "video/mp4", transcode.FormGIF: "video/mp4",
		transcode.FormAudio: "audio/mpeg", transcode.FormVoice: "audio/ogg; codecs=opus", transcode.FormFile: "application/pdf",
	} {
		id := r.send(chat.Outgoing{ChatID: r.alice.ID(), Media: r.upload(form, strings.TrimSuffix(mime, "; codecs=opus"))}).MessageID
		same(t, "content received as "+string(form), bytes.Equal(r.server.Content(r.lastSent().Message), footage), true)
		stored := r.message(r.alice.ID(), id).Attachments[0]
		same(t, "attachment", []any{stored.Form, stored.MIME, stored.Size}, []any{form, mime, int64(len(footage))})
		content, err := r.download(id)
		check(t, err)
		same(t, "content downloaded as "+string(form), bytes.Equal(content, footage), true)
	}
	same(t, "found by file name", len(r.find("trip")), 1)
	r.leavesNoFiles()
}

func TestAChatOffersNothingThatOnlyABridgeWouldConvert(t *testing.T) {
	r := linked(t)
	limits := r.chat(r.alice.ID()).Limits
	same(t, "ceiling", limits.MaxBytes, 500_000_000)
	same(t, "pictures", limits.Rules[transcode.FormImage].MIMETypes, map[string]transcode.Support{
		"image/jpeg": transcode.Supported, "image/png": transcode.Supported,
	})
}

func TestACleanPNGArrivesByteForByte(t *testing.T) {
	r := linked(t)
	var picture bytes.Buffer
	check(t, png.Encode(&picture, image.NewGray(image.Rect(0, 0, 64, 48))))
	size := int64(picture.Len())
	path := filepath.Join(t.TempDir(), "screenshot.png")
	check(t, os.WriteFile(path, picture.Bytes(), 0o600))
	file, err := probe.Inspect(r.ctx, path)
	check(t, err)
	plan, err := transcode.NewPlan(file, transcode.Target{Limits: r.chat(r.alice.ID()).Limits})
	check(t, err)
	same(t, "plan", []any{plan.Action, plan.Form, plan.MIME}, []any{transcode.ActionNone, transcode.FormImage, "image/png"})
	handle, err := r.Upload(r.ctx, chat.File{Form: plan.Form, MIME: plan.MIME, Size: size, Content: bytes.NewReader(picture.Bytes())})
	check(t, err)
	r.send(chat.Outgoing{ChatID: r.alice.ID(), Media: &chat.Media{Upload: handle, Form: plan.Form, MIME: plan.MIME}})
	same(t, "type", r.lastSent().Message.GetImageMessage().GetMimetype(), "image/png")
	same(t, "content", r.server.Content(r.lastSent().Message), picture.Bytes())
}

func TestABadUploadIsRefusedBeforeAnythingLeaves(t *testing.T) {
	r := linked(t)
	for _, test := range []struct {
		file chat.File
		want chat.Code
	}{
		{chat.File{Size: 500_000_001}, chat.TooLarge},
		{chat.File{Size: 10, Content: strings.NewReader("short")}, chat.Validation},
		{chat.File{Size: 2, Content: strings.NewReader("long")}, chat.Validation},
		{chat.File{Size: 2, Content: iotest.ErrReader(io.ErrUnexpectedEOF)}, chat.Validation},
	} {
		_, err := r.Upload(r.ctx, test.file)
		fails(t, err, test.want)
	}
	same(t, "uploads", r.server.Uploads(), 0)
	r.leavesNoFiles()
}

func TestMediaThatWouldArriveBrokenIsNotSent(t *testing.T) {
	var ahead atomic.Int64
	r := linked(t, func(o *whatsapp.Options) {
		o.Now = func() time.Time { return time.Now().Add(time.Duration(ahead.Load())) }
	})
	voice := r.upload(transcode.FormVoice, "audio/ogg")
	_, err := r.Send(r.ctx, chat.Outgoing{ChatID: r.alice.ID(), Media: voice, Text: "a caption that would be lost"})
	fails(t, err, chat.Unsupported)
	_, err = r.Send(r.ctx, chat.Outgoing{ChatID: r.alice.ID(), Media: &chat.Media{Upload: voice.Upload, Form: transcode.FormFile}})
	fails(t, err, chat.Validation)
	ahead.Store(int64(25 * time.Hour))
	receipt, err := r.Send(r.ctx, chat.Outgoing{ChatID: r.alice.ID(), Media: voice})
	same(t, "expired and not sent", errors.Is(err, chat.ErrUploadExpired) && receipt.Outcome == chat.NotSent, true)
	same(t, "sent", len(r.server.Sent()), 0)
}

func (r *rig) receiveVideo(content []byte) (string, *waE2E.Message) {
	r.t.Helper()
	video := r.server.Attach(watest.File{Form: transcode.FormVideo, MIME: "video/mp4", Content: content})
	return r.server.Deliver(watest.Incoming{From: r.alice, Message: video}), video
}

func TestExpiredMediaIsAskedOfThePhoneOnce(t *testing.T) {
	r := linked(t)
	id, video := r.receiveVideo(footage)
	r.server.Expire(video, true)
	for range 2 {
		content, err := r.download(id)
		check(t, err)
		same(t, "content", bytes.Equal(content, footage), true)
	}
	asked := 0
	for _, receipt := range r.server.Stanzas("receipt") {
		if receipt.Attrs["type"] == "server-error" {
			asked++
		}
	}
	same(t, "requests to the phone", asked, 1)
}

func TestADownloadThatCannotSucceedSaysWhyAndLeavesNothing(t *testing.T) {
	r := linked(t)
	r.impatient()
	for want, spoil := range map[chat.Code]func(*waE2E.Message){
		chat.NotFound:    func(video *waE2E.Message) { r.server.Expire(video, false) },
		chat.BadMedia:    r.server.Corrupt,
		chat.Unavailable: r.server.Stall,
	} {
		id, video := r.receiveVideo(footage)
		spoil(video)
		_, err := r.download(id)
		fails(t, err, want)
	}
	_, err := r.download(r.hear("only text"))
	fails(t, err, chat.NotFound)
	r.leavesNoFiles()
}

func TestADownloadThatOneHostBreaksOffComesWholeFromTheNext(t *testing.T) {
	r := linked(t)
	id, video := r.receiveVideo(footage)
	r.server.Cut(video)
	content, err := r.download(id)
	check(t, err)
	same(t, "content", bytes.Equal(content, footage), true)
}

func TestADownloadStopsAtTheCapWhateverSizeTheSenderClaims(t *testing.T) {
	r := linked(t, func(o *whatsapp.Options) { o.MaxDownloadBytes = int64(len(footage) / 2) })
	for _, claimed := range []uint64{0, 10, math.MaxUint64} {
		video := r.server.Attach(watest.File{Form: transcode.FormVideo, Content: footage})
		video.VideoMessage.FileLength = &claimed
		_, err := r.download(r.server.Deliver(watest.Incoming{From: r.alice, Message: video}))
		fails(t, err, chat.TooLarge)
	}
	r.leavesNoFiles()
	id, _ := r.receiveVideo([]byte("small"))
	_, err := r.download(id)
	check(t, err)
}

func TestTheHDCopyReplacesItsParent(t *testing.T) {
	r := linked(t)
	id, _ := r.receiveVideo([]byte("small"))
	r.server.Deliver(watest.Incoming{From: r.alice, Message: &waE2E.Message{
		AssociatedChildMessage: &waE2E.FutureProofMessage{Message: r.server.Attach(watest.File{Form: transcode.FormVideo, Content: []byte("sharp")})},
		MessageContextInfo: &waE2E.MessageContextInfo{MessageAssociation: &waE2E.MessageAssociation{
			AssociationType: waE2E.MessageAssociation_HD_VIDEO_DUAL_UPLOAD.Enum(), ParentMessageKey: &waCommon.MessageKey{ID: &id},
		}},
	}})
	content, err := r.download(id)
	check(t, err)
	same(t, "content", string(content), "sharp")
	same(t, "messages", r.fact("Messages"), "1")
}
