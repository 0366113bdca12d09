//go:build !windows

package atomicfile

import (
	"os"
	"path/filepath"
)

func replace(from, to string) error {
	if err := os.Rename(from, to); err != nil {
		return err
	}
	// Syncing the folder makes the new name survive a power cut. Some file systems cannot, and the write still stands.
	if dir, err := os.Open(filepath.Dir(to)); err == nil {
		_ = dir.Sync()
		dir.Close()
	}
	return nil
}
