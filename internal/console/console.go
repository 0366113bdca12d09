// Package console is what the commands share: their streams, exit codes, flags and progress bars.
package console

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/chatferry/chatferry/internal/chat"
	"github.com/chatferry/chatferry/internal/plain"
	"github.com/chatferry/chatferry/internal/version"
)

// Exit is an error that only sets the exit code, its cause having been reported already.
type Exit int

// The exit codes.
const (
	Failed     Exit = 1
	WrongUsage Exit = 2
	NeedsFix   Exit = 3
)

func (e Exit) Error() string { return fmt.Sprint("exit status ", int(e)) }

type usageError struct{ error }

// Usagef reports a command line that makes no sense.
func Usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// Console is a command's connection to its user.
type Console struct {
	In       io.Reader
	Out, Err io.Writer
	// JSON asks for one object a line on Out in place of text.
	JSON bool

	answers *bufio.Reader
}

// Main runs a command on the process's own streams, and returns its exit code.
// The first Ctrl-C asks it to stop, and the second ends it.
func Main(build func(*Console) *cobra.Command) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	context.AfterFunc(ctx, stop)
	c := &Console{In: os.Stdin, Out: os.Stdout, Err: os.Stderr}
	return c.Run(ctx, build(c), os.Args[1:])
}

// Run executes a command, reports its failure, and returns its exit code.
func (c *Console) Run(ctx context.Context, root *cobra.Command, args []string) int {
	root.Version, root.SilenceErrors, root.SilenceUsage = version.String(), true, true
	root.SetArgs(append([]string{}, args...))
	root.SetOut(c.Out)
	root.SetErr(c.Err)
	// Whatever fails before a command starts is a mistake in its arguments.
	started := false
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		err := errors.Join(cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups())
		started = err == nil
		return err
	}
	cmd, err := root.ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	if exit, ok := errors.AsType[Exit](err); ok {
		return int(exit)
	}
	if _, wrong := errors.AsType[usageError](err); wrong || !started {
		c.Notef("%s: %v\nSee '%s --help'.", root.Name(), err, cmd.CommandPath())
		return int(WrongUsage)
	}
	if ctx.Err() != nil {
		err = chat.Errorf(chat.Unavailable, "interrupted")
	}
	if c.JSON {
		c.Object(struct {
			Error string `json:"error"`
		}{chat.Describe(err)})
	}
	c.Notef("%s: %s", root.Name(), chat.Describe(err))
	return int(Failed)
}

// Object writes one line of JSON.
func (c *Console) Object(value any) {
	encoder := json.NewEncoder(c.Out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // a closed pipe has nobody left to tell
}

// Printf writes a line of the result. Nothing in it can steer the terminal.
func (c *Console) Printf(format string, args ...any) { writeLine(c.Out, format, args) }

// Notef writes a line that is not part of the result.
func (c *Console) Notef(format string, args ...any) { writeLine(c.Err, format, args) }

func writeLine(w io.Writer, format string, args []any) {
	line := fmt.Sprintf(format, args...)
	_, _ = fmt.Fprintln(w, plain.Text(line, len(line)+1))
}

// Interactive reports whether there is a person to ask.
func (c *Console) Interactive() bool { return isTerminal(c.In) }

// Ask puts a question and returns the answer's line. It fails with io.EOF when there is no answer.
func (c *Console) Ask(ctx context.Context, question string) (string, error) {
	if c.answers == nil {
		c.answers = bufio.NewReader(c.In)
	}
	_, _ = fmt.Fprint(c.Err, plain.Text(question, plain.MaxText), " ")
	line := make(chan string, 1)
	go func() { // a read cannot be interrupted, so on Ctrl-C it is left to the exit
		text, _ := c.answers.ReadString('\n')
		line <- text
	}()
	select {
	case <-ctx.Done():
		return "", context.Cause(ctx)
	case text := <-line:
		if text == "" {
			c.Notef("")
			return "", io.EOF
		}
		return strings.TrimSpace(text), nil
	}
}

// Confirm asks a yes-or-no question. Anything but a yes is a no.
func (c *Console) Confirm(ctx context.Context, question string) bool {
	answer, _ := c.Ask(ctx, question+" [y/N]")
	return strings.EqualFold(answer, "y") || strings.EqualFold(answer, "yes")
}

func isTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// Count gives a number with its noun, such as "1 file" or "2 files".
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
