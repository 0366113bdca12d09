package cli_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/chatferry/chatferry/internal/app"
	"github.com/chatferry/chatferry/internal/apptest"
	"github.com/chatferry/chatferry/internal/chat"
	"github.com/chatferry/chatferry/internal/cli"
	"github.com/chatferry/chatferry/internal/console"
	"github.com/chatferry/chatferry/internal/daemon"
	"github.com/chatferry/chatferry/internal/mediatest"
	"github.com/chatferry/chatferry/internal/outbox"
	"github.com/chatferry/chatferry/internal/whatsapp"
	"github.com/chatferry/chatferry/internal/whatsapp/watest"
)

const standInAddress = "CHATFERRY_TEST_WHATSAPP"

// A daemon that this binary starts can reach the stand-in that its environment names, and nothing else.
func init() {
	if os.Getenv(asProgram) != "" && (slices.Contains(os.Args, "service") || os.Getenv(standInAddress) != "") {
		http.DefaultTransport = watest.Client(os.Getenv(standInAddress)).Transport
	}
}

// phoneOwner is a user with a stand-in WhatsApp. The config's port is taken until port is closed.
type phoneOwner struct {
	*apptest.World
	t          testing.TB
	server     *watest.Server
	port       net.Listener
	alice, bob *watest.Person
	// keys are those of the config.
	keys string
}

func newPhoneOwner(tb testing.TB) *phoneOwner {
	tb.Helper()
	u := &phoneOwner{World: apptest.New(tb), t: tb, server: watest.New(tb)}
	var err error
	if u.port, err = new(net.ListenConfig).Listen(tb.Context(), "tcp", "127.0.0.1:0"); err != nil {
		tb.Fatal(err)
	}
	tb.Setenv(standInAddress, u.server.Addr())
	u.keys = fmt.Sprintf(`%s, "port": %d`, apptest.NoPacing, u.port.Addr().(*net.TCPAddr).Port)
	u.Configure(u.keys)
	tb.Cleanup(func() { _, _ = daemon.Stop(context.WithoutCancel(tb.Context()), u.Home), u.port.Close() })
	return u
}

// typist is the user, who types a pairing code on the phone when one shows.
type typist struct {
	bytes.Buffer
	server *watest.Server
}

func (u *typist) Write(line []byte) (int, error) {
	if code := regexp.MustCompile(`\b[A-Z0-9]{4}-[A-Z0-9]{4}\b`).Find(line); code != nil {
		u.server.Approve(whatsapp.LinkEvent{PairingCode: string(code)})
	}
	if bytes.Contains(line, []byte("Receiving your history")) {
		u.server.WaitReady()
		u.server.SyncHistory(watest.Chunk(100))
	}
	return u.Buffer.Write(line)
}

func (u *phoneOwner) link(flags ...string) outcome {
	screen := &typist{server: u.server}
	c := &console.Console{In: strings.NewReader(""), Out: screen, Err: screen}
	code := c.Run(u.t.Context(), cli.Command(c), append([]string{"login", "--backend", "whatsapp", "--phone", "+1 415 555 0100"}, flags...))
	return outcome{tb: u.t, code: code, stdout: screen.String()}
}

func linkedPhoneOwner(tb testing.TB) *phoneOwner {
	tb.Helper()
	u := newPhoneOwner(tb)
	u.link().expect(0, "may ban the account", "WhatsApp is linked", "100%", "chatferry allow --all --read")
	u.alice, u.bob = u.server.AddContact("Alice", "14155550101"), u.server.AddContact("Bob", "14155550102")
	u.server.Deliver(watest.Incoming{From: u.alice, Text: "hello"})
	u.server.Deliver(watest.Incoming{From: u.bob, Text: "hi"})
	return u
}

// project is a client's stdio server, whose own config allows one chat.
func (u *phoneOwner) project(allowed *watest.Person) *sdk.ClientSession {
	config := u.Write(allowed.Name+".json", fmt.Appendf(nil, `{%s, "allowed": [{"id": %q}]}`, apptest.NoPacing, allowed.ID()))
	return dial(u.t, &sdk.CommandTransport{Command: process(u.t, "--backend", "whatsapp", "--config", config)}, "")
}

