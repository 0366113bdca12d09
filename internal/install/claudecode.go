package install

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/chatferry/chatferry/internal/plain"
)

const (
	claudeTimeout = time.Minute
	tokenVariable = "BEEPER_ACCESS_TOKEN"
)

// claudeCommand returns Claude Code's own command, or "" if this target is to be edited as a file.
// A running Claude Code rewrites its file all the time, and only its command takes the same lock.
func (t Target) claudeCommand() string {
	if t.Client.ID != ClaudeCode {
		return ""
	}
	path, err := t.sys.LookPath("claude")
	// cmd.exe would read the quotes and ampersands in a batch file's arguments as its own.
	if ext := strings.ToLower(filepath.Ext(path)); err != nil || ext == ".cmd" || ext == ".bat" {
		return ""
	}
	return path
}

// entryHoldsToken reports a token that the user put in our entry. The command would show it to everyone, as an argument.
func (c Change) entryHoldsToken() bool {
	_, ours, _ := c.target.Client.format.read(c.after) // it was read back when the change was checked
	return ours.Env[tokenVariable] != ""
}

// applyThrough replaces the entry in two steps, since the command refuses to add a name twice.
func (c Change) applyThrough(ctx context.Context, claude string) error {
	add := func(ctx context.Context, text string) error {
		entries, _, err := c.target.Client.format.read(text)
		if err != nil {
			return err
		}
		return runClaude(ctx, claude, "add-json", entries[Name])
	}
	if c.installed {
		if err := runClaude(ctx, claude, "remove"); err != nil || !c.installs {
			return err
		}
	}
	err := add(ctx, c.after)
	if err != nil && c.installed {
		err = errors.Join(err, add(context.WithoutCancel(ctx), c.before.text))
	}
	return err
}

func runClaude(ctx context.Context, claude, verb string, args ...string) error {
	ctx, cancel := context.WithTimeout(ctx, claudeTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, claude, append([]string{"mcp", verb, "--scope", "user", Name}, args...)...)
	cmd.WaitDelay = time.Second
	cmd.Env = append(cmd.Environ(), tokenVariable+"=")
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("`claude mcp %s` failed (%w): %s", verb, err, plain.Line(strings.TrimSpace(string(out)), plain.MaxText))
	}
	return nil
}
