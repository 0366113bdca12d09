package mirror

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

const (
	ownerNote = "owner"
	// shelfPrefix starts the file name of an account that is not the linked one. Its number follows.
	shelfPrefix = "messages-of-"
)

// Claim readies the mirror for a new link to the account with this number, in digits.
// Another account's messages move to a file of their own, and come back when it is linked again.
// Chats and messages stay, but their state is forgotten so that the new link's history sets it afresh.
func (m *Mirror) Claim(ctx context.Context, number string) error {
	if number == "" || strings.Trim(number, "0123456789") != "" {
		return errors.New("the account has no phone number")
	}
	owner, err := m.Note(ctx, ownerNote)
	if err == nil && owner != number {
		err = m.changeHands(ctx, owner, number)
	}
	if err != nil {
		return err
	}
	return m.Update(ctx, func(tx *Tx) {
		tx.exec("UPDATE parties SET unread = 0, read_through = 0, marked_unread = NULL, archived = NULL, muted_until = NULL")
		tx.exec("DELETE FROM uploads")
		tx.exec("DELETE FROM notes")
		tx.SetNote(ownerNote, number)
	})
}

func (m *Mirror) changeHands(ctx context.Context, from, to string) error {
	m.writing.Lock()
	defer m.writing.Unlock()
	m.reading.Lock()
	defer m.reading.Unlock()
	if m.closed {
		return sql.ErrConnDone
	}
	err := m.db.Close()
	if err == nil {
		err = m.swapFiles(from, to)
	}
	return errors.Join(err, m.open(context.WithoutCancel(ctx)))
}

// swapFiles may be cut short between its renames. That leaves a new, empty mirror with no owner,
// which is the only kind that it ever overwrites.
func (m *Mirror) swapFiles(from, to string) error {
	inUse := Path(m.dir)
	switch {
	case from == "" && !exists(m.shelf(to)):
		return nil
	case exists(inUse + "-wal"): // closing the last connection removes it
		return fmt.Errorf("another program has %s open; close it, and try again", inUse)
	case from == "":
	case exists(m.shelf(from)):
		return fmt.Errorf("%s is in the way; move it elsewhere, and try again", m.shelf(from))
	default:
		if err := os.Rename(inUse, m.shelf(from)); err != nil {
			return err
		}
	}
	if !exists(m.shelf(to)) {
		return nil
	}
	return os.Rename(m.shelf(to), inUse)
}

func (m *Mirror) shelf(number string) string { return filepath.Join(m.dir, shelfPrefix+number+".db") }

func exists(path string) bool {
	_, err := os.Lstat(path)
	return !errors.Is(err, fs.ErrNotExist)
}

// Shelved lists the files that hold the messages of accounts that were linked before.
func (m *Mirror) Shelved() []string {
	names, _ := fs.Glob(os.DirFS(m.dir), shelfPrefix+"*.db") // fails only for a bad pattern
	for i, name := range names {
		names[i] = filepath.Join(m.dir, name)
	}
	return names
}
