// Package probe answers one question about a file on disk: what is it?
//
// The answer comes from the content, never from the name. [Sniff] reads leading
// bytes and boxes only; [Inspect] adds one ffprobe call where the facts need it.
// Only this package knows ffprobe's quirks.
package probe

import (
	"errors"
	"time"
)

// Version changes whenever a remembered [File] may no longer be what [Inspect] would return.
const Version = 4

// Kind is the broad class of a file's content.
type Kind string

// The kinds of content.
const (
	KindVideo     Kind = "video"
	KindAudio     Kind = "audio"
	KindImage     Kind = "image"
	KindAnimation Kind = "animation" // a GIF, WebP or PNG with several frames
	KindDocument  Kind = "document"  // everything else
)

var (
	// ErrBadMedia marks a file that claims a media format but cannot be read as one.
	ErrBadMedia = errors.New("damaged or unreadable media")
	// ErrNotAFile marks a folder, a pipe, a device or an empty file.
	ErrNotAFile = errors.New("not a usable file")
	// ErrNoFFmpeg means that ffmpeg or ffprobe is not installed.
	ErrNoFFmpeg = errors.New("ffmpeg is not installed")
)

// File holds the facts that decide how a file is sent. It survives a JSON round trip.
type File struct {
	Path string
	Size int64
	Kind Kind
	MIME string
	// Width and Height are as shown: after rotation and pixel shape. Zero when unknown.
	Width, Height int
	Duration      time.Duration
	// HasLocation reports that the file says where it was recorded.
	HasLocation bool
	// Unprobed reports that ffmpeg is not installed, so nothing can be converted, and the facts of a video or sound file are only what its boxes tell.
	Unprobed bool `json:",omitzero"`

	Container Container `json:",omitzero"`
	// Video is the moving picture, and Audio the sound that goes with it. Either is nil when there is none.
	Video *Video `json:",omitzero"`
	Audio *Audio `json:",omitzero"`
	// Picture is set for a photo or an animation.
	Picture *Picture `json:",omitzero"`
}
