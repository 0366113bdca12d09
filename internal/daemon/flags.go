package daemon

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"

	"github.com/chatferry/chatferry/internal/atomicfile"
)

const flagsFile = "flags.json"

// RememberFlags keeps the options that the user chose, so that a daemon started
// on demand after a crash does not give HTTP clients more rights than they had.
func RememberFlags(home string, flags []string) error {
	data, err := json.Marshal(flags)
	if err != nil {
		return err
	}
	return atomicfile.Write(folderIn(home).path(flagsFile), data, 0o600)
}

// RememberedFlags returns the options that the user last chose, if any.
func RememberedFlags(home string) (flags []string, err error) {
	data, err := os.ReadFile(folderIn(home).path(flagsFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	err = json.Unmarshal(data, &flags)
	return flags, err
}
