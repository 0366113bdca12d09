package policy

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/chatferry/chatferry/internal/config"
)

// class is how a folder is treated, from the most open to the most closed.
type class int

const (
	ordinary class = iota
	appData
	system
	ownState
)

// zone gives a class to everything under a path, except where a deeper zone says otherwise.
type zone struct {
	parts []string
	class class
}

// NewFiles returns the file rules. It does no work yet.
func NewFiles(env config.Env, settings *config.File) *Files {
	files := &Files{env: env, config: settings}
	files.zones = sync.OnceValue(files.findZones)
	return files
}

func (f *Files) findZones() []zone {
	home, _ := os.UserHomeDir() // without one, the rules by name still hold
	inHome := func(names ...string) []string {
		for i, name := range names {
			names[i] = filepath.Join(home, name)
		}
		return names
	}
	zones := zonesOf(ownState, f.env.Home, f.env.TokenFile, f.config.Path(), filepath.Join(home, ".chatferry"))
	zones = append(zones, zonesOf(system,
		"/bin", "/boot", "/dev", "/etc", "/lib", "/lib32", "/lib64", "/proc", "/run", "/sbin", "/sys", "/usr", "/var",
		"/Applications", "/Library", "/System", "/private",
		os.Getenv("SystemRoot"), os.Getenv("ProgramData"), os.Getenv("ProgramFiles"), os.Getenv("ProgramFiles(x86)"))...)
	zones = append(zones, zonesOf(appData, append(inHome("Library", "AppData", "snap"),
		os.Getenv("XDG_CONFIG_HOME"), os.Getenv("XDG_DATA_HOME"), os.Getenv("XDG_STATE_HOME"), os.Getenv("APPDATA"), os.Getenv("LOCALAPPDATA"))...)...)
	mounts, _ := filepath.Glob("/run/user/*/gvfs")
	zones = append(zones, zonesOf(ordinary, mounts...)...)
	return append(zones, zonesOf(ordinary, append(inHome(".", "Library/Mobile Documents", "Library/CloudStorage", "AppData/Local/Temp"),
		os.TempDir(), "/tmp", "/var/tmp", "/var/mnt", "/dev/shm", "/run/media", f.downloadPath())...)...)
}

func zonesOf(c class, paths ...string) []zone {
	var zones []zone
	for _, path := range paths {
		if !filepath.IsAbs(path) {
			continue
		}
		if resolved, err := resolve(path); err == nil {
			path = resolved
		}
		zones = append(zones, zone{split(path), c})
	}
	return zones
}

func split(path string) []string {
	return strings.FieldsFunc(path, func(r rune) bool { return r == filepath.Separator })
}

// deepest returns the class of the innermost zone that holds path, and the names below that zone.
// Of two zones at one place, the more closed wins.
func deepest(zones []zone, path string) (c class, below []string, found bool) {
	parts, depth := split(path), 0
	for _, z := range zones {
		if z.holds(parts) && (!found || len(z.parts) > depth || len(z.parts) == depth && z.class > c) {
			c, depth, found = z.class, len(z.parts), true
		}
	}
	return c, parts[depth:], found
}

// holds ignores case wherever a file system might: always for a closed zone, and for an open one where that is usual.
func (z zone) holds(parts []string) bool {
	if len(parts) < len(z.parts) {
		return false
	}
	exact := z.class == ordinary && runtime.GOOS == "linux"
	for i, part := range z.parts {
		if part != parts[i] && (exact || !strings.EqualFold(part, parts[i])) {
			return false
		}
	}
	return true
}

func isPrivateName(name string) bool {
	return strings.HasPrefix(name, ".") || strings.EqualFold(name, "AppData")
}

var (
	// otherLibrary finds a Mac's application data in another account or on a backup drive.
	otherLibrary = regexp.MustCompile(`(?i)(^|/)users/[^/]+/library(/|$)`)
	messagingApp = regexp.MustCompile(`(?i)beeper|whatsapp|telegram|signal|discord|slack|messenger|viber|wechat|threema|skype|teams|mobilesms|^\.?(messages|element|line|chatferry)$`)
	// credentialName leaves ".key" to holdsKey, since Keynote uses it too.
	credentialName = regexp.MustCompile(`(?i)^(id_(rsa|dsa|ecdsa|ed25519)(_sk)?|authorized_keys2?|\.?env|\.env\..*|[._]netrc|\.(npmrc|pypirc|pgpass|htpasswd|git-credentials)` +
		`|kubeconfig|wallet\.dat|key[34]\.db|login data|cookies(\.sqlite|\.txt)?|(credentials|secrets?|tokens?|logins|auth)(\.(json|ya?ml|toml|ini|xml|csv|txt))?` +
		`|(client_secret|service[-_]account).*\.json|.*(passwords|accesskeys|credentials)\.csv` +
		`|.*\.(env|pem|p8|p12|pfx|ppk|jks|keystore|keytab|kdbx?|keychain(-db)?|1pux|ovpn|tfstate|tfvars))$`)
	// privateKeys are apart because a pattern with one fixed start is found far faster.
	privateKeys = []*regexp.Regexp{
		regexp.MustCompile(`-----BEGIN [A-Z0-9 ]*PRIVATE KEY( BLOCK)?-----`), regexp.MustCompile(`PuTTY-User-Key-File-`), regexp.MustCompile(`AGE-SECRET-KEY-1`),
	}
)

// NamesCredentials reports whether a file name is one that keys and credentials are kept under.
func NamesCredentials(name string) bool { return credentialName.MatchString(name) }

// holdsKey recognises a private key under any name.
func holdsKey(path string) bool {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return false // opening a pipe would hang
	}
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	head := make([]byte, 16<<10)
	n, _ := io.ReadFull(file, head)
	isKeynote := bytes.HasPrefix(head, []byte("PK\x03\x04"))
	return slices.ContainsFunc(privateKeys, func(key *regexp.Regexp) bool { return key.Match(head[:n]) }) ||
		strings.EqualFold(filepath.Ext(path), ".key") && !isKeynote
}
