package pipeline

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/gofrs/flock"

	"github.com/chatferry/chatferry/probe"
)

const (
	maxCacheBytes = 2 << 30
	buildPoll     = 20 * time.Millisecond
)

// cache holds fixed files as plain files that any process may share. An entry is KEY.data with its
// facts in KEY.json. Users hold a shared lock on the data, and its builder an exclusive one on KEY.lock.
type cache struct {
	dir      string
	maxBytes int64
	// grown counts the bytes that this process added since it last trimmed.
	grown atomic.Int64
}

// product is what a fix made.
type product struct {
	probe.File
	// EncodedInstead is true where a remux was planned and the picture could not be copied.
	EncodedInstead bool `json:",omitzero"`
}

// entry is a cached file, kept from eviction until its lock is closed.
type entry struct {
	file product
	lock *flock.Flock
}

// get returns the entry for key. Among all who ask at once only one calls build, whose file is moved in.
func (c *cache) get(ctx context.Context, key string, build func() (product, error)) (entry, error) {
	base := filepath.Join(c.dir, key)
	if found, ok := use(base); ok {
		return found, nil
	}
	if err := os.MkdirAll(c.dir, 0o700); err != nil {
		return entry{}, err
	}
	building := flock.New(base + ".lock")
	if _, err := building.TryLockContext(ctx, buildPoll); err != nil {
		return entry{}, err
	}
	defer func() {
		_ = building.Close()
		_ = os.Remove(building.Path()) // at worst, two processes build the same entry
	}()
	if found, ok := use(base); ok {
		return found, nil
	}
	built, err := build()
	if err != nil {
		return entry{}, err
	}
	return c.add(base, built)
}

func use(base string) (entry, bool) {
	file, ok := readJSON[product](base + ".json")
	if !ok {
		return entry{}, false
	}
	file.Path = base + ".data"
	lock := lockOn(file.Path)
	if lock.RLock() != nil {
		return entry{}, false
	}
	// The size shows an entry that a power cut left short.
	if info, err := os.Stat(file.Path); err != nil || info.Size() != file.Size {
		_ = lock.Close()
		return entry{}, false
	}
	_ = os.Chtimes(base+".json", time.Time{}, time.Now())
	return entry{file, lock}, true
}

func lockOn(path string) *flock.Flock { return flock.New(path, flock.SetFlag(os.O_RDONLY)) }

// add runs under the build lock, which keeps trim away until the entry has a lock of its own.
func (c *cache) add(base string, file product) (entry, error) {
	built := file.Path
	file.Path = base + ".data"
	if err := os.Chmod(built, 0o600); err != nil {
		return entry{}, err
	}
	if err := writeJSON(base+".json", file); err != nil {
		return entry{}, err
	}
	if err := os.Rename(built, file.Path); err != nil {
		return entry{}, err
	}
	lock := lockOn(file.Path)
	if err := lock.RLock(); err != nil {
		return entry{}, err
	}
	c.grown.Add(file.Size)
	c.trimIfGrown(c.maxBytes / 16)
	return entry{file, lock}, nil
}

// trimIfGrown keeps a batch from listing the whole cache after every file.
func (c *cache) trimIfGrown(by int64) {
	if c.grown.Load() > by {
		c.grown.Store(0)
		c.trim()
	}
}

// trim evicts what has expired, then what was used longest ago until the rest fits.
func (c *cache) trim() {
	var total int64
	for _, stored := range c.newestFirst() {
		total += stored.size
		if (total > c.maxBytes || time.Since(stored.used) > keptFor) && evict(stored.base) {
			total -= stored.size
		}
	}
}

type storedEntry struct {
	base string
	size int64
	used time.Time
}

func (c *cache) newestFirst() []storedEntry {
	files, _ := os.ReadDir(c.dir) // sorted, so an entry's files are adjacent
	var entries []storedEntry
	for _, file := range files {
		info, err := file.Info()
		if err != nil {
			continue
		}
		key, _, _ := strings.Cut(file.Name(), ".")
		if base := filepath.Join(c.dir, key); len(entries) == 0 || entries[len(entries)-1].base != base {
			entries = append(entries, storedEntry{base: base})
		}
		entries[len(entries)-1].count(info)
	}
	slices.SortFunc(entries, func(a, b storedEntry) int { return b.used.Compare(a.used) })
	return entries
}

func (e *storedEntry) count(info fs.FileInfo) {
	e.size += info.Size()
	if info.ModTime().After(e.used) {
		e.used = info.ModTime()
	}
}

// evict removes an entry unless it is being built or used.
func evict(base string) bool {
	held := []*flock.Flock{lockOn(base + ".lock"), lockOn(base + ".data")}
	idle := !slices.ContainsFunc(held, func(lock *flock.Flock) bool {
		locked, err := lock.TryLock()
		return !locked && err == nil
	})
	if idle {
		_ = os.Remove(base + ".json")
	}
	for _, lock := range held {
		// Windows removes a file only once it is closed; elsewhere it must go while still locked.
		retry := idle && os.Remove(lock.Path()) != nil
		if _ = lock.Close(); retry {
			_ = os.Remove(lock.Path())
		}
	}
	return idle
}
