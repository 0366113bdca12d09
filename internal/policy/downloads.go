package policy

import (
	"os"
	"os/user"
	"path/filepath"
	"strconv"

	"github.com/chatferry/chatferry/internal/chat"
	"github.com/chatferry/chatferry/internal/userpath"
)

func (f *Files) downloadPath() string {
	if f.env.DownloadDir != "" {
		return f.env.DownloadDir
	}
	name := strconv.Itoa(os.Getuid())
	if current, err := user.Current(); err == nil {
		name = userpath.SafeName(current.Username)
	}
	return filepath.Join(os.TempDir(), "chatferry-"+name)
}

// DownloadDir creates the download folder if need be, and returns it.
func (f *Files) DownloadDir() (string, error) {
	path := f.downloadPath()
	if err := os.MkdirAll(path, 0o700); err != nil || f.env.DownloadDir != "" {
		return path, err
	}
	// Anyone can create a name in the temp folder first, and read what is put there.
	info, err := os.Lstat(path)
	if err != nil {
		return "", err
	}
	if !info.IsDir() || !ownedByUser(info) {
		return "", chat.Errorf(chat.Forbidden, "the download folder %s is a link or belongs to someone else; remove it, or set BEEPER_DOWNLOAD_DIR", path)
	}
	return path, os.Chmod(path, 0o700)
}
