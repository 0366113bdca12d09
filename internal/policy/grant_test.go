package policy_test

import (
	"os"
	"testing"

	"pgregory.net/rapid"

	"github.com/chatferry/chatferry/internal/chat"
	"github.com/chatferry/chatferry/internal/config"
	"github.com/chatferry/chatferry/internal/policy"
)

// changeable holds two chats of each backend, and what stands for all the others.
var changeable = map[string][]chat.Chat{
	chat.Beeper: {{ID: config.Everyone}, {ID: "!a:beeper.local", Aliases: []string{"7"}, Network: "signal"}, {ID: "!b:beeper.local", Network: "signal"}},
	chat.WhatsApp: {
		{ID: config.Everyone}, {ID: "1@g.us", Network: chat.WhatsApp},
		{ID: "14155550101@s.whatsapp.net", Aliases: []string{"14155550101@c.us"}, Network: chat.WhatsApp},
	},
}

func TestAChangeOfRightsDoesWhatItSaysAndNothingElse(t *testing.T) {
	home := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		file, _ := config.Locate(config.Env{Home: home}, "")
		start := rapid.SampledFrom([]string{`{}`, `{"allowed": []}`, `{"allowed": [{"id": "*"}, {"id": "7", "canSend": false}, {"id": "+1 415 555 0101"}]}`})
		if err := os.WriteFile(file.Path(), []byte(start.Draw(t, "config")), 0o600); err != nil {
			t.Fatal(err)
		}
		for range 3 {
			changeRights(t, file)
		}
	})
}

func changeRights(t *rapid.T, file *config.File) {
	backend := rapid.SampledFrom([]string{chat.Beeper, chat.WhatsApp}).Draw(t, "backend")
	target := rapid.SampledFrom(changeable[backend]).Draw(t, "chat")
	rights := policy.Right(rapid.IntRange(1, int(policy.All)).Draw(t, "rights"))
	change := rapid.SampledFrom([]policy.Change{{Give: rights}, {Take: rights}}).Draw(t, "change")
	before, _ := file.Load()
	if err := policy.Apply(file, backend, target, change, nil); err != nil {
		t.Fatal(err)
	}
	after, _ := file.Load()
	for name, chats := range changeable {
		for _, c := range chats {
			want, got := policy.NewRules(before, name).On(c), policy.NewRules(after, name).On(c)
			if name == backend && policy.EndsAllowAll(before, backend, target, change) && (target.ID != config.Everyone || c.ID == target.ID) {
				want = policy.None
			}
			if name == backend && c.ID == target.ID {
				want = (want | change.Give) &^ change.Take
			} else if name == backend && target.ID == config.Everyone {
				continue // a chat with no rule follows
			}
			if got != want {
				t.Fatalf("on %s, %s has %q, want %q", name, c.ID, got.Names(), want.Names())
			}
		}
	}
}
