package fixcli

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/chatferry/chatferry/internal/pipeline"
	"github.com/chatferry/chatferry/internal/userpath"
	"github.com/chatferry/chatferry/probe"
)

// task is one input file.
type task struct {
	// shown is the input as the user would write it.
	shown string
	// stem is the output's path without its extension, which the plan decides.
	stem  string
	input *pipeline.Input
	err   error
	// found is true of a file that was not named itself, but found in a folder.
	found bool
}

// inputs gathers the tasks, each with an output name of its own.
type inputs struct {
	outDir  string
	tasks   []task
	skipped int
	// paths and stems are those taken so far. Stems are in lower case, as some file systems compare them.
	paths, stems map[string]bool
}

func gather(typed []string, outDir string) *inputs {
	list := &inputs{outDir: outDir, paths: map[string]bool{}, stems: map[string]bool{}}
	for _, shown := range typed {
		path, err := userpath.Existing(shown)
		switch {
		case err != nil:
		case userpath.IsFolder(path):
			err = list.addFolder(shown, path, len(typed) > 1)
		default:
			input, err := pipeline.Open(path)
			list.add(task{shown: shown, input: input, err: err}, path, filepath.Base(path))
		}
		if err != nil {
			list.tasks = append(list.tasks, task{shown: shown, err: err})
		}
	}
	return list
}

// videoExtensions tell a damaged video, which is reported, from some other file, which is skipped.
var videoExtensions = []string{".mp4", ".mov", ".m4v", ".mkv", ".webm", ".avi", ".wmv", ".3gp", ".mts", ".m2ts", ".mpg", ".flv"}

// addFolder mirrors a folder under the output folder: its content if it is the only input, and else itself.
func (l *inputs) addFolder(shown, folder string, keepName bool) error {
	skipped, err := userpath.Walk(folder, func(entry userpath.Entry) error {
		path := entry.Path
		relative, err := filepath.Rel(folder, path)
		if entry.Err != nil {
			l.tasks = append(l.tasks, task{shown: filepath.Join(shown, relative), err: entry.Err})
		}
		if err != nil || entry.IsFolder {
			return err
		}
		if strings.HasSuffix(userpath.Stem(path), userpath.FixedMark) {
			l.skipped++
			return nil
		}
		found := task{shown: filepath.Join(shown, relative), found: true}
		found.input, found.err = pipeline.Open(path)
		if (found.err != nil || found.input.Sniffed.Kind != probe.KindVideo) && !slices.Contains(videoExtensions, strings.ToLower(filepath.Ext(path))) {
			l.skipped++
			return nil
		}
		if keepName {
			relative = filepath.Join(filepath.Base(folder), relative)
		}
		l.add(found, path, relative)
		return nil
	})
	l.skipped += skipped
	return err
}

func (l *inputs) add(t task, path, relative string) {
	if l.paths[path] {
		return
	}
	l.paths[path] = true
	if l.outDir != "" {
		path = filepath.Join(l.outDir, relative)
	}
	base := userpath.Stem(path)
	t.stem = base + userpath.FixedMark
	for n := 1; l.stems[strings.ToLower(t.stem)]; n++ {
		// "clip.mov" after "clip.mp4" becomes "clip-mov", and only then a number.
		suffix := fmt.Sprint(n)
		if n == 1 {
			suffix = cmp.Or(strings.TrimPrefix(filepath.Ext(path), "."), suffix)
		}
		t.stem = base + "-" + suffix + userpath.FixedMark
	}
	l.stems[strings.ToLower(t.stem)] = true
	l.tasks = append(l.tasks, t)
}
