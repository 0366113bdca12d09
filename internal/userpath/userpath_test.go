package userpath_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/chatferry/chatferry/internal/userpath"
)

func TestPathsWorkAsPeopleTypeThem(t *testing.T) {
	home := t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("USERPROFILE", home)
	const onDisk = "e\u0301te\u0301 #1 9.41\u202fAM.png"
	want := filepath.Join(home, onDisk)
	if err := os.WriteFile(want, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	folderURL := "file:///" + strings.TrimPrefix(filepath.ToSlash(home), "/") + "/"
	for _, typed := range []string{
		"~/" + onDisk,
		"~/été #1 9.41 AM.png",
		folderURL + onDisk,
		folderURL + "%C3%A9t%C3%A9%20%231%209.41%20AM.png",
	} {
		if got, err := userpath.Existing(typed); err != nil || got != want {
			t.Errorf("Existing(%q) = %q, %v", typed, got, err)
		}
	}
	if _, err := userpath.Expand("file://server/share/a.mp4"); err == nil {
		t.Error("a remote URL was taken for a local file")
	}
}

func TestSendersNamesStayRecognisable(t *testing.T) {
	for name, want := range map[string]string{
		"../../.ssh/authorized_keys": "authorized_keys",
		`..\..\evil.bat`:             "evil.bat",
		".bashrc":                    "bashrc",
		"NUL.txt":                    "_NUL.txt",
		"a:b?.mov":                   "a_b_.mov",
		"..":                         "attachment",
		"Été 🎉 %d.mov":               "Été 🎉 %d.mov",
	} {
		if got := userpath.SafeName(name); got != want {
			t.Errorf("SafeName(%q) = %q, want %q", name, got, want)
		}
	}
}

func FuzzSafeName(f *testing.F) {
	for _, seed := range []string{"", "/", "../x", " .hidden", "\x1b.\x00./a", strings.Repeat("é", 300) + ".mov"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, name string) {
		got := userpath.SafeName(name)
		if !filepath.IsLocal(got) || strings.ContainsAny(got, "/\\\x00\x1b") || got[0] == '.' || len(got) > 201 || !utf8.ValidString(got) {
			t.Errorf("SafeName(%q) = %q", name, got)
		}
	})
}
