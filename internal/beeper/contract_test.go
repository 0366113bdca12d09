package beeper_test

import (
	"testing"

	"github.com/chatferry/chatferry/internal/beeper/beepertest"
	"github.com/chatferry/chatferry/internal/chat/chattest"
)

func TestBeeperKeepsTheBackendContract(t *testing.T) {
	for name, quirks := range map[string]beepertest.Quirks{
		"on a good day": {},
		"with repeats": {
			RepeatPages: true, RepeatEvents: true, LooseUnread: true, RefuseChunked: true, GarbleNames: true,
			RequireMediaKey: true, Confirmation: beepertest.PendingFirst,
		},
		"with gaps": {EmptyPages: true, OmitEntries: true, Confirmation: beepertest.NotFoundFirst},
	} {
		t.Run(name, func(t *testing.T) {
			chattest.Run(t, func(t *testing.T) chattest.Harness {
				t.Helper()
				server, client := start(t, quirks)
				return server.Harness(client)
			})
		})
	}
}
