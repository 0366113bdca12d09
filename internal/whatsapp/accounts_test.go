package whatsapp_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/chatferry/chatferry/internal/chat"
	"github.com/chatferry/chatferry/internal/whatsapp"
	"github.com/chatferry/chatferry/internal/whatsapp/mirror"
	"github.com/chatferry/chatferry/internal/whatsapp/watest"
)

// changePhone logs out, and turns to the account with this number.
func (r *rig) changePhone(number string) {
	r.t.Helper()
	check(r.t, r.Unlink(r.ctx))
	r.server = watest.NewAccount(r.t, number)
	r.options = watest.Options(r.options.Dir, r.server.Addr())
	r.restart()
}

func (r *rig) link() {
	r.t.Helper()
	r.server.Link(r.Backend)
	r.alice = r.server.AddContact("Alice", "14155550101")
}

func TestEachNumberKeepsItsOwnMessages(t *testing.T) {
	r := linked(t)
	r.hear("to the first")
	r.server.AddGroup("Club", r.alice)

	r.changePhone("14155550199")
	reading, stop := context.WithCancel(r.ctx)
	var reader sync.WaitGroup
	reader.Go(func() {
		for reading.Err() == nil {
			if _, err := r.Chats(r.ctx, chat.ListQuery{}); err != nil {
				t.Errorf("a read during the link: %v", err)
			}
		}
	})
	r.link()
	stop()
	reader.Wait()
	r.hear("to the second")
	same(t, "the second's", []any{r.fact("Account"), r.fact("Chats"), r.find("to")}, []any{"+14155550199", "1", []string{"to the second"}})
	same(t, "where the first's are", filepath.Base(r.fact("Earlier accounts")), "messages-of-14155550100.db")

	r.changePhone("14155550100")
	r.link()
	same(t, "the first's", []any{r.fact("Account"), r.fact("Chats"), r.find("to")}, []any{"+14155550100", "2", []string{"to the first"}})
	same(t, "where the second's are", filepath.Base(r.fact("Earlier accounts")), "messages-of-14155550199.db")
}

func TestAChangeOfNumberCutShortLosesNothing(t *testing.T) {
	r := linked(t)
	r.hear("kept")
	check(t, r.Unlink(r.ctx))
	check(t, r.Close())
	check(t, os.Rename(mirror.Path(r.options.Dir), filepath.Join(r.options.Dir, "messages-of-14155550100.db")))
	r.Backend = r.server.Open(r.options)
	r.server.Link(r.Backend)
	same(t, "found", r.find("kept"), []string{"kept"})
}

func TestALinkThatWouldOverwriteMessagesIsRefused(t *testing.T) {
	r := linked(t)
	r.hear("kept")
	r.changePhone("14155550199")
	copied := filepath.Join(r.options.Dir, "messages-of-14155550100.db")
	check(t, os.WriteFile(copied, []byte("a copy put back by hand"), 0o600))
	err := r.Link(r.ctx, whatsapp.LinkOptions{}, r.server.Approve)
	same(t, "names the file", err != nil && strings.Contains(err.Error(), copied), true)
	same(t, "has a session", whatsapp.HasSession(r.options.Dir), false)
	same(t, "found", r.find("kept"), []string{"kept"})
	check(t, r.Close())
	same(t, "copy kept", r.onDisk([]byte("put back by hand")), true)
}
