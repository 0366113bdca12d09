package whatsapp

import (
	"errors"
	"testing"
	"time"

	"go.mau.fi/whatsmeow/proto/waE2E"
	"go.mau.fi/whatsmeow/types"
	"go.mau.fi/whatsmeow/types/events"
	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/proto"

	"github.com/chatferry/chatferry/internal/chat"
	"github.com/chatferry/chatferry/internal/whatsapp/mirror"
)

var typedIDs = map[string]string{
	"14155550123@s.whatsapp.net":            "14155550123@s.whatsapp.net",
	" 14155550123@C.US ":                    "14155550123@s.whatsapp.net",
	"14155550123:12@s.whatsapp.net":         "14155550123@s.whatsapp.net",
	"+1 (415) 555-0123":                     "14155550123@s.whatsapp.net",
	"\u202a+1\u00a0415\u2011555.0123\u202c": "14155550123@s.whatsapp.net",
	"tel:+14155550123":                      "14155550123@s.whatsapp.net",
	"＋８１ ９０ １２３４ ５６７８":                      "819012345678@s.whatsapp.net",
	"0044 (0)20 7946 0000":                  "442079460000@s.whatsapp.net",
	"9001@lid":                              "9001@lid",
	"1415555-1600000000@g.us":               "1415555-1600000000@g.us",
	"020 7946 0000":                         string(chat.Validation),
	"(415) 555-0123":                        string(chat.Validation),
	"415-555-0123":                          string(chat.Validation),
	"12345":                                 string(chat.Validation),
	"":                                      string(chat.NotFound),
	"Alice 14155550123":                     string(chat.NotFound),
	"status@broadcast":                      string(chat.NotFound),
	"alice@c.us":                            string(chat.NotFound),
	"@g.us":                                 string(chat.NotFound),
	"!room:beeper.local":                    string(chat.NotFound),
}

func TestIDsAreReadAsPeopleTypeThemAndNeverGuessed(t *testing.T) {
	for typed, want := range typedIDs {
		jid, err := parseID(typed)
		got := jid.String()
		if err != nil {
			got = string(chat.CodeOf(err))
		}
		if got != want {
			t.Errorf("%q: got %s, want %s", typed, got, want)
		}
	}
}

func FuzzAParsedIDParsesToItself(f *testing.F) {
	for typed := range typedIDs {
		f.Add(typed)
	}
	f.Fuzz(func(t *testing.T, typed string) {
		if jid, err := parseID(typed); err == nil {
			if again, err := parseID(jid.String()); err != nil || again != jid {
				t.Errorf("%q gave %s, which gave %s (%v)", typed, jid, again, err)
			}
		}
	})
}

// shownAs maps a message, in protobuf's text form, to its stored text. "-" stands for not stored.
var shownAs = map[string]string{
	`extendedTextMessage {text: "hi"}`:                                                    "hi",
	`ephemeralMessage {message {imageMessage {caption: "hi"}}}`:                           "hi",
	`groupMentionedMessage {message {conversation: "hi"}}`:                                "hi",
	`locationMessage {degreesLatitude: 1.5 degreesLongitude: -2 name: "Pier"}`:            "[location] 1.500000, -2.000000\nPier",
	`contactsArrayMessage {contacts {displayName: "Bo" vcard: "TEL:1"}}`:                  "[contact] Bo\nTEL:1",
	`pollCreationMessageV3 {name: "Lunch?" options {optionName: "Yes"}}`:                  "[poll] Lunch?\nYes",
	`templateMessage {hydratedTemplate {hydratedContentText: "Your code is 1"}}`:          "Your code is 1",
	`interactiveMessage {body {text: "Rate us"}}`:                                         "Rate us",
	`orderMessage {orderID: "1"}`:                                                         unreadableText,
	`viewOnceMessageV2 {message {imageMessage {caption: "secret"}}}`:                      viewOnceText,
	`videoMessage {caption: "secret" viewOnce: true}`:                                     viewOnceText,
	`reactionMessage {text: "x"}`:                                                         "-",
	`albumMessage {expectedImageCount: 2}`:                                                "-",
	`senderKeyDistributionMessage {groupID: "1"} messageContextInfo {messageSecret: "s"}`: "-",
	`groupStatusMessageV2 {message {conversation: "story"}}`:                              "-",
}

func interpretFromAlice(message *waE2E.Message) change {
	alice := types.NewJID("1", types.HiddenUserServer)
	info := types.MessageInfo{MessageSource: types.MessageSource{Chat: alice, Sender: alice}, ID: "1", Timestamp: time.Unix(1, 0)}
	return interpret((&events.Message{Info: info, RawMessage: message}).UnwrapRaw())
}

func parseText(tb testing.TB, text string) *waE2E.Message {
	tb.Helper()
	var message waE2E.Message
	if err := prototext.Unmarshal([]byte(text), &message); err != nil {
		tb.Fatal(err)
	}
	return &message
}

func TestEveryKindOfMessageIsPutIntoWordsOrLeftOut(t *testing.T) {
	for text, want := range shownAs {
		got := "-"
		if stored := interpretFromAlice(parseText(t, text)).message; stored != nil {
			got = stored.Text
			if got == viewOnceText && stored.Media != nil {
				t.Errorf("%s: view-once content was kept", text)
			}
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
}

func FuzzAnyMessageIsInterpretedAndItsMediaReadsBack(f *testing.F) {
	for text := range shownAs {
		encoded, _ := proto.Marshal(parseText(f, text))
		f.Add(encoded)
	}
	f.Fuzz(func(t *testing.T, encoded []byte) {
		var message waE2E.Message
		if proto.Unmarshal(encoded, &message) != nil {
			return
		}
		if stored := interpretFromAlice(&message).message; stored != nil && stored.Media != nil {
			if media, ok := decodeMedia(stored.Media); !ok || media.caption != "" || media.attachment.Size < 0 {
				t.Errorf("read back as %+v (%v)", media, ok)
			}
		}
	})
}

func TestASlowSubscriberIsDroppedAndHoldsNobodyUp(t *testing.T) {
	store, err := mirror.Open(t.Context(), t.TempDir(), time.Now)
	if err != nil {
		t.Fatal(err)
	}
	defer store.Close()
	b := &Backend{mirror: store, ctx: t.Context()}
	slow, _ := b.Subscribe(t.Context(), nil)
	quick, _ := b.Subscribe(t.Context(), nil)
	for range backlog + 1 {
		b.publish("1@lid", "1")
		if _, err := quick.Next(t.Context()); err != nil {
			t.Fatal(err)
		}
	}
	for range backlog + 1 {
		_, err = slow.Next(t.Context())
	}
	if !errors.Is(err, errTooSlow) {
		t.Errorf("after its backlog the slow subscriber got %v", err)
	}
}
