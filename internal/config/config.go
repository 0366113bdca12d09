package config

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/tailscale/hujson"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/chatferry/chatferry/internal/chat"
	"github.com/chatferry/chatferry/internal/userpath"
)

// Config is the content of config.json. A rate or a job limit of zero is no limit.
type Config struct {
	Allowed          AllowList `json:"allowed"`
	Backend          string    `json:"backend"`
	SuppressWarnings bool      `json:"suppressWarnings"`
	// AllowedFolders is nil when unset. Its paths are absolute.
	AllowedFolders       []string `json:"allowedFolders"`
	Port                 int      `json:"port"`
	SendsPerMinute       int      `json:"sendsPerMinute"`
	PerChatSendGapMs     int      `json:"perChatSendGapMs"`
	DestructivePerMinute int      `json:"destructivePerMinute"`
	MaxJobFiles          int      `json:"maxJobFiles"`
	MaxJobRecipients     int      `json:"maxJobRecipients"`
	MaxWhatsAppJobSends  int      `json:"maxWhatsAppJobSends"`
}

// Defaults is the configuration when there is no file.
func Defaults() Config {
	return Config{
		Port:                 7778,
		SendsPerMinute:       20,
		PerChatSendGapMs:     1000,
		DestructivePerMinute: 30,
		MaxJobFiles:          2000,
		MaxJobRecipients:     20,
		MaxWhatsAppJobSends:  100,
	}
}

// AllowList is nil when the config has no list, which is not the same as an empty one.
type AllowList []Entry

// Everyone is the ID of the entry that gives the rights of unlisted chats.
const Everyone = "*"

// Entry gives the rights on one chat.
type Entry struct {
	ID   string `json:"id"`
	Name string `json:"name,omitempty"`
	// Backend limits the entry to one backend; when empty it counts for both.
	Backend   string `json:"backend,omitempty"`
	CanSend   bool   `json:"canSend"`
	CanRead   bool   `json:"canRead"`
	CanDelete bool   `json:"canDelete"`
	CanLeave  bool   `json:"canLeave"`
}

// UnmarshalJSON applies the default rights.
func (e *Entry) UnmarshalJSON(data []byte) error {
	type fields Entry
	if data[0] != '{' {
		return fmt.Errorf(`an entry in "allowed" is written like {"id": %s}`, data)
	}
	*e = Entry{CanSend: true, CanRead: true}
	if err := decodeStrictly(data, (*fields)(e)); err != nil {
		return err
	}
	if e.ID = strings.TrimSpace(e.ID); e.ID == "" {
		return errors.New(`an entry in "allowed" has no "id"`)
	}
	return CheckBackend(e.Backend)
}

// AppliesTo reports whether the entry counts on this backend.
func (e Entry) AppliesTo(backend string) bool { return e.Backend == "" || e.Backend == backend }

// CheckBackend accepts a backend's name, or none.
func CheckBackend(name string) error {
	if name != "" && name != chat.Beeper && name != chat.WhatsApp {
		return fmt.Errorf("unknown backend %q: use %s or %s", name, chat.Beeper, chat.WhatsApp)
	}
	return nil
}

func decodeStrictly[T any](data []byte, into *T) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	return decoder.Decode(into)
}

// parseTree reads JSON with comments, in the encodings that editors save.
func parseTree(data []byte) (hujson.Value, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return hujson.Value{}, err
	}
	if !bytes.HasSuffix(text, []byte("\n")) {
		text = append(text, '\n') // ends a final line comment
	}
	tree, err := hujson.Parse(text)
	if err == nil && tree.Value.Kind() != '{' {
		err = errors.New("it must hold one JSON object")
	}
	return tree, err
}

func decode(tree hujson.Value) (Config, error) {
	tree = tree.Clone()
	if err := refuseDoubtful(tree); err != nil {
		return Config{}, err
	}
	tree.Standardize()
	config := Defaults()
	if err := decodeStrictly(tree.Pack(), &config); err != nil {
		return Config{}, err
	}
	for i, folder := range config.AllowedFolders {
		expanded, err := userpath.Expand(folder)
		if err != nil {
			return Config{}, fmt.Errorf("allowedFolders: %w", err)
		}
		config.AllowedFolders[i] = expanded
	}
	return config, config.check()
}

// refuseDoubtful stops what decoding would let pass as more rights than were meant: a repeated key, and null.
func refuseDoubtful(tree hujson.Value) error {
	for value := range tree.All() {
		object, ok := value.Value.(*hujson.Object)
		if !ok {
			continue
		}
		seen := map[string]bool{}
		for _, member := range object.Members {
			key := member.Name.Value.(hujson.Literal).String()
			if seen[strings.ToLower(key)] {
				return fmt.Errorf("the key %q appears twice", key)
			}
			if member.Value.Value.Kind() == 'n' {
				return fmt.Errorf("the key %q is null; give it a value, or leave it out", key)
			}
			seen[strings.ToLower(key)] = true
		}
	}
	return nil
}

func (c Config) check() error {
	if c.Port < 1 || c.Port > 65535 {
		return fmt.Errorf("port %d is not between 1 and 65535", c.Port)
	}
	if min(c.SendsPerMinute, c.PerChatSendGapMs, c.DestructivePerMinute, c.MaxJobFiles, c.MaxJobRecipients, c.MaxWhatsAppJobSends) < 0 {
		return errors.New("a limit is negative; 0 turns a limit off")
	}
	return CheckBackend(c.Backend)
}
