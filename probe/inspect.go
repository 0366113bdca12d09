package probe

import (
	"context"

	"github.com/chatferry/chatferry/internal/photo"
)

// Sniff tells a file's size, kind and MIME type from its content. It starts no program.
// An animation is a [KindImage] until it is inspected.
// The error wraps [ErrNotAFile], or is the system's own for a missing or unreadable file.
func Sniff(path string) (File, error) {
	content, err := open(path)
	if err != nil {
		return File{}, err
	}
	defer content.Close()
	return content.identify(), nil
}

// Inspect returns all the facts about a file. For video and sound it calls ffprobe once, unless
// the file's index says everything; without ffmpeg it returns what it can, marked [File.Unprobed].
// A picture is read whole but not decoded, unless it is over [MaxPixels]: then only its size is known.
// The error wraps [ErrBadMedia] if the file is damaged or cut short.
func Inspect(ctx context.Context, path string) (File, error) {
	content, err := open(path)
	if err != nil {
		return File{}, err
	}
	defer content.Close()
	file := content.identify()
	switch file.Kind {
	case KindDocument:
		return file, nil
	case KindImage:
		return inspectPicture(content, file)
	}
	if file, err = inspectTracks(ctx, content, file); err == nil && file.Kind == KindAudio && !file.HasLocation {
		file.HasLocation, err = photo.TagsHoldLocation(content, content.size)
	}
	return file, err
}
