package beepertest

import (
	"crypto/rand"
	"net/http"
	"strings"
	"time"
)

const (
	scopeRead  = "read"
	scopeWrite = "read write"
)

type token struct {
	scope string
	// expires is zero for a token that never does.
	expires time.Time
}

func (s *Server) issue(scope string, lifetime time.Duration) string {
	issued := &token{scope: scope}
	if lifetime > 0 {
		issued.expires = s.now().Add(lifetime)
	}
	secret := "bdapi_" + rand.Text()
	s.oauth.tokens[secret] = issued
	return secret
}

// live returns nil for a token that is unknown, revoked or expired.
func (s *Server) live(secret string) *token {
	found := s.oauth.tokens[secret]
	if found == nil || !found.expires.IsZero() && !s.now().Before(found.expires) {
		return nil
	}
	return found
}

// ScopeOf returns "read" or "read write" for a token that works, and otherwise nothing.
func (s *Server) ScopeOf(secret string) (scope string) {
	s.locked(func() {
		if found := s.live(secret); found != nil {
			scope = found.scope
		}
	})
	return scope
}

func (s *Server) scopeOf(r *http.Request) string {
	secret, isBearer := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer ")
	if !isBearer {
		return ""
	}
	return s.ScopeOf(secret)
}

// Revoke ends a token, as the user can in Beeper's settings, and closes its sockets with 1008.
func (s *Server) Revoke(secret string) { s.locked(func() { s.forget(secret) }) }

func (s *Server) forget(secret string) {
	delete(s.oauth.tokens, secret)
	for client := range s.sockets {
		if client.request.Header.Get("Authorization") == "Bearer "+secret {
			client.expelled = true
			client.push(nil)
		}
	}
}

func (s *Server) revoke(c *call) reply {
	s.forget(c.form().Get("token"))
	return ok(nil)
}

func (s *Server) introspect(c *call) reply {
	var view struct {
		Active  bool   `json:"active"`
		Scope   string `json:"scope,omitempty"`
		Expires int64  `json:"exp,omitempty"`
	}
	if found := s.live(c.form().Get("token")); found != nil {
		view.Active, view.Scope, view.Expires = true, found.scope, max(0, found.expires.Unix())
	}
	return ok(view)
}
