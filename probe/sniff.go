package probe

import (
	"bytes"
	"regexp"
	"slices"
	"strings"

	"github.com/h2non/filetype"

	"github.com/chatferry/chatferry/internal/bmff"
	"github.com/chatferry/chatferry/internal/mp4"
	"github.com/chatferry/chatferry/internal/photo"
)

// The MIME types that are read in ways of their own.
const (
	mimeMP4             = "video/mp4"
	mimeQuickTime       = "video/quicktime"
	mime3GP             = "video/3gpp"
	mimeTransportStream = "video/mp2t"
)

func (c *content) identify() File {
	file := File{Path: c.path, Size: c.size, Kind: KindImage, MIME: photo.Detect(c.head)}
	if file.MIME != "" {
		return file
	}
	if file.MIME = c.trackedType(); file.MIME != "" {
		family, _, _ := strings.Cut(file.MIME, "/")
		file.Kind = Kind(family)
		return file
	}
	file.Kind, file.MIME = KindDocument, documentType(c, c.size, c.head, c.path)
	return file
}

// trackedType names a video or a sound file, and returns nothing for any other.
// It asks filetype last, which lacks some formats, and whose answer for boxes changes from run to run.
func (c *content) trackedType() string {
	if mime := boxedType(c.boxes()); mime != "" {
		return mime
	}
	if looksLikeText(c.head) {
		return ""
	}
	if mime := streamType(c.head); mime != "" {
		return mime
	}
	known, _ := filetype.Match(c.head)
	switch mime := known.MIME.Value; {
	case mime == "audio/x-wav", mime == "audio/x-flac", mime == "audio/x-aiff":
		return strings.Replace(mime, "x-", "", 1)
	case mime == "audio/midi": // a score, which ffmpeg cannot play
	case known.MIME.Type == "video", known.MIME.Type == "audio":
		return mime
	case mime == "" && startsMidPacket(c.head):
		return mimeTransportStream
	case hasFrameSync(c.head) && c.head[1]&0x06 == 0:
		return "audio/aac"
	case hasFrameSync(c.head):
		return "audio/mpeg"
	}
	return ""
}

// boxedType names a file made of boxes by its brands and tracks, and returns nothing for any other.
func boxedType(root bmff.Box) string {
	brands := bmff.Brands(root)
	has := func(wanted ...string) bool {
		return slices.ContainsFunc(brands, func(brand string) bool { return slices.Contains(wanted, brand) })
	}
	switch {
	case brands == nil && !startsLikeOldQuickTime(root):
		return ""
	case holdsOnlySound(root, has("M4A ", "M4B ")):
		return "audio/mp4"
	case brands == nil || brands[0] == "qt  ":
		return mimeQuickTime
	case strings.HasPrefix(brands[0], "3g"):
		return mime3GP
	}
	return mimeMP4
}

// startsLikeOldQuickTime recognises a movie from before file type boxes.
func startsLikeOldQuickTime(root bmff.Box) bool {
	for first := range root.Children() {
		return slices.Contains([]string{"moov", "mdat", "wide", "free", "skip", "pnot"}, first.Type)
	}
	return false
}

func holdsOnlySound(root bmff.Box, brandSaysSo bool) bool {
	sound := brandSaysSo
	for box := range root.Find("moov").Children() {
		if box.Type != "trak" {
			continue
		}
		switch mp4.KindOf(box) {
		case mp4.Picture:
			return false
		case mp4.Sound:
			sound = true
		}
	}
	return sound
}

// The start of a Matroska codec ID for picture and for sound. A pattern reads the element's leading byte 0x86 as U+FFFD.
var (
	matroskaPicture = regexp.MustCompile(`\x{FFFD}V_[A-Z]{2}`)
	matroskaSound   = regexp.MustCompile(`\x{FFFD}A_[A-Z]{2}`)
)

// streamType names the containers that filetype lacks, or in which it cannot tell picture from sound.
func streamType(head []byte) string {
	starts := func(magic string) bool { return bytes.HasPrefix(head, []byte(magic)) }
	holds := func(mark string) bool { return bytes.Contains(head, []byte(mark)) }
	switch {
	case starts("\x1a\x45\xdf\xa3"):
		family := "video/"
		if matroskaSound.Match(head) && !matroskaPicture.Match(head) {
			family = "audio/"
		}
		if bytes.Contains(head[:min(64, len(head))], []byte("webm")) {
			return family + "webm"
		}
		return family + "x-matroska"
	case starts("OggS") && (holds("\x80theora") || holds("OVP80")):
		return "video/ogg"
	case starts("\x06\x0e\x2b\x34\x02\x05\x01\x01"):
		return "video/mxf"
	case starts("caff"):
		return "audio/x-caf"
	case plainPackets.fits(head), timedPackets.fits(head):
		return mimeTransportStream
	}
	return ""
}

// syncByte starts each packet of an MPEG transport stream.
const syncByte = 0x47

// packetLayout is the size of a transport stream's packets, and where the first sync byte is.
type packetLayout struct{ size, syncAt int }

// Camcorders and discs put a time before each packet.
var plainPackets, timedPackets = packetLayout{size: 188}, packetLayout{size: 192, syncAt: 4}

func (l packetLayout) fits(head []byte) bool {
	const fewest = 5
	for at := l.syncAt; at < len(head); at += l.size {
		if head[at] != syncByte {
			return false
		}
	}
	return len(head) >= fewest*l.size
}

// startsMidPacket recognises a transport stream that was cut out of a longer one.
func startsMidPacket(head []byte) bool {
	for layout := (packetLayout{size: 188, syncAt: 1}); layout.syncAt < layout.size; layout.syncAt++ {
		if layout.fits(head) && head[layout.syncAt] != head[layout.syncAt+1] {
			return true
		}
	}
	return false
}

// hasFrameSync recognises the start of an MP3 or ADTS frame, as opposed to the byte order mark of UTF-16.
func hasFrameSync(head []byte) bool {
	return len(head) > 2 && head[0] == 0xff && head[1]&0xe0 == 0xe0 && head[1] < 0xfe
}
