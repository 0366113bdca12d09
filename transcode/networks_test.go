package transcode_test

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/chatferry/chatferry/transcode"
)

func networkTable(tb testing.TB) string {
	tb.Helper()
	var table strings.Builder
	table.WriteString("| Network | Video | Photo | File | Photo formats | Voice note | GIF | Caption on |\n|---|---|---|---|---|---|---|---|\n")
	for _, name := range transcode.Networks() {
		limits := limitsOf(tb, name)
		size := func(form transcode.Form) string {
			switch limit := limits.MaxBytesFor(form); {
			case limit == 0:
				return "no"
			case limit%1_000_000 == 0:
				return fmt.Sprintf("%d MB", limit/1_000_000)
			default:
				return fmt.Sprintf("%d MiB", limit>>20)
			}
		}
		formats := func(form transcode.Form) string {
			var names []string
			for _, mime := range slices.Sorted(maps.Keys(limits.Rules[form].MIMETypes)) {
				_, subtype, _ := strings.Cut(strings.TrimSuffix(mime, "; codecs=opus"), "/")
				if limits.Rules[form].MIMETypes[mime] == transcode.Converted {
					subtype = "(" + subtype + ")"
				}
				names = append(names, subtype)
			}
			return strings.Join(names, ", ")
		}
		var captioned []string
		for _, form := range []transcode.Form{"video", "image", "audio", "voice", "gif", "file"} {
			if limits.CheckCaption(form, "a") == nil {
				captioned = append(captioned, string(form))
			}
		}
		captions := strings.Join(captioned, ", ")
		if length := limits.Rules[transcode.FormImage].MaxCaptionLength; length > 0 {
			captions += fmt.Sprintf("; %d long", length)
		}
		row := []string{"`" + name + "`", size("video"), size("image"), size("file"), formats("image"), formats("voice"), formats("gif"), captions}
		table.WriteString(strings.ReplaceAll("| "+strings.Join(row, " | ")+" |\n", "|  |", "| none |"))
	}
	return table.String()
}

func TestTheManualListsTheLimitsInUse(t *testing.T) {
	manual, err := os.ReadFile("../docs/media.md")
	if want := networkTable(t); err != nil || !strings.Contains(string(manual), want) {
		t.Errorf("docs/media.md (%v) should hold:\n%s", err, want)
	}
}
