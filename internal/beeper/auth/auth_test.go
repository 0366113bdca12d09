package auth_test

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/chatferry/chatferry/internal/beeper"
	"github.com/chatferry/chatferry/internal/beeper/auth"
	"github.com/chatferry/chatferry/internal/beeper/beepertest"
	"github.com/chatferry/chatferry/internal/chat"
)

const day = 24 * time.Hour

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// machine is one home and one Beeper. Each session on it stands for a process.
type machine struct {
	*testing.T
	server *beepertest.Server
	home   string
	skew   atomic.Int64
}

func newMachine(t *testing.T, quirks beepertest.Quirks) *machine {
	t.Helper()
	t.Setenv("CHATFERRY_KEYRING", "off")
	return &machine{T: t, server: beepertest.New(t, beepertest.Options{Quirks: quirks}), home: filepath.Join(t.TempDir(), "home")}
}

func (m *machine) must(err error) {
	m.Helper()
	if err != nil {
		m.Fatal(err)
	}
}

func (m *machine) wantError(err error, code chat.Code, cause string) {
	m.Helper()
	if err == nil || chat.CodeOf(err) != code || !strings.Contains(err.Error(), cause) || strings.Contains(err.Error(), "bdapi_") {
		m.Errorf("got the error %v, want %s naming %q and no token", err, code, cause)
	}
}

func (m *machine) wantAsked(scopes ...string) {
	m.Helper()
	if got := m.server.ScopesAsked(); !slices.Equal(got, scopes) {
		m.Errorf("the user was asked for %q, want %q", got, scopes)
	}
}

func (m *machine) session(options auth.Options) *auth.Session {
	m.Helper()
	if options.URL == "" {
		options.URL = m.server.URL
	}
	options.Home = m.home
	options.Now = func() time.Time { return time.Now().Add(time.Duration(m.skew.Load())) }
	session, err := auth.New(options)
	m.must(err)
	m.Cleanup(func() { m.must(session.Close()) })
	return session
}

func (m *machine) browse(approvalURL string) {
	if err := m.server.Browse(approvalURL); err != nil {
		m.Error(err)
	}
}

// login signs in from a process of its own, and returns the token.
func (m *machine) login(readOnly bool) string {
	m.Helper()
	session := m.session(auth.Options{})
	_, err := session.Login(m.Context(), readOnly, m.browse)
	m.must(err)
	token, err := session.Token(m.Context())
	m.must(err)
	return token
}

func (m *machine) client(session *auth.Session) *beeper.Client {
	client, err := beeper.New(session.ClientOptions())
	m.must(err)
	m.Cleanup(func() { m.must(client.Close()) })
	return client
}

func (m *machine) use(session *auth.Session) error {
	_, err := m.client(session).Accounts(m.Context())
	return err
}

func (m *machine) pass(time time.Duration) {
	m.skew.Add(int64(time))
	m.server.Advance(time)
}

func TestLoginSavesAWorkingTokenThatNoStatusShows(t *testing.T) {
	m := newMachine(t, beepertest.Quirks{})
	token := m.login(false)
	status := m.session(auth.Options{}).Status(t.Context())
	if left := time.Until(status.Expires).Round(day); !status.Works || status.Scope != "read write" || left != 30*day || status.Warning != "" {
		t.Errorf("got %+v", status)
	}
	if !strings.HasPrefix(status.Where, m.home) || strings.Contains(fmt.Sprintf("%+v", status), token) {
		t.Errorf("got %+v", status)
	}
}

func TestTheApprovalDecidesTheScope(t *testing.T) {
	m := newMachine(t, beepertest.Quirks{Approval: beepertest.ApproveReadOnly, TokenLifetime: -1})
	session := m.session(auth.Options{})
	status, err := session.Login(t.Context(), false, m.browse)
	m.must(err)
	if status.Scope != "read" || !status.Expires.IsZero() || !strings.Contains(status.Warning, "reading only") {
		t.Errorf("got %+v", status)
	}
	m.pass(400 * day)
	_, err = m.client(session).Send(t.Context(), chat.Outgoing{ChatID: beepertest.WhatsAppChat, Text: "hi"})
	m.wantError(err, chat.Forbidden, "only read")
}

func TestALoginThatFailsKeepsTheEarlierToken(t *testing.T) {
	m := newMachine(t, beepertest.Quirks{})
	m.login(false)
	session := m.session(auth.Options{})
	for cause, approval := range map[string]beepertest.Approval{"refused": beepertest.Refuse, "in time": beepertest.Ignore} {
		m.server.SetQuirks(beepertest.Quirks{Approval: approval})
		_, err := session.Login(t.Context(), false, m.browse)
		m.wantError(err, chat.AuthRequired, cause)
	}
	m.server.SetQuirks(beepertest.Quirks{})
	m.server.Inject(beepertest.Fault{Route: beepertest.RouteExchangeToken, Status: 500, Body: "bdapi_half_a_token"})
	_, err := session.Login(t.Context(), false, m.browse)
	m.wantError(err, chat.AuthRequired, "gave no token")
	ctx, interrupt := context.WithCancel(t.Context())
	_, err = session.Login(ctx, false, func(string) { interrupt() })
	m.wantError(err, chat.AuthRequired, "stopped")
	m.must(m.use(session))
}

