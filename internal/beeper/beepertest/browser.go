package beepertest

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strings"
)

// Browse does what a browser does with an approval URL: it loads the page, lets the user answer as
// Quirks.Approval says, and takes the answer to the redirect URI, twice, as the real page can.
func (s *Server) Browse(approvalURL string) error { return Browse(s.closing, approvalURL) }

// Browse is Server.Browse for a process that has only the URL, which must be on loopback.
func Browse(ctx context.Context, approvalURL string) error {
	page, err := url.Parse(approvalURL)
	if err != nil || !isLoopback(approvalURL) {
		return fmt.Errorf("%q is not a stand-in's approval URL", approvalURL)
	}
	if err := visit(ctx, http.MethodGet, approvalURL, nil, nil); err != nil {
		return err
	}
	asked := page.Query()
	var answer fields
	if err := visit(ctx, http.MethodPost, strings.TrimSuffix(approvalURL, "?"+page.RawQuery)+"/callback", encode(approvalRequest{
		ClientInfo: fields{"clientID": asked.Get("client_id")}, Scope: cmp.Or(asked.Get("scope"), scopeWrite),
		State: asked.Get("state"), CodeChallenge: asked.Get("code_challenge"), RedirectURI: asked.Get("redirect_uri"),
	}), &answer); err != nil {
		return err
	}
	result := url.Values{}
	for name, value := range answer {
		result.Set(name, value)
	}
	redirect := asked.Get("redirect_uri") + "?" + result.Encode()
	err = visit(ctx, http.MethodGet, redirect, nil, nil)
	_ = visit(ctx, http.MethodGet, redirect, nil, nil) // the client may have stopped listening
	return err
}

func visit(ctx context.Context, method, address string, body []byte, into *fields) error {
	request, err := http.NewRequestWithContext(ctx, method, address, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s answered %s", request.URL.Path, response.Status)
	}
	if into == nil {
		return nil
	}
	return json.NewDecoder(response.Body).Decode(into)
}
