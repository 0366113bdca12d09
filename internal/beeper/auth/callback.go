package auth

import (
	"context"
	"crypto/subtle"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"sync"
	"time"

	"github.com/chatferry/chatferry/internal/chat"
)

// callback is the loopback listener to which the browser brings the user's answer.
type callback struct {
	url     string
	server  *http.Server
	answers chan url.Values
	serving sync.WaitGroup
}

func listenForCallback(ctx context.Context, beeperURL, state string) (*callback, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return nil, fmt.Errorf("no local port is free for the sign-in: %w", err)
	}
	c := &callback{url: "http://" + listener.Addr().String() + "/callback", answers: make(chan url.Values, 1)}
	routes := http.NewServeMux()
	routes.HandleFunc("GET /callback", func(w http.ResponseWriter, r *http.Request) {
		answer := r.URL.Query()
		if subtle.ConstantTimeCompare([]byte(answer.Get("state")), []byte(state)) != 1 {
			http.Error(w, "This answer belongs to another sign-in.", http.StatusBadRequest)
			return
		}
		// Beeper's page calls in the background, and if it may not, navigates here after we have gone.
		w.Header().Set("Access-Control-Allow-Origin", beeperURL)
		w.Header().Set("Content-Type", "text/plain; charset=utf-8")
		_, _ = io.WriteString(w, "chatferry has your answer. You can close this tab.\n")
		select {
		case c.answers <- answer:
		default: // the page can call twice
		}
	})
	c.server = &http.Server{Handler: routes, ReadHeaderTimeout: 10 * time.Second}
	c.serving.Go(func() { _ = c.server.Serve(listener) })
	return c, nil
}

// wait returns the authorization code.
func (c *callback) wait(ctx context.Context, limit time.Duration) (string, error) {
	var answer url.Values
	select {
	case answer = <-c.answers:
	case <-time.After(limit):
	case <-ctx.Done():
		return "", chat.Errorf(chat.AuthRequired, "the sign-in was stopped before it was approved: %w", ctx.Err())
	}
	switch {
	case answer.Get("error") == "access_denied":
		return "", chat.Errorf(chat.AuthRequired, "the sign-in was refused in Beeper; run `chatferry login` to ask again")
	case answer.Get("code") == "":
		return "", chat.Errorf(chat.AuthRequired, "the sign-in was not approved in time; run `chatferry login`, and answer the request in Beeper")
	}
	return answer.Get("code"), nil
}

// close lets the browser's page finish, but does not wait for the spare connections that browsers open.
func (c *callback) close() {
	ctx, cancel := context.WithTimeout(context.Background(), 250*time.Millisecond)
	defer cancel()
	_ = c.server.Shutdown(ctx)
	_ = c.server.Close()
	c.serving.Wait()
}
