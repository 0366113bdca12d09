// Package config reads chatferry's settings: the environment and config.json.
package config

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"

	"github.com/chatferry/chatferry/internal/userpath"
)

// Env holds the settings that come from environment variables. Paths are absolute.
type Env struct {
	// Home is the state folder. It is created by whoever first writes there.
	Home string
	// The rest are empty unless the user chose them.
	BeeperURL   string
	BeeperToken string
	TokenFile   string
	DownloadDir string
}

// FromEnv reads the environment.
func FromEnv() (Env, error) {
	env := Env{
		Home:        cmp.Or(variable("CHATFERRY_HOME"), "~/.chatferry"),
		BeeperURL:   variable("BEEPER_URL"),
		BeeperToken: variable("BEEPER_ACCESS_TOKEN"),
		TokenFile:   variable("BEEPER_TOKEN_FILE"),
		DownloadDir: variable("BEEPER_DOWNLOAD_DIR"),
	}
	for _, path := range []*string{&env.Home, &env.TokenFile, &env.DownloadDir} {
		if *path == "" {
			continue
		}
		expanded, err := userpath.Expand(*path)
		if err != nil {
			return Env{}, err
		}
		*path = expanded
	}
	return env, nil
}

// variable treats a placeholder that an MCP client left unexpanded as unset.
func variable(name string) string {
	value := strings.TrimSpace(os.Getenv(name))
	if strings.HasPrefix(value, "${") {
		return ""
	}
	return value
}

// StyleFile is where the user describes how they write.
func (e Env) StyleFile() string { return filepath.Join(e.Home, "style.md") }
