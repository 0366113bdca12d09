package watest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"go.mau.fi/whatsmeow/proto/waE2E"
	"go.mau.fi/whatsmeow/proto/waHistorySync"
	"go.mau.fi/whatsmeow/types"

	"github.com/chatferry/chatferry/internal/whatsapp/mirror"
)

// Words in a [Corpus]: one that is in about half of all messages, and one that is in about one in 10,000.
const (
	CommonWord = "the"
	RareWord   = "zeppelin"
)

// Corpus is a made-up year of chats, the same on every run. The first chats are by far the longest,
// every fifth is a group, every twentieth has unread messages, and the user wrote a quarter.
type Corpus struct{ Chats, Messages int }

// ChatID is the ID of a chat of the corpus.
func (Corpus) ChatID(i int) string {
	if i%5 == 4 {
		return fmt.Sprintf("1203639%011d@g.us", i)
	}
	return fmt.Sprintf("1555%07d@s.whatsapp.net", i)
}

// chunkSize is about what a phone puts in one piece of history.
const chunkSize = 5000

// chunks yields the messages chat by chat, each chat newest first, as a phone does.
func (c Corpus) chunks(yield func([]mirror.Message) bool) {
	random := rand.New(rand.NewPCG(1, 2))
	vocabulary := rand.NewZipf(random, 1.1, 8, 50_000)
	const year = 365 * 24 * time.Hour
	end, left := time.Now().Truncate(time.Hour), c.Messages
	var chunk []mirror.Message
	for i := range c.Chats {
		count := min(left, max(left/(c.Chats-i), left/(i+20)))
		for n := range count {
			age := time.Duration((float64(n) + random.Float64()) / float64(count) * float64(year))
			chunk = append(chunk, c.message(i, end.Add(-age), random, vocabulary))
			if left--; len(chunk) == chunkSize || left == 0 {
				if !yield(chunk) {
					return
				}
				chunk = nil
			}
		}
	}
}

func (c Corpus) message(chat int, at time.Time, random *rand.Rand, vocabulary *rand.Zipf) mirror.Message {
	words := make([]string, 2+random.IntN(14))
	for i := range words {
		switch roll := random.IntN(85_000); {
		case roll == 0:
			words[i] = RareWord
		case roll < 7000:
			words[i] = CommonWord
		default:
			words[i] = "w" + strconv.FormatUint(1296+vocabulary.Uint64(), 36)
		}
	}
	message := mirror.Message{
		Chat: c.ChatID(chat), Sender: c.ChatID(chat), ID: fmt.Sprintf("3A%018X", random.Uint64()), Time: at, Text: strings.Join(words, " "),
	}
	if message.Own = random.IntN(4) == 0; message.Own {
		message.Sender = selfPhone + "@s.whatsapp.net"
	} else if chat%5 == 4 {
		message.Sender = c.ChatID(5 * random.IntN(30))
	}
	return message
}

func title(chat int) string { return "Chat " + strconv.Itoa(chat) }

func unreadIn(chat int) int {
	if chat%20 == 0 {
		return 3
	}
	return 0
}

// Fill writes the corpus straight into the message store of a backend's folder, which must not be open.
func (c Corpus) Fill(ctx context.Context, dir string) (err error) {
	store, err := mirror.Open(ctx, dir, time.Now)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, store.Close()) }()
	newest := map[string]time.Time{}
	for chunk := range c.chunks {
		err := store.Update(ctx, func(tx *mirror.Tx) {
			for _, message := range chunk {
				tx.AddHistory(message)
				if message.Time.After(newest[message.Chat]) {
					newest[message.Chat] = message.Time
				}
			}
		})
		if err != nil {
			return err
		}
	}
	return store.Update(ctx, func(tx *mirror.Tx) {
		for i := range c.Chats {
			id := c.ChatID(i)
			tx.List(id, newest[id])
			tx.Restore(id, mirror.Snapshot{At: newest[id], Name: title(i), Unread: unreadIn(i)})
		}
	})
}

// BenchStore returns a corpus with as many messages as CHATFERRY_BENCH_MESSAGES says, and a folder with its message store.
// The folder that CHATFERRY_BENCH_DIR names is filled only once, and kept.
func BenchStore(b *testing.B) (corpus Corpus, dir string) {
	b.Helper()
	corpus, dir = BenchCorpus(), cmp.Or(os.Getenv("CHATFERRY_BENCH_DIR"), b.TempDir())
	if _, err := os.Stat(mirror.Path(dir)); err != nil {
		if err := corpus.Fill(b.Context(), dir); err != nil {
			b.Fatal(err)
		}
	}
	return corpus, dir
}

// BenchCorpus is the corpus of [BenchStore].
func BenchCorpus() Corpus {
	size, _ := strconv.Atoi(os.Getenv("CHATFERRY_BENCH_MESSAGES"))
	return Corpus{Chats: 2000, Messages: cmp.Or(size, 100_000)}
}

// Join makes the user a member of the corpus's groups, which a client would otherwise take for left when it logs in.
func (s *Server) Join(c Corpus, others ...*Person) {
	s.do(func() {
		for i := 4; i < c.Chats; i += 5 {
			s.groups = append(s.groups, &Group{JID: sure(types.ParseJID(c.ChatID(i))), Name: title(i), members: append(slices.Clone(others), s.Self)})
		}
	})
}

// History yields the corpus as the chunks that a phone would send.
func (c Corpus) History(yield func(*waHistorySync.HistorySync) bool) {
	done, current := 0, 0
	for messages := range c.chunks {
		done += len(messages)
		chunk := Chunk(uint32(100 * done / c.Messages))
		for _, message := range messages {
			if message.Chat != c.ChatID(current) {
				current++
			}
			if last := len(chunk.Conversations) - 1; last < 0 || chunk.Conversations[last].GetID() != message.Chat {
				chunk.Conversations = append(chunk.Conversations, &waHistorySync.Conversation{
					ID: &message.Chat, Name: new(title(current)), UnreadCount: new(uint32(unreadIn(current))),
				})
			}
			conversation := chunk.Conversations[len(chunk.Conversations)-1]
			conversation.Messages = append(conversation.Messages, old(message, &waE2E.Message{Conversation: &message.Text}))
		}
		if !yield(chunk) {
			return
		}
	}
}
