package probe

import "context"

// Sniff tells a file's size, kind and MIME type from its content. It starts no program.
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
// The error wraps [ErrBadMedia] if the file is damaged or cut short.
func Inspect(ctx context.Context, path string) (File, error) {
	content, err := open(path)
	if err != nil {
		return File{}, err
	}
	defer content.Close()
	file := content.identify()
	if file.Kind == KindVideo || file.Kind == KindAudio {
		return inspectTracks(ctx, content, file)
	}
	return file, nil
}
