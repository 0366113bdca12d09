package beepertest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
)

// tool is one of Beeper's own MCP tools. Like the real ones, it is a thin face on a REST route.
type tool struct {
	name string
	// parameters are written name:type, where the type defaults to string and "*" marks a required one.
	parameters string
	readOnly   bool
	// route is empty for a tool that does nothing here.
	route Route
}

var tools = []tool{
	{"focus_app", "chatID messageID draftText draftAttachmentPath", false, ""},
	{"search", "*query", true, RouteSearch},
	{"get_accounts", "", true, RouteAccounts},
	{"get_chat", "*chatID maxParticipantCount:integer", true, RouteChat},
	{"archive_chat", "*chatID archived:boolean", false, RouteArchive},
	{"search_chats", "query scope type inbox unreadOnly:boolean includeMuted:boolean lastActivityAfter lastActivityBefore " +
		"accountIDs:array limit:integer cursor direction", true, RouteSearchChats},
	{"set_chat_reminder", "*chatID *reminder:object", false, "POST /v1/chats/{chat}/reminders"},
	{"clear_chat_reminder", "*chatID", false, "DELETE /v1/chats/{chat}/reminders"},
	{"list_messages", "*chatID cursor direction", true, RouteMessages},
	{"search_messages", "query chatIDs:array accountIDs:array chatType sender mediaTypes:array dateAfter dateBefore " +
		"includeMuted:boolean excludeLowPriority:boolean limit:integer cursor direction", true, RouteSearch},
	{"send_message", "*chatID text replyToMessageID", false, RouteSend},
	{"search_docs", "*query *language", true, ""},
}

type toolView struct {
	Name        string          `json:"name"`
	Description string          `json:"description"`
	Schema      schema          `json:"inputSchema"`
	Annotations map[string]bool `json:"annotations"`
}

type schema struct {
	Type       string            `json:"type"`
	Properties map[string]schema `json:"properties,omitzero"`
	Items      *schema           `json:"items,omitempty"`
	Required   []string          `json:"required,omitempty"`
}

func toolViews() (views []toolView) {
	for _, t := range tools {
		input := schema{Type: "object", Properties: map[string]schema{}}
		for parameter := range strings.FieldsSeq(t.parameters) {
			parameter, required := strings.CutPrefix(parameter, "*")
			parts := strings.Split(parameter+":string", ":")
			property := schema{Type: parts[1]}
			if property.Type == "array" {
				property.Items = &schema{Type: "string"}
			}
			input.Properties[parts[0]] = property
			if required {
				input.Required = append(input.Required, parts[0])
			}
		}
		views = append(views, toolView{t.name, "Beeper's " + t.name + " tool.", input, map[string]bool{"readOnlyHint": t.readOnly}})
	}
	return views
}

// ToolCall is a call that reached Beeper's own MCP server.
type ToolCall struct {
	Name      string
	Arguments json.RawMessage
}

// ToolCalls lists the calls to Beeper's own MCP tools, oldest first.
func (s *Server) ToolCalls() (calls []ToolCall) {
	s.locked(func() { calls = slices.Clone(s.toolCalls) })
	return calls
}

func (s *Server) callTool(r *http.Request, name string, arguments json.RawMessage) (string, error) {
	s.locked(func() { s.toolCalls = append(s.toolCalls, ToolCall{name, arguments}) })
	known := slices.IndexFunc(tools, func(t tool) bool { return t.name == name })
	if known < 0 {
		return "", fmt.Errorf("unknown tool: %s", name)
	}
	route := tools[known].route
	if route == "" {
		return `{"success":true}`, nil
	}
	query := queryOf(arguments)
	method, path, _ := strings.Cut(string(route), " ")
	path = strings.Replace(path, "{chat}", url.PathEscape(query.Get("chatID")), 1)
	request := httptest.NewRequestWithContext(r.Context(), method, path+"?"+query.Encode(), bytes.NewReader(arguments))
	request.Header = r.Header
	answer := httptest.NewRecorder()
	s.http.Handler.ServeHTTP(answer, request)
	switch {
	case answer.Code >= http.StatusMultipleChoices:
		return "", fmt.Errorf("%d %s", answer.Code, answer.Body)
	case route == RouteSearch:
		return messagesAsMarkdown(answer.Body.Bytes())
	case route == RouteSearchChats:
		return chatsAsMarkdown(answer.Body.Bytes())
	case answer.Code == http.StatusNoContent:
		return `{"success":true}`, nil
	}
	return answer.Body.String(), nil
}

func queryOf(arguments json.RawMessage) url.Values {
	var named map[string]json.RawMessage
	_ = json.Unmarshal(arguments, &named) // no arguments make no query
	query := url.Values{}
	for name, raw := range named {
		var one string
		var several []string
		switch {
		case json.Unmarshal(raw, &several) == nil:
			query[name] = several
		case json.Unmarshal(raw, &one) == nil:
			query.Set(name, one)
		default:
			query.Set(name, string(raw))
		}
	}
	return query
}

func chatsAsMarkdown(answer []byte) (string, error) {
	var found page[chatView]
	err := json.Unmarshal(answer, &found)
	var text strings.Builder
	for _, chat := range found.Items {
		fmt.Fprintf(&text, "## %s (chatID: %s)\nChat on %s, with %d unread.\n", chat.Title, chat.LocalChatID, chat.Network, chat.UnreadCount)
	}
	return "# Chats\n" + text.String(), err
}

func messagesAsMarkdown(answer []byte) (string, error) {
	var found searchResult
	err := json.Unmarshal(answer, &found)
	var text strings.Builder
	for _, message := range found.Items {
		chat := found.Chats[message.ChatID]
		var words string
		_ = json.Unmarshal(message.Text, &words) // absent on bare media
		fmt.Fprintf(&text, "## %s (chatID: %s)\n**%s**: %.1000s\n", chat.Title, chat.LocalChatID, message.SenderName, words)
		for _, file := range message.Attachments {
			// The index is 0 for every file, as in Beeper.
			fmt.Fprintf(&text, "[%s](beeper-mcp://attachments/%s/%s/0)\n", file.FileName, chat.LocalChatID, message.ID)
		}
	}
	return "# Messages\n" + text.String(), err
}
