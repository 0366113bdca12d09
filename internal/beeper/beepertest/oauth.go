package beepertest

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"
)

type oauthState struct {
	// clients holds each client's redirect URIs.
	clients map[string][]string
	codes   map[string]grant
	tokens  map[string]*token
	asked   []string
}

type grant struct {
	clientID, challenge, scope string
	expires                    time.Time
}

// ScopesAsked lists the scope of each sign-in that the user was asked to approve.
func (s *Server) ScopesAsked() (scopes []string) {
	s.locked(func() { scopes = slices.Clone(s.oauth.asked) })
	return scopes
}

func oauthRefusal(code string) reply {
	return reply{http.StatusBadRequest, fields{"error": code, "error_description": strings.ReplaceAll(code, "_", " ")}}
}

func (s *Server) oauthMetadata(*call) reply {
	return ok(fields{
		"issuer": s.URL, "authorization_endpoint": s.URL + "/oauth/authorize", "token_endpoint": s.URL + "/oauth/token",
		"registration_endpoint": s.URL + "/oauth/register", "revocation_endpoint": s.URL + "/oauth/revoke",
	})
}

func isLoopback(address string) bool {
	parsed, err := url.Parse(address)
	return err == nil && net.ParseIP(parsed.Hostname()).IsLoopback()
}

func (s *Server) register(c *call) reply {
	var request struct {
		Name      string   `json:"client_name"`
		Redirects []string `json:"redirect_uris"`
	}
	c.decode(&request)
	if request.Name == "" || len(request.Redirects) == 0 || slices.ContainsFunc(request.Redirects, func(u string) bool { return !isLoopback(u) }) {
		return oauthRefusal("invalid_client_metadata")
	}
	id := "client_" + rand.Text()
	s.oauth.clients[id] = request.Redirects
	return reply{http.StatusCreated, fields{"client_id": id, "client_name": request.Name, "token_endpoint_auth_method": "none"}}
}

// authorizePage does not redirect: in Beeper, a script on the page does the rest. See Server.Browse.
func (s *Server) authorizePage(c *call) reply {
	if !slices.Contains(s.oauth.clients[c.query.Get("client_id")], c.query.Get("redirect_uri")) ||
		c.query.Get("response_type") != "code" || c.query.Get("code_challenge") == "" ||
		cmp.Or(c.query.Get("code_challenge_method"), "S256") != "S256" {
		return reply{http.StatusBadRequest, webPage("<!doctype html><p>Invalid authorization request.")}
	}
	return ok(webPage("<!doctype html><p>Approve this request in Beeper."))
}

type approvalRequest struct {
	ClientInfo    fields `json:"clientInfo"`
	Scope         string `json:"scope"`
	State         string `json:"state"`
	CodeChallenge string `json:"codeChallenge"`
	RedirectURI   string `json:"redirectUri"`
}

// decide plays the user, who answers as Quirks.Approval says.
func (s *Server) decide(c *call) reply {
	var request approvalRequest
	c.decode(&request)
	clientID := request.ClientInfo["clientID"]
	if !slices.Contains(s.oauth.clients[clientID], request.RedirectURI) {
		return oauthRefusal("invalid_request")
	}
	s.oauth.asked = append(s.oauth.asked, request.Scope)
	scope := scopeRead
	switch approval := s.quirks.Approval; {
	case approval == Refuse:
		return ok(fields{"error": "access_denied", "state": request.State})
	case approval == Ignore:
		return ok(fields{"error": "server_error", "state": request.State})
	case approval == ApproveWrite, approval == Approve && strings.Contains(request.Scope, "write"):
		scope = scopeWrite
	}
	code := rand.Text()
	s.oauth.codes[code] = grant{clientID, request.CodeChallenge, scope, s.now().Add(5 * time.Minute)}
	return ok(fields{"code": code, "state": request.State})
}

func (s *Server) exchange(c *call) reply {
	form := c.form()
	if form.Get("grant_type") != "authorization_code" {
		return oauthRefusal("unsupported_grant_type")
	}
	granted, known := s.oauth.codes[form.Get("code")]
	delete(s.oauth.codes, form.Get("code"))
	proof := sha256.Sum256([]byte(form.Get("code_verifier")))
	if !known || s.now().After(granted.expires) || form.Get("client_id") != granted.clientID ||
		base64.RawURLEncoding.EncodeToString(proof[:]) != granted.challenge {
		return oauthRefusal("invalid_grant")
	}
	lifetime := max(0, cmp.Or(s.quirks.TokenLifetime, 30*24*time.Hour))
	return ok(struct {
		AccessToken string `json:"access_token"`
		TokenType   string `json:"token_type"`
		Scope       string `json:"scope"`
		ExpiresIn   int    `json:"expires_in,omitempty"`
	}{s.issue(granted.scope, lifetime), "Bearer", granted.scope, int(lifetime.Seconds())})
}
