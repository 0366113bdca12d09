package beepertest

import (
	"bytes"
	"cmp"
	"io"
	"net/http"
	"net/http/httptest"
	"time"
)

// Fault makes requests go wrong. With only Route set, the next one gets a 500.
type Fault struct {
	// Route selects the requests. Empty selects all.
	Route Route
	// Skip lets this many through first.
	Skip int
	// Every strikes each Nth request for ever. When it is zero, the next Times are struck, at least one.
	Every, Times int
	// AfterEffect carries the request out first, as when a send is stored and its answer lost.
	AfterEffect bool

	// Status answers with an error that holds Code and Message, or with Body where that is set.
	Status        int
	Code, Message string
	// Body is a raw answer, with status 200 unless Status is set.
	Body string
	// Cut closes the connection without an answer.
	Cut bool
	// CutBody sends the true answer's headers and half its body, then closes the connection.
	CutBody bool
	// Hang says nothing until the client gives up. With CutBody, it hangs after the half.
	Hang bool
	// Delay and Hold postpone the request, for a time or until the channel is closed.
	// With nothing else set, the true answer follows.
	Delay time.Duration
	Hold  <-chan struct{}

	seen int
}

// Inject adds a fault. Where several strike one request, the first added wins.
func (s *Server) Inject(fault Fault) { s.locked(func() { s.faults = append(s.faults, &fault) }) }

// ClearFaults removes every fault.
func (s *Server) ClearFaults() { s.locked(func() { s.faults = nil }) }

// Requests counts the requests that reached these routes, or any route when none is named.
func (s *Server) Requests(routes ...Route) (count int) {
	if len(routes) == 0 {
		routes = []Route{""}
	}
	s.locked(func() {
		for _, route := range routes {
			count += s.requests[route]
		}
	})
	return count
}

// arrive counts a request, and returns the fault that strikes it, if any.
func (s *Server) arrive(route Route) (striking *Fault) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.requests[""]++
	s.requests[route]++
	for _, fault := range s.faults {
		if (fault.Route == "" || fault.Route == route) && fault.strikes() && striking == nil {
			striking = fault
		}
	}
	return striking
}

func (f *Fault) strikes() bool {
	f.seen++
	nth := f.seen - f.Skip
	if f.Every > 0 {
		return nth > 0 && nth%f.Every == 0
	}
	return nth > 0 && nth <= max(f.Times, 1)
}

func (f *Fault) apply(w http.ResponseWriter, r *http.Request, truth http.HandlerFunc) {
	postpones := f.Delay > 0 || f.Hold != nil
	if postpones {
		f.postpone(r)
	}
	if postpones && f.Status == 0 && f.Body == "" && !f.Cut && !f.CutBody && !f.Hang {
		truth(w, r)
		return
	}
	recorded := httptest.NewRecorder()
	if f.AfterEffect || f.CutBody {
		truth(recorded, r)
	}
	_, _ = io.Copy(io.Discard, r.Body)
	if f.CutBody {
		w.Header()["Content-Length"] = recorded.Header()["Content-Length"]
		w.WriteHeader(recorded.Code)
		_, _ = w.Write(recorded.Body.Next(recorded.Body.Len() / 2))
		_ = http.NewResponseController(w).Flush()
	}
	if f.Hang {
		<-r.Context().Done()
	}
	switch {
	case f.Cut || f.CutBody || f.Hang:
		panic(http.ErrAbortHandler)
	case f.Body != "":
		w.WriteHeader(cmp.Or(f.Status, http.StatusOK))
		_, _ = io.WriteString(w, f.Body)
	default:
		refusal(cmp.Or(f.Status, http.StatusInternalServerError), cmp.Or(f.Code, "TOOL_EXECUTION_ERROR"),
			cmp.Or(f.Message, "Failed to execute tool")).write(w)
	}
}

func (f *Fault) postpone(r *http.Request) {
	// net/http notices a client that has left only once the body is read. Uploads are too big to keep.
	if r.Pattern != string(RouteUpload) {
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(body))
	}
	var elapsed <-chan time.Time
	if f.Delay > 0 {
		elapsed = time.After(f.Delay)
	}
	select {
	case <-elapsed:
	case <-f.Hold:
	case <-r.Context().Done():
		panic(http.ErrAbortHandler)
	}
}
