package beepertest

import (
	"net/http"
	"runtime"
	"slices"
	"strings"
)

// Route names an operation of the API, for counting requests and aiming faults.
type Route string

// The routes that tests are likely to name. Any other is named by its method and path.
const (
	RouteInfo          Route = "GET /v1/info"
	RouteAccounts      Route = "GET /v1/accounts"
	RouteContacts      Route = "GET /v1/accounts/{account}/contacts"
	RouteChats         Route = "GET /v1/chats"
	RouteSearchChats   Route = "GET /v1/chats/search"
	RouteChat          Route = "GET /v1/chats/{chat}"
	RouteStartChat     Route = "POST /v1/chats/start"
	RouteUpdateChat    Route = "PATCH /v1/chats/{chat}"
	RouteMarkRead      Route = "POST /v1/chats/{chat}/read"
	RouteArchive       Route = "POST /v1/chats/{chat}/archive"
	RouteLeave         Route = "POST /_matrix/client/v3/rooms/{chat}/leave"
	RouteMessages      Route = "GET /v1/chats/{chat}/messages"
	RouteMessage       Route = "GET /v1/chats/{chat}/messages/{message}"
	RouteSend          Route = "POST /v1/chats/{chat}/messages"
	RouteDelete        Route = "DELETE /v1/chats/{chat}/messages/{message}"
	RouteSearch        Route = "GET /v1/messages/search"
	RouteUpload        Route = "POST /v1/assets/upload"
	RouteServe         Route = "GET /v1/assets/serve"
	RouteEvents        Route = "GET /v1/ws"
	RouteMCP           Route = "/v0/mcp"
	RouteRegister      Route = "POST /oauth/register"
	RouteAuthorize     Route = "GET /oauth/authorize"
	RouteExchangeToken Route = "POST /oauth/token"
	RouteRevoke        Route = "POST /oauth/revoke"
)

func (s *Server) routes() map[Route]http.HandlerFunc {
	open := s.answering
	read := func(handle handler) http.HandlerFunc { return s.requiring(scopeRead, s.answering(handle)) }
	write := func(handle handler) http.HandlerFunc { return s.requiring(scopeWrite, s.answering(handle)) }
	return map[Route]http.HandlerFunc{
		RouteInfo:        open(s.info),
		RouteAccounts:    read(s.listAccounts),
		RouteContacts:    read(s.searchContacts),
		RouteChats:       read(s.listChats),
		RouteSearchChats: read(s.searchChats),
		RouteChat:        read(s.getChat),
		RouteStartChat:   s.recent(write(s.startChat)),
		RouteUpdateChat:  s.recent(write(s.updateChat)),
		RouteMarkRead:    s.recent(write(s.markRead)),
		RouteArchive:     write(s.archive),
		RouteLeave:       write(s.leave),
		RouteMessages:    read(s.listMessages),
		RouteMessage:     s.recent(read(s.getMessage)),
		RouteSend:        write(s.send),
		RouteDelete:      s.recent(write(s.deleteMessage)),
		RouteSearch:      read(s.searchMessages),
		RouteUpload:      s.requiring(scopeWrite, s.upload),
		RouteServe:       s.requiring(scopeRead, s.serve),
		RouteEvents:      s.events,
		RouteMCP:         s.mcp,

		"PUT /v1/chats/{chat}/messages/{message}": write(s.editMessage),
		"POST /v1/chats/{chat}/reminders":         write(s.remind),
		"DELETE /v1/chats/{chat}/reminders":       write(s.remind),
		"POST /v1/assets/download":                read(s.download),

		"GET /.well-known/oauth-authorization-server": open(s.oauthMetadata),
		RouteRegister:                    open(s.register),
		RouteAuthorize:                   open(s.authorizePage),
		"POST /oauth/authorize/callback": open(s.decide),
		RouteExchangeToken:               open(s.exchange),
		"POST /oauth/introspect":         open(s.introspect),
		RouteRevoke:                      open(s.revoke),
	}
}

func (s *Server) handler() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("/", noRoute)
	for route, truth := range s.routes() {
		mux.HandleFunc(string(route), func(w http.ResponseWriter, r *http.Request) {
			if fault := s.arrive(route); fault != nil {
				fault.apply(w, r, truth)
				return
			}
			truth(w, r)
		})
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.locked(func() {
			if s.closing.Err() != nil {
				panic(http.ErrAbortHandler)
			}
			s.running.Add(1)
			w.Header().Set("X-Beeper-Desktop-Version", s.version())
		})
		defer s.running.Done()
		mux.ServeHTTP(w, r)
	})
}

func (s *Server) version() string {
	if s.quirks.Old {
		return "4.2.557"
	}
	return "4.3.308"
}

// noRoute answers a path outside Beeper's own with an empty 200.
func noRoute(w http.ResponseWriter, r *http.Request) {
	top, _, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/")
	if top == "" {
		http.Redirect(w, r, "/v1/info", http.StatusFound)
	} else if slices.Contains([]string{"v1", "v0", "oauth", ".well-known", "register", "_matrix", "focus", "deeplink"}, top) {
		refusal(http.StatusNotFound, "not_found", "Not found").write(w)
	}
}

// recent hides a route from an old version.
func (s *Server) recent(next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if s.currentQuirks().Old {
			noRoute(w, r)
			return
		}
		next(w, r)
	}
}

func (s *Server) requiring(scope string, next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		switch granted := s.scopeOf(r); {
		case granted == "":
			refusal(http.StatusUnauthorized, "unauthorized", "Invalid token").write(w)
		case !strings.Contains(granted, scope):
			refusal(http.StatusForbidden, "forbidden", "Insufficient scope").write(w)
		default:
			next(w, r)
		}
	}
}

func (s *Server) info(*call) reply {
	type named struct {
		Name    string `json:"name"`
		Version string `json:"version"`
	}
	return ok(struct {
		App       named  `json:"app"`
		Platform  fields `json:"platform"`
		Server    fields `json:"server"`
		Endpoints fields `json:"endpoints"`
	}{
		named{"Beeper", s.version()},
		fields{"os": runtime.GOOS, "arch": runtime.GOARCH},
		fields{"status": "running", "base_url": s.URL},
		fields{"spec": s.URL + "/v1/spec", "mcp": s.URL + "/v0/mcp", "ws_events": s.URL + "/v1/ws"},
	})
}
