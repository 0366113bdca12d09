package qrpage_test

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/chatferry/chatferry/internal/daemon/qrpage"
)

func TestTheCodeShowsOnlyAtItsOwnAddress(t *testing.T) {
	page, err := qrpage.Open(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	defer page.Close()
	shows := func(url, host string) bool {
		request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, url, nil)
		request.Host = host
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		defer response.Body.Close()
		body, _ := io.ReadAll(response.Body)
		return strings.Contains(string(body), "data:image/png")
	}
	if err := page.Show("a code"); err != nil || !shows(page.URL, "") {
		t.Errorf("the page shows no code: %v", err)
	}
	if shows(page.URL[:len(page.URL)-1], "") || shows(page.URL, "evil.example") {
		t.Error("another address shows the code")
	}
	if page.Clear(); shows(page.URL, "") {
		t.Error("the code is still shown")
	}
}
