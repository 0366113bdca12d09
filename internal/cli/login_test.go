package cli_test

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/chatferry/chatferry/internal/apptest"
	"github.com/chatferry/chatferry/internal/beeper/beepertest"
)

// browserLog names the file in which the test binary, started as the browser, leaves its environment.
const browserLog = "CHATFERRY_TEST_BROWSER_LOG"

func init() {
	if log := os.Getenv(browserLog); log != "" && len(os.Args) == 2 && strings.HasPrefix(os.Args[1], "http://") {
		fmt.Println("Opening in existing browser session.")
		_ = os.WriteFile(log, []byte(strings.Join(os.Environ(), "\n")), 0o600)
		_ = beepertest.Browse(context.Background(), os.Args[1])
		os.Exit(0)
	}
}

// signedOut returns a world with no token, and a browser that takes the user to each approval.
func signedOut(t *testing.T, quirks beepertest.Quirks) *apptest.World {
	t.Helper()
	w := apptest.New(t, beepertest.Options{Quirks: quirks})
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	t.Setenv("BEEPER_ACCESS_TOKEN", "")
	t.Setenv("BROWSER", self)
	t.Setenv(browserLog, filepath.Join(w.UserHome, "browser.env"))
	return w
}

type loginStatus struct {
	Backend, Connection, Config string
	Token                       struct {
		Where, Scope string
		Works        bool
	}
}

// stdioServer is chatferry as a real process behind a real MCP client.
type stdioServer struct {
	*sdk.ClientSession
	t *testing.T
	// log may be read once the session is closed.
	log *bytes.Buffer
}

func startStdioServer(t *testing.T, args ...string) stdioServer {
	t.Helper()
	cmd, log := process(t, args...), new(bytes.Buffer)
	cmd.Stderr = log
	session, err := sdk.NewClient(&sdk.Implementation{Name: "test"}, nil).Connect(t.Context(), &sdk.CommandTransport{Command: cmd}, nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = session.Close() })
	return stdioServer{session, t, log}
}

// says calls a tool, checks that its answer holds a phrase, and returns the answer.
func (s stdioServer) says(phrase, tool string, arguments map[string]string) (text string) {
	s.t.Helper()
	result, err := s.CallTool(s.t.Context(), &sdk.CallToolParams{Name: tool, Arguments: arguments})
	if err != nil {
		s.t.Fatal(err)
	}
	for _, content := range result.Content {
		text += content.(*sdk.TextContent).Text
	}
	if !strings.Contains(text, phrase) {
		s.t.Errorf("%s did not say %q: %s", tool, phrase, text)
	}
	return text
}

var findAlice = map[string]string{"query": "Alice"}

func TestLoginWorksUntilItExpiresOrLogoutRevokesIt(t *testing.T) {
	w := signedOut(t, beepertest.Quirks{})
	run(t, "chats").expect(1, "AUTH_REQUIRED", "chatferry login")
	run(t, "status").expect(1, "logged_out", "none")
	run(t, "login").expect(0, w.Beeper.URL+"/oauth/authorize", "may read and send until")
	run(t, "chats").expect(0, "Family")
	status := objects[loginStatus](run(t, "status", "--json").expect(0))[0]
	if status.Connection != "open" || !status.Token.Works || !strings.HasPrefix(status.Token.Where, w.Home) {
		t.Errorf("got %+v", status)
	}
	if saved, _ := os.ReadFile(status.Config); !strings.Contains(string(saved), `"beeper"`) {
		t.Errorf("the first login chose no backend: %s", saved)
	}

	w.Beeper.Advance(31 * 24 * time.Hour)
	run(t, "chats").expect(1, "AUTH_REQUIRED", "chatferry login")
	run(t, "status").expect(1, "does not work")
	run(t, "login", "--read-only").expect(0, "may only read")
	run(t, "send", "Alice", w.Write("note.txt", []byte("hi"))).expect(1, "may only read")

	revoked := w.Beeper.Requests(beepertest.RouteRevoke)
	run(t, "logout").expect(0, "revoked and deleted")
	run(t, "logout").expect(0, "No Beeper token")
	if _, err := os.Stat(status.Token.Where); err == nil || w.Beeper.Requests(beepertest.RouteRevoke) != revoked+1 {
		t.Error("the token is still there")
	}
	if asked := w.Beeper.ScopesAsked(); !slices.Equal(asked, []string{"read write", "read"}) {
		t.Errorf("the approvals were %q, but only login may open one", asked)
	}
}

func TestARefusedLoginChangesNothing(t *testing.T) {
	w := signedOut(t, beepertest.Quirks{Approval: beepertest.Refuse})
	run(t, "login").expect(1, "AUTH_REQUIRED")
	run(t, "login", "--backend", "whatsapp", "--read-only").expect(2, "--read-only needs --backend beeper")
	if saved, _ := os.ReadFile(filepath.Join(w.Home, "config.json")); strings.Contains(string(saved), "backend") {
		t.Errorf("got %s", saved)
	}
	_ = w.Beeper.Close()
	run(t, "login").expect(1, "Beeper Desktop is not running")
	run(t, "status").expect(1, "gave_up", "config.json")
}

func TestInstallLogsInOnlyWhenItMust(t *testing.T) {
	w := signedOut(t, beepertest.Quirks{})
	install := []string{"install", "--client", "cursor", "--yes"}
	run(t, append(install, "--read-only")...).expect(0, "may only read")
	run(t, install...).expect(0, "already logged in")
	run(t, append(install, "--read-only=false")...).expect(0, "may read and send")
	if asked := w.Beeper.ScopesAsked(); len(asked) != 2 {
		t.Errorf("the approvals were %q", asked)
	}
}

func TestTheServerAsksOnFirstUseAndAgainAtTheSameScope(t *testing.T) {
	w := signedOut(t, beepertest.Quirks{TokenLifetime: 48 * time.Hour})
	first := startStdioServer(t, "--read-only", "--proxy")
	if _, err := first.ListTools(t.Context(), nil); err != nil || len(w.Beeper.ScopesAsked()) > 0 {
		t.Fatalf("listing the tools gave %v, and opened the approvals %q", err, w.Beeper.ScopesAsked())
	}
	first.says("sign-in expires", "search_contacts", findAlice)

	second := startStdioServer(t, "--proxy")
	second.says("sign-in expires", "get_accounts", nil)
	w.Beeper.Advance(72 * time.Hour)
	second.says(beepertest.WhatsAppAccount, "get_accounts", nil)

	run(t, "logout").expect(0, "revoked")
	w.Beeper.SetQuirks(beepertest.Quirks{Approval: beepertest.Refuse})
	second.says("AUTH_REQUIRED", "get_accounts", nil)
	first.says("AUTH_REQUIRED", "search_contacts", findAlice)
	if asked := w.Beeper.ScopesAsked(); !slices.Equal(asked, []string{"read", "read", "read"}) {
		t.Errorf("the approvals were %q", asked)
	}
}
