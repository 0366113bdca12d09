package beepertest

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
)

var protocolVersions = []string{"2025-06-18", "2025-03-26", "2024-11-05", "2024-10-07"}

type rpcRequest struct {
	ID     json.RawMessage `json:"id"`
	Method string          `json:"method"`
	Params struct {
		ProtocolVersion string          `json:"protocolVersion"`
		Name            string          `json:"name"`
		Arguments       json.RawMessage `json:"arguments"`
	} `json:"params"`
}

type rpcResponse struct {
	Version string          `json:"jsonrpc"`
	ID      json.RawMessage `json:"id"`
	Result  any             `json:"result,omitempty"`
	Error   *rpcError       `json:"error,omitempty"`
}

type rpcError struct {
	Code    int    `json:"code"`
	Message string `json:"message"`
}

// mcp is stateless, and answers in server-sent events even with one result.
func (s *Server) mcp(w http.ResponseWriter, r *http.Request) {
	var request rpcRequest
	if status := s.screen(r, &request); status != http.StatusOK {
		if status == http.StatusUnauthorized {
			w.Header().Set("WWW-Authenticate", `Bearer resource_metadata="`+s.URL+`/.well-known/oauth-protected-resource/v0/mcp"`)
		}
		reply{status, rpcResponse{Version: "2.0", Error: &rpcError{-32000, http.StatusText(status)}}}.write(w)
		return
	}
	if request.ID == nil {
		w.WriteHeader(http.StatusAccepted)
		return
	}
	response := rpcResponse{Version: "2.0", ID: request.ID}
	response.Result, response.Error = s.dispatch(r, request)
	w.Header().Set("Content-Type", "text/event-stream")
	_, _ = fmt.Fprintf(w, "event: message\ndata: %s\n\n", encode(response))
}

// screen decodes an acceptable request, and gives the status that any other deserves.
func (s *Server) screen(r *http.Request, request *rpcRequest) int {
	accept, version := strings.Join(r.Header.Values("Accept"), ","), r.Header.Get("MCP-Protocol-Version")
	switch {
	case s.scopeOf(r) == "":
		return http.StatusUnauthorized
	case r.Method != http.MethodPost:
		return http.StatusMethodNotAllowed
	case !strings.Contains(accept, "application/json") || !strings.Contains(accept, "text/event-stream"):
		return http.StatusNotAcceptable
	case !strings.HasPrefix(r.Header.Get("Content-Type"), "application/json"):
		return http.StatusUnsupportedMediaType
	case json.NewDecoder(r.Body).Decode(request) != nil,
		request.Method != "initialize" && version != "" && !slices.Contains(protocolVersions, version):
		return http.StatusBadRequest
	}
	return http.StatusOK
}

func (s *Server) dispatch(r *http.Request, request rpcRequest) (any, *rpcError) {
	switch request.Method {
	case "initialize":
		version := protocolVersions[max(0, slices.Index(protocolVersions, request.Params.ProtocolVersion))]
		return struct {
			Version      string            `json:"protocolVersion"`
			Capabilities map[string]fields `json:"capabilities"`
			ServerInfo   fields            `json:"serverInfo"`
		}{version, map[string]fields{"tools": {}, "logging": {}}, fields{"name": "beeper_desktop_api_api", "version": "4.2.2"}}, nil
	case "ping", "logging/setLevel":
		return struct{}{}, nil
	case "tools/list":
		return map[string][]toolView{"tools": toolViews()}, nil
	case "tools/call":
		text, err := s.callTool(r, request.Params.Name, request.Params.Arguments)
		if err != nil {
			return nil, &rpcError{-32603, err.Error()}
		}
		return map[string][]fields{"content": {{"type": "text", "text": text}}}, nil
	}
	return nil, &rpcError{-32601, "Method not found"}
}
