package policy

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/chatferry/chatferry/internal/chat"
	"github.com/chatferry/chatferry/internal/config"
	"github.com/chatferry/chatferry/internal/userpath"
	"github.com/chatferry/chatferry/probe"
)

// Files holds the rules for paths that a model names, since a message can talk it into sending a secret.
// A path that a person types is theirs to choose, and is not checked.
type Files struct {
	env    config.Env
	config *config.File
	zones  func() []zone
}

// ForReading returns the real path of a file that may be read, with its links resolved.
// A folder passes if it may be listed; its files must each be checked too.
func (f *Files) ForReading(path string) (string, error) {
	resolved, private, err := f.place(path)
	if err != nil {
		return "", err
	}
	if private && !isMedia(resolved) {
		return "", refuse(path, "it is hidden or an application's private data, and not a picture, sound or video")
	}
	if holdsKey(resolved) {
		return "", refuse(path, "it is a key or credential file")
	}
	return resolved, nil
}

// ForWriting returns the real path of a file or folder that may be created.
func (f *Files) ForWriting(path string) (string, error) {
	resolved, private, err := f.place(path)
	if err == nil && private {
		return "", refuse(path, "it is hidden or an application's private data")
	}
	return resolved, err
}

// place applies the rules that reading and writing share, and says whether the path is private to an application.
func (f *Files) place(path string) (resolved string, private bool, err error) {
	settings, err := f.config.Load()
	if err != nil {
		return "", false, err
	}
	if strings.HasPrefix(path, `\\`) || filepath.Separator == '\\' && strings.Contains(path[len(filepath.VolumeName(path)):], ":") {
		return "", false, refuse(path, "it is a network, device or stream path")
	}
	if resolved, err = resolve(path); err != nil {
		return "", false, fmt.Errorf("cannot reach %s: %w", path, err)
	}
	chosen := zonesOf(ordinary, settings.AllowedFolders...)
	if settings.AllowedFolders != nil {
		if _, _, inside := deepest(append(zonesOf(ordinary, f.downloadPath()), chosen...), resolved); !inside {
			return "", false, refuse(path, `it is outside the config's "allowedFolders"`)
		}
	}
	class, below, _ := deepest(append(chosen, f.zones()...), resolved)
	private = class == appData || slices.ContainsFunc(below, isPrivateName) || otherLibrary.MatchString(strings.Join(below, "/"))
	switch {
	case class == ownState:
		err = refuse(path, "it is chatferry's own state")
	case class == system:
		err = refuse(path, "it is in a system folder")
	case private && slices.ContainsFunc(below[:max(0, len(below)-1)], messagingApp.MatchString):
		err = refuse(path, "it is a messaging app's own data; use download_attachment or forward_attachments")
	case NamesCredentials(filepath.Base(resolved)) && !userpath.IsFolder(resolved) && !isMedia(resolved):
		err = refuse(path, "it is a key or credential file")
	}
	return resolved, private, err
}

func refuse(path, why string) error {
	return chat.Errorf(chat.Forbidden, "%q is closed to assistants: %s. The user can name any file on the command line", path, why)
}

// resolve follows the links in as much of a path as exists.
func resolve(path string) (string, error) {
	resolved, err := filepath.EvalSymlinks(path)
	if parent := filepath.Dir(path); errors.Is(err, fs.ErrNotExist) && parent != path {
		if _, err := os.Lstat(path); err == nil {
			return "", chat.Errorf(chat.NotFound, "%q is a link to something that does not exist", path)
		}
		resolved, err = resolve(parent)
		return filepath.Join(resolved, filepath.Base(path)), err
	}
	return resolved, err
}

func isMedia(path string) bool {
	file, err := probe.Sniff(path)
	return err == nil && file.Kind != probe.KindDocument
}
