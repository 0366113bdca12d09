package beepertest

import (
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
)

// handler answers a request while the server is locked.
type handler func(*call) reply

// call is a request with its body read. Its checks note their complaints, for invalid to report.
type call struct {
	*http.Request
	query  url.Values
	body   []byte
	issues []fields
}

// fields is a JSON object of strings.
type fields map[string]string

type reply struct {
	status int
	// body is sent as JSON, unless it is nil or a webPage.
	body any
}

type webPage string

var noContent = reply{status: http.StatusNoContent}

func ok(body any) reply { return reply{http.StatusOK, body} }

func refusal(status int, code, message string) reply {
	return reply{status, fields{"code": code, "message": message}}
}

func notFound(what string) reply { return refusal(http.StatusNotFound, "NOT_FOUND", what+" not found") }

func (r reply) write(w http.ResponseWriter) {
	var body []byte
	switch content := r.body.(type) {
	case nil:
	case webPage:
		w.Header().Set("Content-Type", "text/html")
		body = []byte(content)
	default:
		w.Header().Set("Content-Type", "application/json")
		body = encode(content)
	}
	w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	w.WriteHeader(r.status)
	_, _ = w.Write(body)
}

func encode(value any) []byte {
	encoded, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return encoded
}

func (s *Server) answering(handle handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, 10<<20))
		answer := refusal(http.StatusRequestEntityTooLarge, "UNKNOWN_ERROR", "request entity too large")
		if err == nil {
			s.locked(func() { answer = handle(&call{Request: r, query: r.URL.Query(), body: body}) })
		}
		answer.write(w)
	}
}

func (c *call) require(holds bool, complaint string) {
	if !holds {
		c.issues = append(c.issues, fields{"code": "invalid_value", "message": complaint})
	}
}

func (c *call) invalid() (reply, bool) {
	return reply{http.StatusBadRequest, struct {
		Code    string              `json:"code"`
		Message string              `json:"message"`
		Details map[string][]fields `json:"details"`
	}{"VALIDATION_ERROR", "Invalid input", map[string][]fields{"issues": c.issues}}}, len(c.issues) > 0
}

func (c *call) decode(into any) {
	isJSON := strings.HasPrefix(c.Header.Get("Content-Type"), "application/json")
	c.require(isJSON && json.Unmarshal(c.body, into) == nil, "expected a JSON object of the documented shape")
}

func (c *call) form() url.Values {
	values, _ := url.ParseQuery(string(c.body))
	return values
}

// choice returns a query parameter that must be one of allowed. The first is the default.
func (c *call) choice(name string, allowed ...string) string {
	if !c.query.Has(name) {
		return allowed[0]
	}
	c.require(slices.Contains(allowed, c.query.Get(name)), name+" must be one of "+strings.Join(allowed, ", "))
	return c.query.Get(name)
}

func (c *call) flag(name string, usual bool) bool {
	return c.choice(name, strconv.FormatBool(usual), strconv.FormatBool(!usual)) == "true"
}

func (c *call) number(name string, usual, least, most int) int {
	if !c.query.Has(name) {
		return usual
	}
	value, err := strconv.Atoi(c.query.Get(name))
	c.require(err == nil && value >= least && value <= most, name+" is out of range")
	return value
}

// moment is zero when the parameter is absent.
func (c *call) moment(name string) time.Time {
	value, err := time.Parse(time.RFC3339, c.query.Get(name))
	c.require(err == nil || !c.query.Has(name), name+" must be an ISO 8601 time")
	return value
}

// utcMoment is a moment that may not have an offset.
func (c *call) utcMoment(name string) time.Time {
	c.require(!c.query.Has(name) || strings.HasSuffix(c.query.Get(name), "Z"), name+" must end in Z")
	return c.moment(name)
}

// admits reports whether a repeated parameter is absent or lists value. Commas do not separate.
func (c *call) admits(name, value string) bool {
	return !c.query.Has(name) || slices.Contains(c.query[name], value)
}

// inChat finishes a call's checks in Beeper's order: the schema, then the chat.
func (s *Server) inChat(c *call, handle func(*chatState) reply) reply {
	if refused, bad := c.invalid(); bad {
		return refused
	}
	chat := s.chatsByID[c.PathValue("chat")]
	if chat == nil {
		return notFound("Chat")
	}
	return handle(chat)
}

func iso(moment time.Time) string {
	if moment.IsZero() {
		return ""
	}
	return moment.UTC().Format("2006-01-02T15:04:05.000Z")
}