func TestAnAnswerWithTheWrongStateIsIgnored(t *testing.T) {
	m := newMachine(t, beepertest.Quirks{})
	_, err := m.session(auth.Options{}).Login(t.Context(), false, func(approvalURL string) {
		parsed, err := url.Parse(approvalURL)
		m.must(err)
		stray, err := http.NewRequestWithContext(t.Context(), http.MethodGet, parsed.Query().Get("redirect_uri")+"?code=x&state=y", nil)
		m.must(err)
		response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(stray)
		m.must(err)
		defer response.Body.Close()
		if response.StatusCode != http.StatusBadRequest {
			t.Errorf("the stray answer got %s", response.Status)
		}
		m.browse(approvalURL)
	})
	m.must(err)
}

func TestARunningProcessFollowsLoginAndLogout(t *testing.T) {
	m := newMachine(t, beepertest.Quirks{})
	running := m.session(auth.Options{})
	m.wantError(m.use(running), chat.AuthRequired, "chatferry login")
	first := m.login(false)
	m.must(m.use(running))
	second := m.login(true)
	if token, _ := running.Token(t.Context()); token != second || m.server.ScopeOf(first) != "" {
		t.Error("the first token is still in use, or still works")
	}
	for _, want := range []auth.Logout{{Deleted: true, Revoked: true}, {}} {
		if got, err := m.session(auth.Options{}).Logout(t.Context()); got != want || err != nil {
			t.Errorf("logout gave %+v and %v, want %+v", got, err, want)
		}
	}
	if status := running.Status(t.Context()); m.server.ScopeOf(second) != "" || status.Where != "" || status.Works {
		t.Errorf("after logout the status is %+v", status)
	}
}

func TestWithBeeperClosedLogoutStillDeletesAndLoginSaysWhy(t *testing.T) {
	m := newMachine(t, beepertest.Quirks{})
	m.login(false)
	m.must(m.server.Close())
	session := m.session(auth.Options{Ask: func(string) { t.Error("an approval was opened") }})
	m.wantError(session.Status(t.Context()).Problem, chat.Unavailable, "not running")
	if got, err := session.Logout(t.Context()); err != nil || !got.Deleted || got.Revoked || !strings.Contains(got.Warning, "Approved connections") {
		t.Errorf("got %+v and %v", got, err)
	}
	m.wantError(m.use(session), chat.Unavailable, "not running")
}

func TestRacingCallsAndProcessesAskOnce(t *testing.T) {
	for name, approval := range map[string]beepertest.Approval{"approved": beepertest.Approve, "refused": beepertest.Refuse} {
		t.Run(name, func(t *testing.T) {
			m := newMachine(t, beepertest.Quirks{Approval: approval})
			var calls sync.WaitGroup
			for range 4 {
				session := m.session(auth.Options{Ask: m.browse})
				for range 5 {
					calls.Go(func() {
						if err := m.use(session); approval == beepertest.Refuse {
							m.wantError(err, chat.AuthRequired, "refused")
						} else if err != nil {
							t.Error(err)
						}
					})
				}
			}
			calls.Wait()
			m.wantAsked("read write")
		})
	}
}

func TestAServerAsksAgainAMinuteAfterARefusal(t *testing.T) {
	m := newMachine(t, beepertest.Quirks{Approval: beepertest.Refuse})
	server := m.session(auth.Options{Ask: m.browse, ReadOnly: true})
	m.wantError(m.use(server), chat.AuthRequired, "refused")
	m.server.SetQuirks(beepertest.Quirks{})
	m.pass(time.Minute)
	m.must(m.use(server))
	m.wantAsked("read", "read")
}

func TestAnApprovalStaysPendingAfterItsCallHasAnswered(t *testing.T) {
	m := newMachine(t, beepertest.Quirks{})
	opened := make(chan string, 9)
	server := m.session(auth.Options{Ask: func(approvalURL string) { opened <- approvalURL }, Wait: time.Millisecond})
	m.wantError(m.use(server), chat.AuthRequired, "waiting for the user")
	approvalURL := <-opened
	m.wantError(m.use(server), chat.AuthRequired, approvalURL)
	m.browse(approvalURL)
	m.must(m.use(m.session(auth.Options{Ask: func(approvalURL string) { opened <- approvalURL }})))
	m.must(m.use(server))
	if len(opened) > 0 {
		t.Error("a second approval was opened")
	}
}

func TestLoginDoesNotWaitForAServersPendingApproval(t *testing.T) {
	m := newMachine(t, beepertest.Quirks{})
	opened, used := make(chan string), make(chan error)
	server := m.session(auth.Options{Ask: func(approvalURL string) { opened <- approvalURL }})
	go func() { used <- m.use(server) }()
	<-opened
	m.login(false)
	m.must(<-used)
}

