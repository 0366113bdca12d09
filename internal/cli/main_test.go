package cli_test

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/chatferry/chatferry/internal/cli"
	"github.com/chatferry/chatferry/internal/console"
)

// asProgram makes the test binary act as chatferry. It is set for every child, so that chatferry can start itself too.
const asProgram = "CHATFERRY_TEST_AS_PROGRAM"

func TestMain(m *testing.M) {
	if os.Getenv(asProgram) != "" {
		os.Exit(console.Main(cli.Command))
	}
	if err := os.Setenv(asProgram, "1"); err != nil {
		panic(err)
	}
	m.Run()
}

// process returns chatferry as a real process, not yet started.
func process(tb testing.TB, args ...string) *exec.Cmd {
	tb.Helper()
	self, err := os.Executable()
	if err != nil {
		tb.Fatal(err)
	}
	return exec.CommandContext(tb.Context(), self, args...)
}

// outcome is what a command left.
type outcome struct {
	tb             testing.TB
	code           int
	stdout, stderr string
}

// run runs chatferry in this process, with nothing on standard input.
func run(tb testing.TB, args ...string) outcome {
	tb.Helper()
	return runTyping(tb, "", args...)
}

func runTyping(tb testing.TB, typed string, args ...string) outcome {
	tb.Helper()
	var stdout, stderr bytes.Buffer
	c := &console.Console{In: strings.NewReader(typed), Out: &stdout, Err: &stderr}
	code := c.Run(tb.Context(), cli.Command(c), args)
	return outcome{tb, code, stdout.String(), stderr.String()}
}

// expect checks the exit code, and that each phrase is on one of the two streams.
func (o outcome) expect(code int, phrases ...string) outcome {
	o.tb.Helper()
	if o.code != code {
		o.tb.Fatalf("exit code %d, want %d\n%s%s", o.code, code, o.stdout, o.stderr)
	}
	for _, phrase := range phrases {
		if !strings.Contains(o.stdout+o.stderr, phrase) {
			o.tb.Errorf("%q is not in:\n%s%s", phrase, o.stdout, o.stderr)
		}
	}
	return o
}

// objects decodes standard output as one JSON object a line.
func objects[T any](o outcome) (values []T) {
	o.tb.Helper()
	for line := range strings.Lines(o.stdout) {
		var value T
		if err := json.Unmarshal([]byte(line), &value); err != nil {
			o.tb.Fatalf("%q: %v", line, err)
		}
		values = append(values, value)
	}
	return values
}
