package watch

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/chatferry/chatferry/internal/atomicfile"
	"github.com/chatferry/chatferry/internal/chat"
	"github.com/chatferry/chatferry/internal/plain"
)

// Entry is a watched chat, and the IDs of the people whose messages in it are passed on.
type Entry struct {
	ChatID         string   `json:"chatID"`
	Title          string   `json:"title"`
	AllowedSenders []string `json:"allowedSenders"`
}

func (e Entry) allows(sender chat.Person) bool {
	return slices.ContainsFunc(idsOf(sender), func(id string) bool { return id != "" && slices.Contains(e.AllowedSenders, id) })
}

// listFile is the path of the entries that every process of one user and backend shares.
type listFile string

func (f listFile) load() (entries []Entry, err error) {
	content, err := os.ReadFile(string(f))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err == nil {
		err = json.Unmarshal(content, &entries)
	}
	if err != nil {
		return nil, chat.Errorf(chat.Validation, "the watched chats in %s cannot be read (%w); correct the file, or delete it and watch them again", f, err)
	}
	return entries, nil
}

// edit holds a lock from reading to writing, so that no process undoes another's change.
func (f listFile) edit(ctx context.Context, change func([]Entry) []Entry) error {
	if err := os.MkdirAll(filepath.Dir(string(f)), 0o700); err != nil {
		return err
	}
	lock := flock.New(string(f)+".lock", flock.SetPermissions(0o600))
	if _, err := lock.TryLockContext(ctx, 10*time.Millisecond); err != nil {
		return err
	}
	defer lock.Close()
	entries, err := f.load()
	if err != nil {
		return err
	}
	content, err := json.MarshalIndent(change(entries), "", "  ")
	if err != nil {
		return err
	}
	return atomicfile.Write(string(f), append(content, '\n'), 0o600)
}

// chooseSenders turns what was typed into IDs, once, so that nobody gets in later by taking a name.
// Nil stands for everyone but the user.
func chooseSenders(participants []chat.Person, typed []string) ([]string, error) {
	var ids []string
	for _, person := range participants {
		if typed == nil && !person.IsSelf {
			ids = append(ids, person.ID)
		}
	}
	for _, name := range typed {
		found, err := findSender(participants, strings.TrimSpace(name))
		if err != nil {
			return nil, err
		}
		ids = append(ids, found)
	}
	if len(ids) == 0 {
		return nil, chat.Errorf(chat.Validation, "nobody's messages would be delivered; name at least one participant in allowedSenders")
	}
	slices.Sort(ids)
	return slices.Compact(ids), nil
}

func findSender(participants []chat.Person, typed string) (string, error) {
	var ids []string
	for _, person := range participants {
		switch {
		case slices.Contains(idsOf(person), typed):
			return person.ID, nil
		case person.Is(typed) && !slices.Contains(ids, person.ID):
			ids = append(ids, person.ID)
		}
	}
	switch {
	case len(ids) == 0:
		return "", chat.Errorf(chat.NotFound, "%q is not in this chat; give a participant's ID, number or exact name", plain.Line(typed, plain.MaxName))
	case len(ids) > 1:
		return "", chat.Errorf(chat.Validation, "%q fits several participants; give the ID of one: %s", typed, plain.Line(strings.Join(ids, ", "), plain.MaxText))
	}
	return ids[0], nil
}
