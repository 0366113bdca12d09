package phototest

import (
	"bufio"
	"fmt"
	"io"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/chatferry/chatferry/internal/mediatest"
)

// GPS is the exiftool arguments that write a position into EXIF.
var GPS = []string{"-EXIF:GPSLatitude=48.8584", "-EXIF:GPSLatitudeRef=N", "-EXIF:GPSLongitude=2.2945", "-EXIF:GPSLongitudeRef=E"}

// Exiftool is one running exiftool. Starting it costs far more than asking it does.
type Exiftool struct {
	turn     sync.Mutex
	requests io.Writer
	answers  *bufio.Reader
}

// StartExiftool starts exiftool for the length of a test. The test fails if it is not installed.
func StartExiftool(tb testing.TB) *Exiftool {
	tb.Helper()
	cmd := exec.CommandContext(tb.Context(), "exiftool", "-stay_open", "True", "-@", "-")
	requests, err := cmd.StdinPipe()
	must(tb, err)
	answers, err := cmd.StdoutPipe()
	must(tb, err)
	cmd.Stderr = cmd.Stdout
	must(tb, cmd.Start())
	tb.Cleanup(func() { _ = cmd.Wait() }) // the test's context has ended it by now
	return &Exiftool{requests: requests, answers: bufio.NewReader(answers)}
}

// Ask runs one command on a picture and returns what exiftool printed.
func (e *Exiftool) Ask(tb testing.TB, data []byte, args ...string) string {
	tb.Helper()
	return e.run(tb, slices.Concat(args, []string{mediatest.Write(tb, "picture", data)}))
}

// Tag returns a picture with tags written into it.
func (e *Exiftool) Tag(tb testing.TB, data []byte, tags ...string) []byte {
	tb.Helper()
	path := mediatest.Write(tb, "picture", data)
	if answer := e.run(tb, slices.Concat(tags, []string{"-overwrite_original", path})); !strings.Contains(answer, "1 image files updated") {
		tb.Fatalf("exiftool %v: %s", tags, answer)
	}
	return Load(tb, path)
}

// Location returns every location tag that exiftool finds in a file and in what the file embeds.
func (e *Exiftool) Location(tb testing.TB, data []byte) string {
	tb.Helper()
	return e.Ask(tb, data, "-q", "-q", "-a", "-ee", "-G1", "-s", "-location:all", "-gps*", "--GPSVersionID")
}

func (e *Exiftool) run(tb testing.TB, args []string) string {
	tb.Helper()
	e.turn.Lock()
	defer e.turn.Unlock()
	// A numbered request is acknowledged even when it asks for quiet.
	_, err := fmt.Fprintf(e.requests, "%s\n-execute1\n", strings.Join(args, "\n"))
	must(tb, err)
	var answer strings.Builder
	for {
		line, err := e.answers.ReadString('\n')
		must(tb, err)
		last, done := strings.CutSuffix(strings.TrimRight(line, "\r\n"), "{ready1}")
		if done {
			return strings.TrimSpace(answer.String() + last)
		}
		answer.WriteString(line)
	}
}
