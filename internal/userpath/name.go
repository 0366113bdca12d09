package userpath

import (
	"cmp"
	"path"
	"regexp"
	"strings"

	"github.com/chatferry/chatferry/internal/plain"
)

// FixedMark comes before the extension in the name of a fixed copy, as in "clip.fixed.mp4".
const FixedMark = ".fixed"

// maxNameBytes leaves room, within the usual 255, for a date in front and ".fixed.mp4" behind.
const maxNameBytes = 200

var (
	reservedCharacters = regexp.MustCompile(`[<>:"|?*]`)
	deviceName         = regexp.MustCompile(`(?i)^(con|prn|aux|nul|conin\$|conout\$|(com|lpt)[0-9¹²³]) *(\.|$)`)
)

// SafeName turns a name that a sender chose into one plain, visible file name, valid on every system.
func SafeName(name string) string {
	name = path.Base("/" + strings.ReplaceAll(plain.Line(name, len(name)+1), `\`, "/"))
	name = strings.Trim(reservedCharacters.ReplaceAllString(name, "_"), "/. ")
	if len(name) > maxNameBytes {
		extension := path.Ext(name)
		if len(extension) > 16 {
			extension = ""
		}
		name = strings.TrimRight(strings.ToValidUTF8(name[:maxNameBytes-len(extension)], ""), ". ") + extension
	}
	if deviceName.MatchString(name) {
		name = "_" + name
	}
	return cmp.Or(name, "attachment")
}
