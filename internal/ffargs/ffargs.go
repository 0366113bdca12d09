// Package ffargs holds what ffmpeg and ffprobe share: how to name an input safely, and how to read a complaint.
package ffargs

import (
	"regexp"
	"strings"

	"github.com/chatferry/chatferry/internal/plain"
)

// Containers lists the demuxers that may open a file. None of them follows a reference to another file,
// as playlists and scripts do.
const Containers = "mov,matroska,avi,asf,flv,live_flv,mpegts,mpeg,mpegvideo,mxf,ogg," +
	"mp3,aac,ac3,flac,wav,w64,aiff,amr,caf," +
	"gif,apng,webp_anim,jpeg_pipe,png_pipe,webp_pipe,bmp_pipe,tiff_pipe"

// FarAhead is a value for -probesize, in bytes, and for -analyzeduration, in microseconds. By default the search
// for what each track holds ends after 5 MB or 5 seconds, which may be before a first key frame.
// What is read meanwhile is held in memory.
const FarAhead = "200000000"

// File keeps a path from being read as an option or a protocol. The path must be absolute.
func File(path string) string { return "file:" + path }

var (
	speaker = regexp.MustCompile(`\[[^\[\]]* @ (0x)?[0-9a-fA-F]+\] `)
	subject = regexp.MustCompile(`file:.*: `)
)

// Complaint picks the cause out of error output: the first line, since the others are its consequences.
func Complaint(stderr string) string {
	line, _, _ := strings.Cut(strings.TrimSpace(stderr), "\n")
	return plain.Line(subject.ReplaceAllString(speaker.ReplaceAllString(line, ""), ""), 200)
}
