package chat_test

import (
	"testing"

	"github.com/chatferry/chatferry/internal/chat"
)

func TestPhoneNumbersWorkAsPeopleTypeThem(t *testing.T) {
	for typed, want := range map[string]string{
		"+33 6 12 34 56 78":                  "+33612345678",
		"0033 (0)6.12.34.56.78":              "+33612345678",
		"\u202a+1 (415) 555\u20111234\u202c": "+14155551234",
		"06 12 34 56 78":                     "",
		"12345678":                           "",
		"+1 family":                          "",
	} {
		if got, ok := chat.PhoneNumber(typed); got != want || ok != (want != "") {
			t.Errorf("PhoneNumber(%q) = %q, %v; want %q", typed, got, ok, want)
		}
	}
}
