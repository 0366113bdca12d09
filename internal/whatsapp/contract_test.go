package whatsapp_test

import (
	"testing"

	"github.com/chatferry/chatferry/internal/chat/chattest"
	"github.com/chatferry/chatferry/internal/whatsapp/watest"
)

func TestTheBackendKeepsTheContract(t *testing.T) {
	chattest.Run(t, func(t *testing.T) chattest.Harness {
		t.Helper()
		server, backend := watest.Linked(t)
		return server.Harness(backend)
	})
}
