package autostart

import (
	"errors"
	"fmt"
	"os/exec"

	"golang.org/x/sys/windows"
	"golang.org/x/sys/windows/registry"
)

// Supervised reports whether the system watches over the command, which must then stay in the foreground.
const Supervised = false

// A Windows service needs an administrator and cannot reach the user's credentials. The Run key has neither fault.
const (
	runKey        = `Software\Microsoft\Windows\CurrentVersion\Run`
	maxRunCommand = 260
)

func withRunKey(use func(registry.Key) error) error {
	key, _, err := registry.CreateKey(registry.CURRENT_USER, runKey, registry.QUERY_VALUE|registry.SET_VALUE)
	if err != nil {
		return err
	}
	defer key.Close()
	return use(key)
}

func (e Entry) command() (command string, err error) {
	err = withRunKey(func(key registry.Key) error {
		command, _, err = key.GetStringValue(e.name())
		return err
	})
	return command, err
}

// Where names the installed entry, and is empty when there is none.
func (e Entry) Where() string {
	if _, err := e.command(); err != nil {
		return ""
	}
	return `HKEY_CURRENT_USER\` + runKey + `\` + e.name()
}

// Install replaces any earlier entry.
func (e Entry) Install() error {
	command := windows.ComposeCommandLine(append([]string{e.Program}, e.Arguments...))
	if len(command) > maxRunCommand {
		return fmt.Errorf("at login Windows runs no command of over %d characters; use shorter paths than in: %s", maxRunCommand, command)
	}
	return withRunKey(func(key registry.Key) error { return key.SetStringValue(e.name(), command) })
}

// Uninstall removes the entry, if there is one.
func (e Entry) Uninstall() error {
	if err := withRunKey(func(key registry.Key) error { return key.DeleteValue(e.name()) }); !errors.Is(err, registry.ErrNotExist) {
		return err
	}
	return nil
}

// Start runs the installed command now, as a login would.
func (e Entry) Start() error {
	command, err := e.command()
	if err != nil {
		return err
	}
	words, err := windows.DecomposeCommandLine(command)
	if err != nil {
		return err
	}
	return exec.Command(words[0], words[1:]...).Run() //nolint:noctx // it detaches and ends
}
