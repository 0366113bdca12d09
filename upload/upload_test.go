package upload_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strings"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"github.com/chatferry/chatferry/upload"
)

const nowhere = "http://upload.invalid/"

func TestTheBodyIsAFormOfExactlyTheStatedLength(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		content, note := rapid.SliceOf(rapid.Byte()).Draw(r, "content"), rapid.String().Draw(r, "note")
		name := "a" + rapid.StringOf(rapid.RuneFrom([]rune(" \"'%;=é🎉\r\n"))).Draw(r, "name")
		var sent int64
		request, err := upload.NewRequest(t.Context(), nowhere, upload.Form{
			Fields: []upload.Field{{Name: "note", Value: note}}, FileName: name, MIME: "audio/ogg; codecs=opus",
			Content: iotest.DataErrReader(bytes.NewReader(content)), Size: int64(len(content)), Progress: func(n int64) { sent = n },
		})
		if err != nil {
			r.Fatal(err)
		}
		body, err := io.ReadAll(request.Body)
		if err != nil || int64(len(body)) != request.ContentLength || sent != int64(len(content)) || request.GetBody != nil {
			r.Fatalf("read %d bytes of a stated %d, with progress at %d: %v", len(body), request.ContentLength, sent, err)
		}
		request.Body = io.NopCloser(bytes.NewReader(body))
		file, header, err := request.FormFile("file")
		if err != nil {
			r.Fatal(err)
		}
		got, _ := io.ReadAll(file)
		wantName := strings.NewReplacer("\r", "%0D", "\n", "%0A").Replace(name)
		if !bytes.Equal(got, content) || header.Filename != wantName || request.FormValue("note") != note ||
			header.Header.Get("Content-Type") != "audio/ogg; codecs=opus" {
			r.Fatalf("the server sees %q, %v and %q", got, header.Header, request.FormValue("note"))
		}
	})
}

func TestABadFormIsRefusedBeforeItIsRead(t *testing.T) {
	if _, err := upload.NewRequest(t.Context(), nowhere, upload.Form{Size: 11, MaxBytes: 10}); !errors.Is(err, upload.ErrTooLarge) {
		t.Errorf("got %v", err)
	}
	if _, err := upload.NewRequest(t.Context(), nowhere, upload.Form{Size: 10, MaxBytes: 10}); err != nil {
		t.Errorf("a file at the limit gave %v", err)
	}
	for _, form := range []upload.Form{{Size: -1}, {MIME: "a/b\r\nX-Other: c"}} {
		if _, err := upload.NewRequest(t.Context(), nowhere, form); err == nil {
			t.Errorf("%+v was accepted", form)
		}
	}
}

func TestAFileThatChangesSizeNeverArrivesWhole(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if _, _, err := r.FormFile("file"); err == nil {
			t.Error("the server got a whole file")
		}
	}))
	defer server.Close()
	for _, content := range []string{"1234", "123456"} {
		request, err := upload.NewRequest(t.Context(), server.URL, upload.Form{FileName: "a", Size: 5, Content: iotest.OneByteReader(strings.NewReader(content))})
		if err != nil {
			t.Fatal(err)
		}
		if _, err := server.Client().Do(request); !errors.Is(err, upload.ErrSizeChanged) { //nolint:bodyclose // there is no response
			t.Errorf("%q gave %v", content, err)
		}
	}
}

// blank yields as much as is asked of it.
type blank struct{}

func (blank) Read(p []byte) (int, error) { return len(p), nil }

func TestMemoryDoesNotGrowWithTheFile(t *testing.T) {
	const size = 64 << 20
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { _, _ = io.Copy(io.Discard, r.Body) }))
	defer server.Close()
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	request, err := upload.NewRequest(t.Context(), server.URL, upload.Form{Size: size, Content: io.LimitReader(blank{}, size)})
	if err != nil {
		t.Fatal(err)
	}
	response, err := upload.Watchdog{Base: server.Client().Transport}.RoundTrip(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	if runtime.ReadMemStats(&after); after.TotalAlloc-before.TotalAlloc > size/16 {
		t.Errorf("%d bytes were allocated", after.TotalAlloc-before.TotalAlloc)
	}
}

// link plays a server that takes a set time over each byte, and over its answer.
type link struct {
	up, think, down time.Duration
	ctx             context.Context
}

func (l link) pause(length time.Duration) error {
	select {
	case <-time.After(length):
		return nil
	case <-l.ctx.Done():
		return context.Cause(l.ctx)
	}
}

func (l link) RoundTrip(request *http.Request) (*http.Response, error) {
	l.ctx = request.Context()
	for one := make([]byte, 1); ; {
		if _, err := request.Body.Read(one); err != nil {
			break
		}
		if err := l.pause(l.up); err != nil {
			return nil, err
		}
	}
	if err := l.pause(l.think); err != nil {
		return nil, err
	}
	return &http.Response{Body: io.NopCloser(io.LimitReader(l, 10))}, nil
}

func (l link) Read([]byte) (int, error) { return 1, l.pause(l.down) }

func TestOnlySilenceEndsATransfer(t *testing.T) {
	for name, c := range map[string]struct {
		link link
		want error
	}{
		"slow all the way":    {link{up: 59 * time.Second, think: 9 * time.Minute, down: 59 * time.Second}, nil},
		"stalled going up":    {link{up: 61 * time.Second}, upload.ErrStalled},
		"never answered":      {link{think: 11 * time.Minute}, upload.ErrStalled},
		"stalled coming down": {link{down: 61 * time.Second}, upload.ErrStalled},
	} {
		synctest.Test(t, func(t *testing.T) {
			request := httptest.NewRequestWithContext(t.Context(), http.MethodPost, nowhere, strings.NewReader("ten bytes."))
			response, err := upload.Watchdog{Base: c.link, Answer: 10 * time.Minute}.RoundTrip(request)
			if err == nil {
				defer response.Body.Close()
				<-time.After(time.Hour) // a caller that is slow to read is not a stall
				_, err = io.ReadAll(response.Body)
			}
			if !errors.Is(err, c.want) {
				t.Errorf("%s: got %v, want %v", name, err, c.want)
			}
		})
	}
}

func TestAServerThatStopsReadingIsAStall(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { <-t.Context().Done() }))
	t.Cleanup(server.Close)
	request, err := upload.NewRequest(t.Context(), server.URL, upload.Form{Size: 1 << 40, Content: blank{}})
	if err != nil {
		t.Fatal(err)
	}
	watchdog := upload.Watchdog{Base: server.Client().Transport, Silence: 20 * time.Millisecond, Answer: time.Hour}
	if _, err := watchdog.RoundTrip(request); !errors.Is(err, upload.ErrStalled) { //nolint:bodyclose // there is no response
		t.Errorf("got %v", err)
	}
}
