// Package autostart has the system run a command whenever the user logs in. It needs no administrator.
package autostart

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
)

// Entry is the login item of one state folder.
type Entry struct {
	// Home is the state folder.
	Home string
	// Program and Arguments matter only to Install.
	Program   string
	Arguments []string
}

// name is plain for the usual state folder, and tells any other apart.
func (e Entry) name() string {
	if user, _ := os.UserHomeDir(); e.Home == filepath.Join(user, ".chatferry") {
		return "chatferry"
	}
	sum := sha256.Sum256([]byte(e.Home))
	return fmt.Sprintf("chatferry-%x", sum[:4])
}
