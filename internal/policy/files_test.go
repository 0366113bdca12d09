package policy_test

import (
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/chatferry/chatferry/internal/app"
	"github.com/chatferry/chatferry/internal/apptest"
	"github.com/chatferry/chatferry/internal/chat"
	"github.com/chatferry/chatferry/internal/mediatest"
)

func TestAssistantsReachOrdinaryFilesAndNoSecrets(t *testing.T) {
	w := apptest.New(t)
	t.Setenv("BEEPER_TOKEN_FILE", filepath.Join(w.UserHome, "beeper.txt"))
	files := w.Open(app.Options{}).Files
	video, text := mediatest.Read(t, mediatest.Fine), []byte("plain words")
	for name, c := range map[string]struct {
		content     []byte
		read, write bool
	}{
		"Documents/notes.txt":                           {text, true, true},
		"Documents/Signal/minutes.txt":                  {text, true, true},
		"Pictures/Cookies/Secret":                       {video, true, true},
		"Documents/talk.key":                            {[]byte("PK\x03\x04slides"), true, true},
		"Library/Mobile Documents/cloud/report.txt":     {text, true, true},
		"Library/CloudStorage/Dropbox/report.txt":       {text, true, true},
		".cache/shots/clip.mp4":                         {video, true, false},
		"Library/Containers/screens/clip.mp4":           {video, true, false},
		"Documents/innocent.txt":                        {[]byte("{\"k\": \"-----BEGIN OPENSSH PRIVATE KEY-----"), false, true},
		"Documents/server.key":                          {text, false, true},
		".cache/shots/fake.mp4":                         {text, false, false},
		".ssh/config":                                   {text, false, false},
		".zsh_history":                                  {text, false, false},
		"project/.git/config":                           {text, false, false},
		"project/prod.env":                              {text, false, false},
		"Documents/ID_RSA":                              {text, false, false},
		"Documents/Chrome Passwords.csv":                {text, false, false},
		"library/Keychains/notes":                       {text, false, false},
		"AppData/Roaming/app/state":                     {text, false, false},
		"backup/Users/me/Library/Mail/1.emlx":           {text, false, false},
		"Library/Application Support/BeeperTexts/a.mp4": {video, false, false},
		"Library/Messages/Attachments/a.mp4":            {video, false, false},
		".config/Signal/attachments/a.mp4":              {video, false, false},
		".chatferry/cache/fixed/a.mp4":                  {video, false, false},
		"beeper.txt":                                    {text, false, false},
	} {
		path := w.Write(name, c.content)
		link := filepath.Join(t.TempDir(), "holiday.txt")
		paths := []string{path}
		if os.Symlink(path, link) == nil { // Windows needs a privilege for it
			paths = append(paths, link)
		}
		for _, path := range paths {
			_, readErr := files.ForReading(path)
			_, writeErr := files.ForWriting(path)
			if (readErr == nil) != c.read || (writeErr == nil) != c.write {
				t.Errorf("%s through %s: reading: %v; writing: %v", name, filepath.Base(path), readErr, writeErr)
			}
		}
	}
	system := "/etc/hosts"
	if runtime.GOOS == "windows" {
		system = filepath.Join(os.Getenv("SystemRoot"), "win.ini")
	}
	_, err := files.ForReading(system)
	wantCode(t, err, chat.Forbidden)
}

func TestAllowedFoldersAreTheWholeListWithDownloads(t *testing.T) {
	w := apptest.New(t)
	w.Configure(`"allowedFolders": ["~/Movies", "~/.local/exports"]`)
	files := w.Open(app.Options{}).Files
	for name, want := range map[string]bool{
		"Movies/a.txt": true, "Downloads/a.txt": true, ".local/exports/a.txt": true,
		"Movies2/a.txt": false, "Documents/a.txt": false, "Movies/id_ed25519": false, "Movies/.hidden/a.txt": false,
	} {
		if _, err := files.ForReading(w.Write(name, []byte("words"))); (err == nil) != want {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestTheDefaultDownloadFolderIsPrivateAndNeverALink(t *testing.T) {
	w := apptest.New(t)
	temp := t.TempDir()
	for name, value := range map[string]string{"BEEPER_DOWNLOAD_DIR": "", "TMPDIR": temp, "TMP": temp} {
		t.Setenv(name, value)
	}
	files := w.Open(app.Options{}).Files
	folder, err := files.DownloadDir()
	if err != nil {
		t.Fatal(err)
	}
	if info, err := os.Stat(folder); err != nil || filepath.Dir(folder) != temp || runtime.GOOS != "windows" && info.Mode().Perm() != 0o700 {
		t.Errorf("got %s: %v, %v", folder, info, err)
	}
	if os.Remove(folder) == nil && os.Symlink(w.UserHome, folder) == nil {
		_, err = files.DownloadDir()
		wantCode(t, err, chat.Forbidden)
	}
}
