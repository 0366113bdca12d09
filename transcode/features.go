package transcode

import (
	"encoding/json"
	"fmt"
	"hash/fnv"
	"os"
	"path/filepath"
	"sync"

	"github.com/chatferry/chatferry/probe"
)

// featureStore remembers what each build of ffmpeg has turned out to have or to lack.
// Asking ffmpeg first would cost a process start, so a feature is assumed until a run fails for want of it.
type featureStore struct {
	dir string

	mu     sync.Mutex
	builds map[string]map[string]bool
}

// build identifies an installed ffmpeg without running it. An upgrade makes a new one.
type build struct {
	path, id string
	store    *featureStore
}

func (s *featureStore) currentBuild() (build, error) {
	tools, err := probe.Tools()
	if err != nil {
		return build{}, err
	}
	info, err := os.Stat(tools.FFmpeg)
	if err != nil {
		return build{}, err
	}
	id := fnv.New32a()
	fmt.Fprintln(id, tools.FFmpeg, info.Size(), info.ModTime().UnixNano())
	return build{path: tools.FFmpeg, id: fmt.Sprintf("%08x", id.Sum32()), store: s}, nil
}

// recall returns what is known of a feature.
func (b build) recall(feature string) (works, known bool) {
	b.store.mu.Lock()
	defer b.store.mu.Unlock()
	works, known = b.features()[feature]
	return works, known
}

func (b build) lacks(feature string) bool {
	works, known := b.recall(feature)
	return known && !works
}

// learn records a feature. If the record is lost or torn, the cost is one more attempt.
func (b build) learn(feature string, works bool) {
	b.store.mu.Lock()
	defer b.store.mu.Unlock()
	b.features()[feature] = works
	if record, err := json.Marshal(b.features()); err == nil && b.store.dir != "" && os.MkdirAll(b.store.dir, 0o700) == nil {
		_ = os.WriteFile(b.recordPath(), record, 0o600)
	}
}

// forget drops all that is known of the build.
func (b build) forget() {
	b.store.mu.Lock()
	defer b.store.mu.Unlock()
	b.store.builds[b.id] = map[string]bool{}
	if b.store.dir != "" {
		_ = os.Remove(b.recordPath())
	}
}

func (b build) features() map[string]bool {
	if b.store.builds[b.id] == nil {
		saved := map[string]bool{}
		if record, err := os.ReadFile(b.recordPath()); b.store.dir == "" || err != nil || json.Unmarshal(record, &saved) != nil || saved == nil {
			saved = map[string]bool{}
		}
		b.store.builds[b.id] = saved
	}
	return b.store.builds[b.id]
}

func (b build) recordPath() string { return filepath.Join(b.store.dir, "ffmpeg-"+b.id+".json") }
