package whatsapp

import (
	"cmp"
	"math"
	"time"

	"go.mau.fi/whatsmeow"
	"go.mau.fi/whatsmeow/proto/waE2E"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/chatferry/chatferry/internal/chat"
	"github.com/chatferry/chatferry/transcode"
)

// mediaPart is what WhatsApp's five kinds of media have in common.
type mediaPart interface {
	proto.Message
	whatsmeow.DownloadableMessage
	GetMimetype() string
	GetFileLength() uint64
	GetContextInfo() *waE2E.ContextInfo
}

// media is the attachment of a message.
type media struct {
	// message holds part and nothing else.
	message    *waE2E.Message
	part       mediaPart
	caption    string
	attachment chat.Attachment
}

func mediaOf(m *waE2E.Message) (media, bool) {
	var found media
	a := &found.attachment
	switch video := cmp.Or(m.GetVideoMessage(), m.GetPtvMessage()); {
	case video != nil:
		found = media{message: &waE2E.Message{VideoMessage: video}, part: video, caption: video.GetCaption()}
		if a.Form = transcode.FormVideo; video.GetGifPlayback() {
			a.Form = transcode.FormGIF
		}
	case m.GetImageMessage() != nil:
		found = media{message: &waE2E.Message{ImageMessage: m.ImageMessage}, part: m.ImageMessage, caption: m.ImageMessage.GetCaption()}
		a.Form = transcode.FormImage
	case m.GetStickerMessage() != nil:
		found = media{message: &waE2E.Message{StickerMessage: m.StickerMessage}, part: m.StickerMessage}
		a.Form = transcode.FormImage
	case m.GetAudioMessage() != nil:
		found = media{message: &waE2E.Message{AudioMessage: m.AudioMessage}, part: m.AudioMessage}
		if a.Form = transcode.FormAudio; m.AudioMessage.GetPTT() {
			a.Form = transcode.FormVoice
		}
	case m.GetDocumentMessage() != nil:
		document := m.DocumentMessage
		found = media{message: &waE2E.Message{DocumentMessage: document}, part: document, caption: document.GetCaption()}
		a.Form, a.FileName = transcode.FormFile, cmp.Or(document.GetFileName(), document.GetTitle())
	default:
		return found, false
	}
	a.MIME, a.Size = found.part.GetMimetype(), int64(min(found.part.GetFileLength(), math.MaxInt64))
	if picture, ok := found.part.(interface {
		GetWidth() uint32
		GetHeight() uint32
	}); ok {
		a.Width, a.Height = int(picture.GetWidth()), int(picture.GetHeight())
	}
	if timed, ok := found.part.(interface{ GetSeconds() uint32 }); ok {
		a.Duration = time.Duration(timed.GetSeconds()) * time.Second
	}
	return found, true
}

// field finds a field that several kinds of media share. It is nil for a kind without it.
func (m media) field(name protoreflect.Name) protoreflect.FieldDescriptor {
	return m.part.ProtoReflect().Descriptor().Fields().ByName(name)
}

// encode keeps what a download needs. It leaves out previews, and text that an edit or a timer could remove elsewhere.
func (m media) encode() []byte {
	lean, _ := mediaOf(proto.CloneOf(m.message))
	for _, name := range []protoreflect.Name{"caption", "contextInfo", "JPEGThumbnail", "pngThumbnail", "streamingSidecar", "scansSidecar"} {
		if field := lean.field(name); field != nil {
			lean.part.ProtoReflect().Clear(field)
		}
	}
	encoded, _ := proto.MarshalOptions{AllowPartial: true}.Marshal(lean.message) // fails only for missing required fields
	return encoded
}

func decodeMedia(encoded []byte) (media, bool) {
	if len(encoded) == 0 {
		return media{}, false
	}
	var message waE2E.Message
	if proto.Unmarshal(encoded, &message) != nil {
		return media{}, false
	}
	return mediaOf(&message)
}

func (m media) moveTo(directPath string) {
	m.part.ProtoReflect().Set(m.field("directPath"), protoreflect.ValueOfString(directPath))
}
