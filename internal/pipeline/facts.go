package pipeline

import (
	"encoding/json"
	"os"
	"path/filepath"
	"time"
)

// keptFor is how long anything stays in the cache.
const keptFor = 7 * 24 * time.Hour

// facts remembers digests and probes by file identity. It is only ever a shortcut:
// an entry that cannot be written or read back whole is worked out again.
type facts struct{ dir string }

func (f facts) path(in *Input, name string) string { return filepath.Join(f.dir, in.identity+"."+name) }

func recall[T any](f facts, in *Input, name string) (T, bool) { return readJSON[T](f.path(in, name)) }

func remember[T any](f facts, in *Input, name string, value T) {
	if in.settled && in.unchanged() == nil {
		_ = writeJSON(f.path(in, name), value)
	}
}

func (f facts) expire() {
	entries, _ := os.ReadDir(f.dir)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > keptFor {
			_ = os.Remove(filepath.Join(f.dir, entry.Name()))
		}
	}
}

func readJSON[T any](path string) (value T, ok bool) {
	data, err := os.ReadFile(path)
	ok = err == nil && json.Unmarshal(data, &value) == nil
	return value, ok
}

func writeJSON[T any](path string, value T) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return os.WriteFile(path, data, 0o600)
}

// dueHourly reports true at most once an hour among all processes, and never before the stamp's folder exists.
func dueHourly(stamp string) bool {
	if info, err := os.Stat(stamp); err == nil && time.Since(info.ModTime()).Abs() < time.Hour {
		return false
	}
	return os.WriteFile(stamp, []byte("\n"), 0o600) == nil
}
