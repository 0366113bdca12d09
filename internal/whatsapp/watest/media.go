package watest

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"go.mau.fi/whatsmeow"
	"go.mau.fi/whatsmeow/proto/waE2E"
	"go.mau.fi/whatsmeow/proto/waMmsRetry"
	"go.mau.fi/whatsmeow/types"
	"go.mau.fi/whatsmeow/util/cbcutil"
	"go.mau.fi/whatsmeow/util/gcmutil"
	"go.mau.fi/whatsmeow/util/hkdfutil"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/chatferry/chatferry/transcode"
)

const (
	mediaHost  = "media.watest.invalid"
	spareHost  = "spare.watest.invalid"
	mediaToken = "media-token"
	// mediaQuery stands for the signature without which WhatsApp refuses a path.
	mediaQuery = "?oh=signed"
)

// blob is encrypted content on the media host.
type blob struct {
	data []byte
	// key is known for content that a phone uploaded.
	key                         []byte
	expired, lost, stalled, cut bool
}

func (s *Server) host(content *blob) (directPath string) {
	path := "/v/" + s.nextID()
	s.media[path] = content
	return path + mediaQuery
}

func (s *Server) blobAt(directPath string) *blob {
	return s.media[strings.TrimSuffix(directPath, mediaQuery)]
}

// Uploads counts the files that the client has uploaded.
func (s *Server) Uploads() int { return locked(s, func() int { return s.uploads }) }

func token(data []byte) string {
	hash := sha256.Sum256(data)
	return base64.URLEncoding.EncodeToString(hash[:])
}

func (s *Server) serveUpload(w http.ResponseWriter, r *http.Request) {
	data, err := io.ReadAll(r.Body)
	if err != nil || r.FormValue("auth") != mediaToken || r.PathValue("token") != token(data) {
		http.Error(w, "bad upload", http.StatusBadRequest)
		return
	}
	path := locked(s, func() string {
		s.uploads++
		return s.host(&blob{data: data})
	})
	_ = json.NewEncoder(w).Encode(whatsmeow.UploadResponse{URL: "https://" + mediaHost + path, DirectPath: path})
}

func (s *Server) serveDelete(_ http.ResponseWriter, r *http.Request) {
	s.do(func() {
		for path, content := range s.media {
			if token(content.data) == r.PathValue("token") {
				delete(s.media, path)
			}
		}
	})
}

func (s *Server) serveDownload(w http.ResponseWriter, r *http.Request) {
	content := locked(s, func() blob { return *cmp.Or(s.media[r.URL.Path], &blob{expired: true}) })
	switch {
	case r.FormValue("oh") == "":
		w.WriteHeader(http.StatusForbidden)
	case content.expired:
		w.WriteHeader(http.StatusGone)
	case content.cut && r.Host == mediaHost:
		w.Header().Set("Content-Length", strconv.Itoa(len(content.data)))
		_, _ = w.Write(content.data[:len(content.data)/2])
	case content.stalled:
		_, _ = w.Write(content.data[:1])
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
	default:
		http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(content.data))
	}
}

// sealed is what a message says about hosted content, under the names that every kind of media uses.
type sealed struct {
	DirectPath    string `json:"directPath"`
	MediaKey      []byte `json:"mediaKey"`
	FileSHA256    []byte `json:"fileSHA256"`
	FileEncSHA256 []byte `json:"fileEncSHA256"`
	FileLength    uint64 `json:"fileLength"`
}

// hosted is a kind of message that points to content.
type hosted interface {
	whatsmeow.DownloadableMessage
	proto.Message
}

// seal encrypts and hosts content, and points an empty message to it.
func seal[M hosted](s *Server, message M, content []byte) M {
	facts := sealed{MediaKey: []byte(rand.Text() + "......")}
	iv, cipherKey, macKey := mediaKeys(facts.MediaKey, message)
	var encrypted bytes.Buffer
	var err error
	facts.FileSHA256, facts.FileEncSHA256, facts.FileLength, _, err = cbcutil.EncryptStream(cipherKey, iv, macKey, bytes.NewReader(content), &encrypted)
	s.ok(err)
	facts.DirectPath = s.host(&blob{data: encrypted.Bytes(), key: facts.MediaKey})
	s.ok(protojson.Unmarshal(sure(json.Marshal(facts)), message))
	return message
}

func mediaKeys(key []byte, message whatsmeow.DownloadableMessage) (iv, cipherKey, macKey []byte) {
	expanded := hkdfutil.SHA256(key, nil, []byte(whatsmeow.GetMediaType(message)), 112)
	return expanded[:16], expanded[16:48], expanded[48:80]
}

// File is an attachment that a phone sends. Only a document has a name.
type File struct {
	Form                transcode.Form
	Name, MIME, Caption string
	Content             []byte
}

