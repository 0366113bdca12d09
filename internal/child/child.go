// Package child runs helper programs, such as ffmpeg, so that they see no secret and never outlive us.
package child

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"
)

const (
	tokenVariable = "BEEPER_ACCESS_TOKEN"
	// pipeGrace bounds the wait for output that a stray grandchild keeps open.
	pipeGrace = time.Second
)

// Program is one run of a helper program.
type Program struct {
	Path string
	Args []string
	// Dir is the working folder; empty means ours.
	Dir    string
	Stdin  io.Reader
	Stdout io.Writer
	// FailsOn lists complaints that mean failure even if the program exits with success.
	FailsOn []string
}

// Failure is a program that ran and did not succeed.
type Failure struct {
	// Stderr is the start and the end of what the program said. It may quote the file it was reading.
	Stderr string
	Err    error
}

func (f *Failure) Error() string { return fmt.Sprintf("%v: %s", f.Err, strings.TrimSpace(f.Stderr)) }
func (f *Failure) Unwrap() error { return f.Err }

// Run returns once the program, and anything it started, is gone.
// It fails with the context's error if that ended the run, and with a [*Failure] if the program did.
func (p Program) Run(ctx context.Context) error {
	var stderr excerpt
	cmd := exec.CommandContext(ctx, p.Path, p.Args...)
	cmd.Dir, cmd.Stdin, cmd.Stdout, cmd.Stderr = p.Dir, p.Stdin, p.Stdout, &stderr
	cmd.Env = slices.DeleteFunc(os.Environ(), isSecret)
	cmd.WaitDelay = pipeGrace

	release, err := startTethered(cmd)
	if err == nil {
		err = cmd.Wait()
		release()
		said := stderr.String()
		if err == nil && slices.ContainsFunc(p.FailsOn, func(complaint string) bool { return strings.Contains(said, complaint) }) {
			err = errors.New("it reported a failure")
		}
		if err != nil {
			err = &Failure{Stderr: said, Err: err}
		}
	}
	if err != nil && ctx.Err() != nil {
		return ctx.Err()
	}
	return err
}

// EnvironmentHoldsSecret reports whether a program started without [Program.Run] would inherit a secret.
func EnvironmentHoldsSecret() bool { return slices.ContainsFunc(os.Environ(), isSecret) }

func isSecret(setting string) bool {
	name, _, _ := strings.Cut(setting, "=")
	return strings.EqualFold(name, tokenVariable)
}

// excerpt keeps the start and the end of a stream: a damaged video can draw a complaint for every frame.
type excerpt struct{ head, tail []byte }

func (e *excerpt) Write(p []byte) (int, error) {
	const keep = 4 << 10
	room := min(keep-len(e.head), len(p))
	e.head = append(e.head, p[:room]...)
	e.tail = append(e.tail, p[room:]...)
	e.tail = e.tail[max(0, len(e.tail)-keep):]
	return len(p), nil
}

func (e *excerpt) String() string { return string(e.head) + string(e.tail) }
