// Package qrpage shows the QR code that links WhatsApp on a web page, for terminals that cannot draw it.
package qrpage

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"encoding/base64"
	"fmt"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"rsc.io/qr"
)

// The page reloads itself, since the code changes every 20 seconds and it runs no script.
const (
	head = `<!doctype html><html lang="en"><meta charset="utf-8"><title>Link chatferry</title>` +
		`<body style="font: 18px system-ui; text-align: center; background: white; color: black">`
	codeBody = `<meta http-equiv="refresh" content="1"><h1>Link chatferry</h1>` +
		`<p>On your phone, open WhatsApp, then <b>Settings &gt; Linked devices &gt; Link a device</b>.</p>` +
		`<img alt="QR code" style="height: 65vh; image-rendering: pixelated" src="data:image/png;base64,%s">`
	doneBody = `<p>You can close this tab, and go back to the terminal.</p>`
)

// Page is served on loopback, under a path that cannot be guessed.
type Page struct {
	URL    string
	server *http.Server
	body   atomic.Pointer[string]
}

// Open serves a page that shows no code yet.
func Open(ctx context.Context) (*Page, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	address := listener.Addr().String() + "/" + rand.Text()
	p := &Page{URL: "http://" + address}
	p.Clear()
	p.server = &http.Server{ReadHeaderTimeout: 10 * time.Second, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if subtle.ConstantTimeCompare([]byte(r.Host+r.URL.Path), []byte(address)) != 1 {
			http.NotFound(w, r)
			return
		}
		w.Header().Set("Cache-Control", "no-store")
		w.Header().Set("Content-Security-Policy", "default-src 'none'; img-src data:; style-src 'unsafe-inline'; frame-ancestors 'none'")
		_, _ = fmt.Fprint(w, head, *p.body.Load())
	})}
	go func() { _ = p.server.Serve(listener) }() // until Close
	return p, nil
}

// Show replaces the code.
func (p *Page) Show(text string) error {
	code, err := qr.Encode(text, qr.L)
	if err == nil {
		p.body.Store(new(fmt.Sprintf(codeBody, base64.StdEncoding.EncodeToString(code.PNG()))))
	}
	return err
}

// Clear removes the code, and stops the page from reloading.
func (p *Page) Clear() { p.body.Store(new(doneBody)) }

// Close stops serving.
func (p *Page) Close() error { return p.server.Close() }
