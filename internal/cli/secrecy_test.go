//go:build unix

package cli_test

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/chatferry/chatferry/internal/apptest"
	"github.com/chatferry/chatferry/internal/beeper/beepertest"
)

// spyOn makes chatferry reach a program through a script that records its environment and arguments.
func spyOn(t *testing.T, w *apptest.World, program string) {
	t.Helper()
	variable := "BEEPER_" + strings.ToUpper(program)
	actual, err := exec.LookPath(program)
	if chosen := os.Getenv(variable); chosen != "" {
		actual, err = chosen, nil
	}
	script := w.Write("bin/"+program, fmt.Appendf(nil, "#!/bin/sh\n(env; echo \"$@\") >> '%s/%s.env'\nexec '%s' \"$@\"\n", w.UserHome, program, actual))
	if err != nil || os.Chmod(script, 0o700) != nil {
		t.Fatalf("cannot stand in front of %s: %v", program, err)
	}
	t.Setenv(variable, script)
}

func TestATokenIsInNoOutputLogStateOrChildsEnvironment(t *testing.T) {
	w := signedOut(t, beepertest.Quirks{})
	t.Setenv("BEEPER_ACCESS_TOKEN", w.Beeper.Token)
	spyOn(t, w, "ffmpeg")
	spyOn(t, w, "ffprobe")
	shown := map[string]string{}
	command := func(code int, args ...string) outcome {
		o := run(t, args...).expect(code)
		shown[strings.Join(args, " ")] += o.stdout + o.stderr
		return o
	}
	command(0, "login")
	command(0, "send", "Alice", "../../testdata/media/vp9.webm")
	command(0, "install", "--client", "cursor", "--yes", "--proxy")
	for _, args := range [][]string{{"status"}, {"status", "--json"}, {"doctor"}, {"jobs"}} {
		command(0, args...)
	}
	echo := beepertest.Fault{Route: beepertest.RouteAccounts, Every: 1, Status: 500, Message: "failed for Bearer " + w.Beeper.Token}
	server := startStdioServer(t, "--proxy")
	w.Beeper.Inject(echo)
	command(1, "status")
	shown["tools"] = server.says("UNAVAILABLE", "search_contacts", findAlice) + server.says("UNAVAILABLE", "get_accounts", nil)
	_ = server.Close()
	shown["the server's log"] = server.log.String()
	w.Beeper.ClearFaults()
	t.Setenv("BEEPER_ACCESS_TOKEN", "")
	saved := objects[loginStatus](command(0, "status", "--json"))[0].Token.Where

	_ = filepath.WalkDir(w.UserHome, func(path string, _ fs.DirEntry, _ error) error {
		content, _ := os.ReadFile(path)
		shown[filepath.Base(path)] += string(content)
		return nil
	})
	anyToken := regexp.MustCompile(`bdapi_[\w-]{20}`)
	for place, text := range shown {
		if anyToken.MatchString(text) != (place == filepath.Base(saved)) {
			t.Errorf("%s: tokens belong in %s and nowhere else", place, saved)
		}
	}
	for _, child := range []string{"ffmpeg", "ffprobe", "browser"} {
		if !strings.Contains(shown[child+".env"], "BEEPER_URL") {
			t.Errorf("%s never ran", child)
		}
	}
}
