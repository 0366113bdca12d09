package fixcli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/chatferry/chatferry/internal/chat"
	"github.com/chatferry/chatferry/internal/console"
	"github.com/chatferry/chatferry/internal/pipeline"
	"github.com/chatferry/chatferry/internal/plain"
	"github.com/chatferry/chatferry/probe"
	"github.com/chatferry/chatferry/transcode"
)

type successLine struct {
	Input       string           `json:"input"`
	Output      string           `json:"output"`
	Action      transcode.Action `json:"action"`
	Reasons     []string         `json:"reasons"`
	ReasonCodes []string         `json:"reasonCodes"`
	SizeBytes   int64            `json:"sizeBytes"`
	Seconds     float64          `json:"seconds"`
	Warning     string           `json:"warning,omitempty"`
}

type failureLine struct {
	Input string `json:"input"`
	Error string `json:"error"`
}

// report prints outcomes and counts them.
type report struct {
	console                       *console.Console
	check                         bool
	faulty, fine, failed, skipped int
}

func (r *report) add(t task, out outcome) {
	switch {
	case errors.Is(out.err, errNotVideo):
		r.skipped++
		return
	case out.err != nil:
		r.failed++
		if r.console.JSON {
			r.console.Object(failureLine{t.shown, chat.Describe(out.err)})
		} else {
			r.console.Notef("%s: %s", oneLine(t.shown), chat.Describe(out.err))
		}
		return
	case out.plan.Action == transcode.ActionNone:
		r.fine++
	default:
		r.faulty++
	}
	if r.console.JSON {
		r.printJSON(t, out)
	} else {
		r.printText(t, out)
	}
}

func (r *report) printJSON(t task, out outcome) {
	line := successLine{
		Input: t.shown, Output: cmp.Or(out.output, t.shown), Action: out.plan.Action, Warning: out.plan.Warning,
		Reasons: pipeline.ReasonTexts(out.plan), ReasonCodes: []string{},
		SizeBytes: out.result.Size, Seconds: float64(out.elapsed.Milliseconds()) / 1000,
	}
	if r.check && out.plan.Action != transcode.ActionNone {
		line.Output = "" // there is no fixed file, and the input must not pass for one
	}
	for _, reason := range out.plan.Reasons {
		line.ReasonCodes = append(line.ReasonCodes, reason.Code)
	}
	r.console.Object(line)
}

var doneVerbs = map[transcode.Action]string{transcode.ActionRemux: "repaired, picture untouched,", transcode.ActionEncode: "encoded"}

func (r *report) printText(t task, out outcome) {
	name, reasons := oneLine(t.shown), strings.Join(pipeline.ReasonTexts(out.plan), ", ")
	var text string
	switch {
	case out.plan.Action == transcode.ActionNone && out.output == "":
		text = name + ": fine as it is"
	case out.plan.Action == transcode.ActionNone:
		text = name + ": fine as it is, copied to " + nearby(out.output)
	case r.check:
		text = fmt.Sprintf("%s: needs %s: %s", name, map[transcode.Action]string{transcode.ActionRemux: "a remux", transcode.ActionEncode: "an encode"}[out.plan.Action], reasons)
	default:
		text = fmt.Sprintf("%s: %s in %.1f s\n  fixed   %s\n  before  %s\n  after   %s\n  saved   %s",
			name, doneVerbs[out.plan.Action], out.elapsed.Seconds(), reasons, describe(out.plan.Source), describe(out.result), nearby(out.output))
	}
	if out.plan.Warning != "" {
		text += "\n  note    " + out.plan.Warning
	}
	r.console.Printf("%s", text)
}

func describe(file probe.File) string {
	return file.Summary() + ", " + humanize.Bytes(uint64(file.Size))
}

func oneLine(path string) string { return plain.Line(path, plain.MaxText) }

// nearby shortens a path under the working folder.
func nearby(path string) string {
	if here, err := os.Getwd(); err == nil {
		if relative, err := filepath.Rel(here, path); err == nil && filepath.IsLocal(relative) {
			path = relative
		}
	}
	return oneLine(path)
}

// finish prints the totals, where they say more than the lines above, and gives the exit code.
func (r *report) finish() error {
	if r.faulty+r.fine+r.failed != 1 || r.skipped > 0 {
		verb := "fixed"
		if r.check {
			verb = "to fix"
		}
		r.console.Notef("%d %s, %d fine, %d failed, %d skipped", r.faulty, verb, r.fine, r.failed, r.skipped)
	}
	switch {
	case r.failed > 0:
		return console.Failed
	case r.check && r.faulty > 0:
		return console.NeedsFix
	}
	return nil
}