func TestADeadTokenIsRenewedAtTheSameScope(t *testing.T) {
	for name, kill := range map[string]func(*machine, string){
		"expired":                   func(m *machine, _ string) { m.pass(31 * day) },
		"expired by Beeper's clock": func(m *machine, _ string) { m.server.Advance(31 * day) },
		"revoked":                   func(m *machine, token string) { m.server.Revoke(token) },
	} {
		t.Run(name, func(t *testing.T) {
			m := newMachine(t, beepertest.Quirks{Approval: beepertest.ApproveWrite})
			kill(m, m.login(true))
			command := m.session(auth.Options{})
			m.wantError(m.use(command), chat.AuthRequired, "expired")
			server := m.session(auth.Options{Ask: m.browse})
			m.wantError(server.Status(t.Context()).Problem, chat.AuthRequired, "expired")
			m.wantAsked("read")
			m.must(m.use(server))
			m.wantAsked("read", "read")
		})
	}
}

func TestASendThatMeetsARevokedTokenArrivesOnce(t *testing.T) {
	m := newMachine(t, beepertest.Quirks{})
	m.server.Revoke(m.login(false))
	_, err := m.client(m.session(auth.Options{Ask: m.browse})).Send(t.Context(), chat.Outgoing{ChatID: beepertest.WhatsAppChat, Text: "hi"})
	m.must(err)
	if got := m.server.Received(beepertest.WhatsAppChat); len(got) != 1 {
		t.Errorf("the chat received %+v", got)
	}
}

func TestA401ForAMissingScopeOpensNoApproval(t *testing.T) {
	m := newMachine(t, beepertest.Quirks{})
	m.login(true)
	m.server.Inject(beepertest.Fault{Route: beepertest.RouteSend, Status: http.StatusUnauthorized})
	_, err := m.client(m.session(auth.Options{Ask: m.browse})).Send(t.Context(), chat.Outgoing{ChatID: beepertest.WhatsAppChat, Text: "hi"})
	m.wantError(err, chat.Forbidden, "only read")
	m.wantAsked("read")
}

func TestTheWarningStartsFiveDaysAhead(t *testing.T) {
	m := newMachine(t, beepertest.Quirks{})
	m.login(true)
	session := m.session(auth.Options{})
	m.must(m.use(session))
	if m.pass(25*day - time.Hour); session.Warning() != "" {
		t.Errorf("too early: %s", session.Warning())
	}
	if m.pass(2 * time.Hour); !strings.Contains(session.Warning(), "4 days from now; run `chatferry login --read-only`") {
		t.Errorf("got %q", session.Warning())
	}
}

func TestASavedTokenGoesToNoOtherAddress(t *testing.T) {
	m := newMachine(t, beepertest.Quirks{})
	m.login(false)
	other := beepertest.New(t)
	session := m.session(auth.Options{URL: other.URL, Ask: m.browse})
	m.wantError(m.use(session), chat.AuthRequired, m.server.URL)
	m.wantError(session.Status(t.Context()).Problem, chat.AuthRequired, m.server.URL)
	if got, err := session.Logout(t.Context()); err != nil || got.Revoked || other.Requests() != 0 {
		t.Errorf("logout gave %+v and %v, after %d requests to the other address", got, err, other.Requests())
	}
}

func TestTheVariableWinsAndIsNeverRenewed(t *testing.T) {
	m := newMachine(t, beepertest.Quirks{})
	m.login(false)
	session := m.session(auth.Options{Token: m.server.ReadToken, Ask: m.browse})
	if got := session.Status(t.Context()); got.Where != "BEEPER_ACCESS_TOKEN" || got.Scope != "read" || !got.Works {
		t.Errorf("got %+v", got)
	}
	m.server.Revoke(m.server.ReadToken)
	m.wantError(m.use(session), chat.AuthRequired, "BEEPER_ACCESS_TOKEN")
	m.wantAsked("read write")
}

func TestATokenFileWorksAsPeopleSaveIt(t *testing.T) {
	m := newMachine(t, beepertest.Quirks{})
	file := filepath.Join(t.TempDir(), "token")
	session := m.session(auth.Options{TokenFile: file, Ask: m.browse})
	for _, form := range []string{"%s", "\ufeff%s\r\n", `"%s"`, "Bearer %s\n", `{"access_token": "%s"}`} {
		m.must(os.WriteFile(file, fmt.Appendf(nil, form, m.server.Token), 0o600))
		m.must(m.use(session))
	}
	for form, cause := range map[string]string{`{"access_token": "%s`: file, "%s\nand more": file, "%s-mistyped": "rejected"} {
		m.must(os.WriteFile(file, fmt.Appendf(nil, form, m.server.Token), 0o600))
		m.wantError(m.use(session), chat.AuthRequired, cause)
	}
	m.wantAsked()
}
