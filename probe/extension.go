package probe

import (
	"github.com/h2non/filetype/matchers"
)

// usualExtensions holds the types that filetype lacks or spells another way.
var usualExtensions = map[string]string{
	"audio/aac": ".aac", "audio/aiff": ".aiff", "audio/flac": ".flac", "audio/mp4": ".m4a", "audio/wav": ".wav", "audio/webm": ".webm", "audio/x-caf": ".caf",
	"image/avif": ".avif", "image/heic": ".heic", "text/csv": ".csv", "text/plain": ".txt", "video/mp2t": ".ts", "video/ogg": ".ogv",
}

// Extension returns the usual extension, with its dot, for a [File]'s MIME type, or nothing if it has none.
func Extension(mime string) string {
	if extension, ok := usualExtensions[mime]; ok {
		return extension
	}
	for known := range matchers.Matchers {
		if known.MIME.Value == mime {
			return "." + known.Extension
		}
	}
	return ""
}
