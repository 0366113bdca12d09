package auth

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"golang.org/x/oauth2"

	"github.com/chatferry/chatferry/internal/beeper"
	"github.com/chatferry/chatferry/internal/chat"
	"github.com/chatferry/chatferry/internal/plain"
)

// approvalLifetime leaves time to open the page, and then the two minutes that Beeper waits.
const approvalLifetime = 5 * time.Minute

// authorize runs the authorization-code flow with PKCE. Every endpoint is built from the configured
// address, never discovered, so that no answer can steer a token elsewhere.
func (s *Session) authorize(ctx context.Context, readOnly bool, ask func(string)) (credential, error) {
	if _, err := beeper.Version(ctx, s.base); err != nil {
		return credential{}, err
	}
	state, verifier := rand.Text(), oauth2.GenerateVerifier()
	callback, err := listenForCallback(ctx, s.base, state)
	if err != nil {
		return credential{}, err
	}
	defer callback.close()
	config := oauth2.Config{
		Endpoint:    oauth2.Endpoint{AuthURL: s.base + "/oauth/authorize", TokenURL: s.base + "/oauth/token", AuthStyle: oauth2.AuthStyleInParams},
		RedirectURL: callback.url,
		Scopes:      []string{"read", "write"},
	}
	if readOnly {
		config.Scopes = []string{"read"}
	}
	scope := strings.Join(config.Scopes, " ")
	if config.ClientID, err = s.register(ctx, callback.url, scope); err != nil {
		return credential{}, err
	}
	ask(config.AuthCodeURL(state, oauth2.S256ChallengeOption(verifier)))
	code, err := callback.wait(ctx, approvalLifetime)
	if err != nil {
		return credential{}, err
	}
	token, err := config.Exchange(context.WithValue(ctx, oauth2.HTTPClient, s.http), code, oauth2.VerifierOption(verifier))
	if err != nil {
		return credential{}, exchangeError(err)
	}
	grantedScope, _ := token.Extra("scope").(string)
	granted := credential{Token: token.AccessToken, Issuer: s.base, Scope: cmp.Or(grantedScope, scope), AskedReadOnly: readOnly}
	if !token.Expiry.IsZero() {
		granted.Expires = s.options.Now().Add(time.Until(token.Expiry)).Round(time.Second)
	}
	return granted, nil
}

// exchangeError leaves out the answer's body, which could hold a token.
func exchangeError(err error) error {
	if coded, ok := errors.AsType[*chat.Error](err); ok {
		return coded
	}
	reason := "its answer made no sense"
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		reason = plain.Line(cmp.Or(refusal.ErrorCode, refusal.Response.Status), 60)
	}
	return chat.Errorf(chat.AuthRequired, "Beeper gave no token for the approval (%s); run `chatferry login` again", reason)
}

func (s *Session) register(ctx context.Context, redirectURL, scope string) (string, error) {
	request, err := json.Marshal(struct {
		Name       string   `json:"client_name"`
		Redirects  []string `json:"redirect_uris"`
		Scope      string   `json:"scope"`
		AuthMethod string   `json:"token_endpoint_auth_method"`
	}{"chatferry", []string{redirectURL}, scope, "none"})
	if err != nil {
		return "", err
	}
	var registered struct {
		ClientID string `json:"client_id"`
	}
	if err := s.post(ctx, "/oauth/register", "application/json", string(request), &registered); err != nil {
		return "", err
	}
	if registered.ClientID == "" {
		return "", chat.Errorf(chat.Unavailable, "Beeper did not register chatferry; restart Beeper, then try again")
	}
	return registered.ClientID, nil
}

type tokenFacts struct {
	Active  bool    `json:"active"`
	Scope   string  `json:"scope"`
	Expires float64 `json:"exp"`
}

func (s *Session) introspect(ctx context.Context, token string) (tokenFacts, error) {
	var facts tokenFacts
	err := s.postToken(ctx, "/oauth/introspect", token, &facts)
	return facts, err
}

func (s *Session) revoke(ctx context.Context, token string) error {
	return s.postToken(ctx, "/oauth/revoke", token, nil)
}

func (s *Session) postToken(ctx context.Context, path, token string, into any) error {
	return s.post(ctx, path, "application/x-www-form-urlencoded", url.Values{"token": {token}}.Encode(), into)
}

func (s *Session) post(ctx context.Context, path, contentType, body string, into any) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, s.base+path, strings.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", contentType)
	response, err := s.http.Do(request)
	if err != nil {
		return chat.Errorf(chat.Unavailable, "%w", errors.Unwrap(err))
	}
	defer response.Body.Close()
	if response.StatusCode/100 != 2 || into != nil && json.NewDecoder(io.LimitReader(response.Body, 1<<20)).Decode(into) != nil {
		return chat.Errorf(chat.Unavailable, "Beeper gave no usable answer at %s (status %d); restart Beeper, then try again", path, response.StatusCode)
	}
	return nil
}