func dial(tb testing.TB, transport sdk.Transport, version string) *sdk.ClientSession {
	tb.Helper()
	session, err := sdk.NewClient(&sdk.Implementation{Name: "test"}, nil).Connect(tb.Context(), transport, &sdk.ClientSessionOptions{ProtocolVersion: version})
	must(tb, err)
	tb.Cleanup(func() { _ = session.Close() })
	return session
}

// says calls a tool, and checks that its answer holds a phrase.
func (u *phoneOwner) says(session *sdk.ClientSession, phrase, tool string, arguments map[string]string) (report outbox.ItemReport) {
	u.t.Helper()
	result, err := session.CallTool(u.t.Context(), &sdk.CallToolParams{Name: tool, Arguments: arguments})
	if err != nil {
		u.t.Fatal(err)
	}
	text := result.Content[0].(*sdk.TextContent).Text
	if !strings.Contains(text, phrase) {
		u.t.Fatalf("%s gave %s, without %s", tool, text, phrase)
	}
	_ = json.Unmarshal([]byte(text), &report) // a refusal is no JSON
	return report
}

func TestAPhoneVideoGoesThroughTheDaemonAndComesBackEvenAfterAKill(t *testing.T) {
	u := linkedPhoneOwner(t)
	session := u.project(u.alice)
	sent := u.says(session, `"status":"sent"`, "send_file", map[string]string{"chatID": u.alice.ID(), "filePath": u.Write("Movies/a.mov", mediatest.Read(t, mediatest.Phone))})
	arrived := u.server.Sent()[0].Message
	if video := arrived.GetVideoMessage(); sent.Action != "encode" || video.GetWidth() != 96 || video.GetHeight() != 160 || len(video.GetJPEGThumbnail()) == 0 {
		t.Errorf("after %q the phone got %v", sent.Action, video)
	}

	info, _ := daemon.Running(u.Home)
	if doomed, err := os.FindProcess(info.PID); err != nil || info.PID == 0 || doomed.Kill() != nil {
		t.Fatalf("could not kill %v", info)
	}
	apptest.Eventually(t, "the daemon is dead", func() bool { _, running := daemon.Running(u.Home); return !running })
	fetched := u.says(session, `"path"`, "download_attachment", map[string]string{"chatID": u.alice.ID(), "messageID": sent.MessageID})
	if got, err := os.ReadFile(fetched.Path); err != nil || !bytes.Equal(got, u.server.Content(arrived)) {
		t.Errorf("downloaded %d other bytes, %v", len(got), err)
	}
	if status, err := os.ReadFile(fmt.Sprintf("/proc/%d/environ", u.pid())); err == nil && bytes.Contains(status, []byte(u.Beeper.Token)) {
		t.Error("the daemon holds the client's Beeper token")
	}
}

func (u *phoneOwner) pid() int {
	info, _ := daemon.Running(u.Home)
	return info.PID
}

func TestTwoConfigsShareOneLinkWithTheirOwnRights(t *testing.T) {
	u := linkedPhoneOwner(t)
	run(t, "service", "stop").expect(0, "not running")
	logins := len(u.server.Logins())
	for own, other := range map[*watest.Person]*watest.Person{u.alice: u.bob, u.bob: u.alice} {
		session := u.project(own)
		u.says(session, `"sent"`, "send_message", map[string]string{"chatID": own.ID(), "text": "yes"})
		u.says(session, "FORBIDDEN", "send_message", map[string]string{"chatID": other.ID(), "text": "no"})
		u.says(session, "FORBIDDEN", "read_history", map[string]string{"chatID": other.ID()})
	}
	if info, _ := daemon.Running(u.Home); len(u.server.Sent()) != 2 || len(u.server.Logins()) != logins+1 || len(info.Flags) > 0 {
		t.Errorf("%d sends and %d logins, by %+v", len(u.server.Sent()), len(u.server.Logins())-logins, info)
	}
	run(t, "service", "status").expect(0, "on demand", "off: ", `another "port"`)
	run(t, "service", "logs").expect(0, "the daemon has stopped")
}