// Attach uploads a file, and returns the message for [Incoming] that carries it.
func (s *Server) Attach(file File) *waE2E.Message {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch file.Form {
	case transcode.FormImage:
		image := seal(s, &waE2E.ImageMessage{}, file.Content)
		image.Mimetype, image.Caption = &file.MIME, &file.Caption
		return &waE2E.Message{ImageMessage: image}
	case transcode.FormVideo, transcode.FormGIF:
		video := seal(s, &waE2E.VideoMessage{}, file.Content)
		video.Mimetype, video.Caption, video.GifPlayback = &file.MIME, &file.Caption, new(file.Form == transcode.FormGIF)
		return &waE2E.Message{VideoMessage: video}
	case transcode.FormAudio, transcode.FormVoice:
		audio := seal(s, &waE2E.AudioMessage{}, file.Content)
		audio.Mimetype, audio.PTT = &file.MIME, new(file.Form == transcode.FormVoice)
		return &waE2E.Message{AudioMessage: audio}
	}
	document := seal(s, &waE2E.DocumentMessage{}, file.Content)
	document.Mimetype, document.Caption, document.FileName = &file.MIME, &file.Caption, &file.Name
	return &waE2E.Message{DocumentMessage: document}
}

type attached interface {
	hosted
	GetMimetype() string
	GetContextInfo() *waE2E.ContextInfo
}

func attachment(message *waE2E.Message) attached {
	for _, part := range []attached{message.GetImageMessage(), message.GetVideoMessage(), message.GetAudioMessage()} {
		if part.GetDirectPath() != "" {
			return part
		}
	}
	return message.GetDocumentMessage()
}

// Content decrypts a message's attachment as a phone would, and is nil when it has none.
func (s *Server) Content(message *waE2E.Message) []byte {
	s.t.Helper()
	part := attachment(message)
	content := locked(s, func() *blob { return s.blobAt(part.GetDirectPath()) })
	if content == nil {
		return nil
	}
	const macLength = 10
	iv, cipherKey, _ := mediaKeys(part.GetMediaKey(), part)
	plain, err := cbcutil.Decrypt(cipherKey, iv, bytes.Clone(content.data[:len(content.data)-macLength]))
	s.must(err)
	if hash := sha256.Sum256(plain); !bytes.Equal(hash[:], part.GetFileSHA256()) {
		s.t.Fatal("the attachment does not match its checksum")
	}
	return plain
}

func (s *Server) spoil(message *waE2E.Message, change func(*blob)) {
	s.do(func() { change(s.blobAt(attachment(message).GetDirectPath())) })
}

// Expire removes an attachment from the media host. The user's phone may still have it.
func (s *Server) Expire(message *waE2E.Message, onPhone bool) {
	s.spoil(message, func(content *blob) { content.expired, content.lost = true, !onPhone })
}

// ExpireAll removes everything that is now on the media host, history included.
func (s *Server) ExpireAll() { s.do(func() { clear(s.media) }) }

// Corrupt changes a byte of an attachment on the media host.
func (s *Server) Corrupt(message *waE2E.Message) {
	s.spoil(message, func(content *blob) { content.data[0]++ })
}

// Stall makes the download of an attachment stop after its first byte.
func (s *Server) Stall(message *waE2E.Message) {
	s.spoil(message, func(content *blob) { content.stalled = true })
}

// Cut makes the first media host break off halfway through an attachment.
func (s *Server) Cut(message *waE2E.Message) {
	s.spoil(message, func(content *blob) { content.cut = true })
}

// reupload is the phone's answer to a request for expired content. The request is sealed with the content's key.
func (s *Server) reupload(request *node) {
	id, box := request.AttrGetter().String("id"), request.GetChildByTag("encrypt")
	answer := node{Tag: "error", Attrs: attrs{"code": 2}}
	for _, content := range s.media {
		key, iv := hkdfutil.SHA256(content.key, nil, []byte("WhatsApp Media Retry Notification"), 32), bytesOf(&box, "enc_iv")
		if _, err := gcmutil.Decrypt(key, iv, bytesOf(&box, "enc_p"), []byte(id)); err == nil && !content.lost {
			notice := marshal(&waMmsRetry.MediaRetryNotification{
				StanzaID: &id, Result: waMmsRetry.MediaRetryNotification_SUCCESS.Enum(), DirectPath: new(s.host(&blob{data: content.data})),
			})
			answer = node{Tag: "encrypt", Content: []node{
				{Tag: "enc_p", Content: sure(gcmutil.Encrypt(key, iv, notice, []byte(id)))}, {Tag: "enc_iv", Content: iv},
			}}
			break
		}
	}
	if about, ok := request.GetOptionalChildByTag("rmr"); ok {
		s.write(node{Tag: "notification", Attrs: attrs{"id": id, "type": "mediaretry", "from": types.ServerJID, "t": time.Now().Unix()}, Content: []node{answer, about}})
	}
}
