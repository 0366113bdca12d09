package auth

import (
	"testing"

	"golang.org/x/net/http/httpguts"
)

func FuzzASavedTokenIsRefusedOrFitsAHeader(f *testing.F) {
	for _, seed := range []string{"bdapi_x", `"Bearer x"`, `{"access_token":"x","issuer":"http://a"}`, `{"access_token":"a\nb"}`, "{", ""} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		saved, err := parseCredential(text, "the file")
		if (err == nil) != (saved.Token != "") || !httpguts.ValidHeaderFieldValue(saved.Token) {
			t.Errorf("%q gave %+v and %v", text, saved, err)
		}
	})
}
