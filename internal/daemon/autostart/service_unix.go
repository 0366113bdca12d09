//go:build unix

package autostart

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/kardianos/service"
)

// Supervised reports whether the system watches over the command, which must then stay in the foreground.
const Supervised = true

// The library's own templates suit system services: they would restart a daemon that was told to
// stop, and name a systemd target that a user's session never reaches.
const (
	systemdUnit = `[Unit]
Description={{Description}}

[Service]
ExecStart={{Path | cmd}}{{range Arguments}} {{. | cmd}}{{end}}
Restart=on-failure
RestartSec=10

[Install]
WantedBy=default.target
`
	launchAgent = `<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE plist PUBLIC "-//Apple//DTD PLIST 1.0//EN" "http://www.apple.com/DTDs/PropertyList-1.0.dtd">
<plist version="1.0">
<dict>
	<key>Label</key><string>{{Name | html}}</string>
	<key>ProgramArguments</key>
	<array>
		<string>{{Path | html}}</string>
{{range Arguments}}		<string>{{. | html}}</string>
{{end}}	</array>
	<key>RunAtLoad</key><true/>
	<key>KeepAlive</key><dict><key>SuccessfulExit</key><false/></dict>
	<key>ProcessType</key><string>Interactive</string>
</dict>
</plist>
`
)

func (e Entry) service() (service.Service, error) {
	config := &service.Config{
		Name: e.name(), Description: "chatferry's link to WhatsApp", Executable: e.Program, Arguments: e.Arguments,
		Option: service.KeyValue{"UserService": true, "SystemdScript": systemdUnit, "LaunchdConfig": launchAgent},
	}
	if runtime.GOOS == "linux" {
		// systemd expands these even between quotes; variables only in arguments.
		literal := strings.NewReplacer(`\`, `\\`, "%", "%%", "\n", `\n`)
		config.Executable, config.Arguments = literal.Replace(e.Program), nil
		for _, argument := range e.Arguments {
			config.Arguments = append(config.Arguments, strings.ReplaceAll(literal.Replace(argument), "$", "$$"))
		}
	}
	// The first is launchd or systemd, and no other runs services for one user.
	return service.AvailableSystems()[0].New(nil, config)
}

// Where names the installed entry, and is empty when there is none.
func (e Entry) Where() string {
	user, _ := os.UserHomeDir()
	path := filepath.Join(user, ".config", "systemd", "user", e.name()+".service")
	if runtime.GOOS == "darwin" {
		path = filepath.Join(user, "Library", "LaunchAgents", e.name()+".plist")
	}
	if _, err := os.Stat(path); err != nil {
		return ""
	}
	return path
}

// Install replaces any earlier entry. One that the system refuses is not left behind.
func (e Entry) Install() error {
	s, err := e.service()
	if err = errors.Join(err, e.Uninstall()); err != nil {
		return err
	}
	if err := s.Install(); err != nil {
		_ = os.Remove(e.Where())
		return fmt.Errorf("%s did not take the service: %w", s.Platform(), err)
	}
	return nil
}

// Uninstall removes the entry, if there is one.
func (e Entry) Uninstall() error {
	s, err := e.service()
	if err != nil || e.Where() == "" {
		return err
	}
	return s.Uninstall()
}

// Start has the system run the installed command now.
func (e Entry) Start() error {
	s, err := e.service()
	if err != nil {
		return err
	}
	_ = s.Stop() // launchd loads nothing twice, and complains if it was not loaded
	return s.Start()
}
