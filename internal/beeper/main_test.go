package beeper_test

import (
	"context"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/chatferry/chatferry/internal/beeper"
	"github.com/chatferry/chatferry/internal/beeper/beepertest"
	"github.com/chatferry/chatferry/internal/chat"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func start(tb testing.TB, quirks beepertest.Quirks) (*beepertest.Server, *beeper.Client) {
	tb.Helper()
	server := beepertest.New(tb, beepertest.Options{Quirks: quirks})
	return server, connect(tb, beeper.Options{URL: server.URL, Token: fixed(server.Token)})
}

func connect(tb testing.TB, options beeper.Options) *beeper.Client {
	tb.Helper()
	client, err := beeper.New(options)
	must(tb, err)
	tb.Cleanup(func() { must(tb, client.Close()) })
	return client
}

func fixed(token string) func(context.Context) (string, error) {
	return func(context.Context) (string, error) { return token, nil }
}

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

func wantError(tb testing.TB, err error, code chat.Code, cause string) {
	tb.Helper()
	if err == nil || chat.CodeOf(err) != code || !strings.Contains(err.Error(), cause) {
		tb.Fatalf("got the error %v (%s), want %s naming %q", err, chat.CodeOf(err), code, cause)
	}
}