func TestALinkIsReplacedOnlyByForceAndALostKeyIsNotMintedOver(t *testing.T) {
	u := linkedPhoneOwner(t)
	u.link().expect(1, "already linked")
	run(t, "status").expect(0, "owner-only file", "on demand")
	run(t, "service", "stop").expect(0)
	key := filepath.Join(u.Home, "secrets", "whatsapp-session-key")
	if err := os.Remove(key); err != nil {
		t.Fatal(err)
	}
	u.link().expect(1, "key of the saved session is missing")
	if _, err := os.Stat(key); err == nil {
		t.Error("a key was made over the session")
	}
	u.server.RemoveDevice()
	u.link("--force").expect(0, "WhatsApp is linked")
	run(t, "logout").expect(0, "unlinked")
	apptest.Eventually(t, "the phone has lost the device", func() bool { return !u.server.HasDevice() })
}

func TestAStatusThatStartsTheDaemonWaitsForItToConnect(t *testing.T) {
	linkedPhoneOwner(t)
	for range 3 {
		run(t, "service", "stop").expect(0)
		run(t, "status").expect(0, "open")
	}
}

func TestReadAllAndSendToAFewIsOneAnswer(t *testing.T) {
	u := linkedPhoneOwner(t)
	var screen bytes.Buffer
	c := &console.Console{In: strings.NewReader("7\n1\nnobody\nalice\n\n"), Out: &screen, Err: &screen}
	a := u.Open(app.Options{})
	if err := cli.OfferChats(t.Context(), c, a); err != nil {
		t.Fatal(err)
	}
	rules, _ := a.Chats.Rules()
	if got := fmt.Sprint(rules.On(chat.Chat{ID: u.alice.ID()}).Names(), rules.On(chat.Chat{ID: u.bob.ID()}).Names()); got != "[read send] [read]" {
		t.Errorf("the rights are %s after:\n%s", got, &screen)
	}
}

type bearerOf string

func (token bearerOf) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	request.Header.Set("Authorization", "Bearer "+string(token))
	return http.DefaultTransport.RoundTrip(request)
}

func TestADaemonStartedByHandTakesOverAndServesHTTPToTheTokenAlone(t *testing.T) {
	u := linkedPhoneOwner(t)
	_ = u.port.Close()
	byHand := process(t, "serve", "--http", "--read-only")
	if err := byHand.Start(); err != nil {
		t.Fatal(err)
	}
	apptest.Eventually(t, "it has taken over", func() bool { return u.pid() == byHand.Process.Pid })
	run(t, "service", "restart").expect(0, "by hand")
	if err := byHand.Wait(); err != nil {
		t.Error(err)
	}
	// Its limits outlast it, into a daemon that starts on demand.
	run(t, "service", "stop").expect(0)
	run(t, "chats").expect(0)
	access := objects[struct{ URL, Token string }](run(t, "token", "--json").expect(0))[0]
	if !regexp.MustCompile(`^[0-9a-f]{64}$`).MatchString(access.Token) {
		t.Errorf("the token is %q", access.Token)
	}
	for _, version := range []string{"2026-07-28", "2025-06-18"} {
		session := dial(t, &sdk.StreamableClientTransport{Endpoint: access.URL, HTTPClient: &http.Client{Transport: bearerOf(access.Token)}}, version)
		u.says(session, `"open"`, "status", map[string]string{})
		listed, err := session.ListTools(t.Context(), nil)
		if err != nil || session.InitializeResult().ProtocolVersion != version || slices.ContainsFunc(listed.Tools, func(tool *sdk.Tool) bool { return tool.Name == "send_file" }) {
			t.Errorf("%s: not a read-only server of that version: %v", version, err)
		}
	}
	// Each request also fails every later check, which shows their order.
	for _, c := range []struct {
		host, origin, path, token string
		want                      int
	}{
		{"evil.example", "", "x", "wrong", 403}, {"", "http://evil.example", "x", "wrong", 403}, {"", "null", "", access.Token, 403},
		{"", "", "x", "wrong", 404}, {"", "", "", "wrong", 401}, {"", "", "", "", 401}, {"", "", "", access.Token, 405},
	} {
		request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, access.URL+c.path, nil)
		if request.Host = c.host; c.origin != "" {
			request.Header.Set("Origin", c.origin)
		}
		response, err := bearerOf(c.token).RoundTrip(request)
		if err != nil {
			t.Fatal(err)
		}
		if _ = response.Body.Close(); response.StatusCode != c.want {
			t.Errorf("%+v: got %d", c, response.StatusCode)
		}
	}
}
