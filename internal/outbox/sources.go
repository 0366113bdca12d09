package outbox

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/chatferry/chatferry/internal/chat"
	"github.com/chatferry/chatferry/internal/pipeline"
	"github.com/chatferry/chatferry/internal/policy"
	"github.com/chatferry/chatferry/internal/userpath"
)

// sourcesOf lists the files of a request: a chat's attachments, then the local ones.
func (o *Outbox) sourcesOf(ctx context.Context, job *Job, request SendRequest, limit int) ([]Source, error) {
	found := &sourceList{limit: limit}
	if err := o.selectAttachments(ctx, job, request.From, found); err != nil {
		return nil, err
	}
	for _, typed := range request.Paths {
		if err := o.addPath(typed, request.Batch, found); err != nil {
			return nil, err
		}
	}
	switch job.Spec.Withheld = found.withheld; {
	case len(found.sources) == 0:
		return nil, chat.Errorf(chat.NotFound, "no file matches, so there is nothing to send")
	case len(found.sources) == 1 && found.sources[0].problem != nil:
		return nil, found.sources[0].problem
	case len(found.sources) > 1 && request.FileName != "":
		return nil, chat.Errorf(chat.Validation, "a file name can be given to one file only")
	}
	return found.sources, nil
}

// sourceList gathers files, each once, and refuses to grow past the job limit.
type sourceList struct {
	sources  []Source
	limit    int
	seen     map[sourceID]bool
	withheld int
}

type sourceID struct {
	path, messageID string
	index           int
}

func (l *sourceList) add(source Source) error {
	id := sourceID{source.Path, source.ChatID + " " + source.MessageID, source.Index}
	if l.seen[id] {
		return nil
	}
	if l.seen == nil {
		l.seen = map[sourceID]bool{}
	}
	l.seen[id], l.sources = true, append(l.sources, source)
	return l.roomFor(len(l.sources))
}

func (l *sourceList) roomFor(count int) error {
	return overLimit(count, l.limit, "files", "maxJobFiles")
}

func (o *Outbox) addPath(typed string, foldersToo bool, found *sourceList) error {
	path, err := userpath.Existing(typed)
	if err != nil {
		return err
	}
	if !foldersToo || !userpath.IsFolder(path) {
		return found.add(o.localSource(path))
	}
	closed := func(path string) (err error) {
		if o.options.Origin == FromMCP {
			_, err = o.options.Files.ForReading(path)
		}
		return err
	}
	if err := closed(path); err != nil {
		return err
	}
	_, err = userpath.Walk(path, func(entry userpath.Entry) error {
		switch err := closed(entry.Path); {
		case err != nil && chat.CodeOf(err) == chat.Forbidden: // even its name is withheld
			found.withheld++
			return entry.Skip()
		case entry.Err != nil:
			return found.add(Source{Path: entry.Path, Name: filepath.Base(entry.Path), problem: entry.Err})
		case entry.IsFolder:
			return nil
		}
		return found.add(o.localSource(entry.Path))
	})
	return err
}

func (o *Outbox) localSource(path string) Source {
	source := Source{Path: path, Name: filepath.Base(path)}
	if _, source.problem = openLocal(o.options.Files, path, o.options.Origin == FromMCP); source.problem == nil {
		source.Stamp = stampOf(path)
	}
	return source
}

// stampOf goes by size and time alone, which a backup or a change of permissions leaves as they are.
func stampOf(path string) string {
	info, err := os.Stat(path)
	if err != nil {
		return ""
	}
	return fmt.Sprint(info.Size(), "@", info.ModTime().UnixNano())
}

func openLocal(files *policy.Files, path string, heedRules bool) (*pipeline.Input, error) {
	if heedRules {
		return OpenAllowed(files, path)
	}
	return pipeline.Open(path)
}

// OpenAllowed opens a file that an assistant named, if the file rules let it be read.
func OpenAllowed(files *policy.Files, path string) (*pipeline.Input, error) {
	resolved, err := files.ForReading(path)
	if err != nil {
		return nil, err
	}
	return pipeline.Open(resolved)
}
