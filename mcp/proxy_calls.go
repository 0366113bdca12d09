package mcp

import (
	"context"
	"encoding/json"
	"maps"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/chatferry/chatferry/internal/policy"
)

// relay handles one of Beeper's tools. Its result is passed on less any media keys, with any notices after it.
func (p *proxy) relay(name string, rule proxyRule) sdk.ToolHandler {
	return func(ctx context.Context, request *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
		rules, err := p.Chats.Rules()
		if err != nil {
			return failure(ctx, err), nil
		}
		if rule.replaced(rules) {
			return p.handler(p.chatSearch)(ctx, request)
		}
		if name == "list_messages" && p.namesSeveral(ctx, request.Params.Arguments) {
			return p.handler(define(about{name: name}, p.listMergedMessages))(ctx, request)
		}
		p.notices.updates.Look()
		result, err := p.forward(ctx, name, rule, rules, request.Params.Arguments)
		if err == nil {
			result, err = p.keys.withhold(result)
		}
		if err != nil {
			return failure(ctx, err), nil
		}
		if notices, err := joinObjects(p.takeNotices(ctx)); err == nil && notices != "{}" {
			result.Content = append(result.Content, &sdk.TextContent{Text: notices})
		}
		return result, nil
	}
}

func (p *proxy) forward(ctx context.Context, name string, rule proxyRule, rules policy.Rules, raw json.RawMessage) (result *sdk.CallToolResult, err error) {
	given, err := givenArguments(raw)
	if err != nil {
		return nil, err
	}
	// Models send an empty text for what they mean to leave out, too.
	maps.DeleteFunc(given, func(name string, value json.RawMessage) bool { return name != "query" && string(value) == `""` })
	calls, err := p.vet(ctx, rule, rules, given)
	for _, vetted := range calls {
		if err == nil {
			result, err = p.pace(ctx, name, rule.pacing, vetted)
		}
	}
	return result, err
}

func (p *proxy) pace(ctx context.Context, name string, pacing pacing, vetted arguments) (result *sdk.CallToolResult, err error) {
	chatID, _ := vetted.text("chatID") // only for the audit trail
	do := func() (err error) {
		result, err = p.calls.call(ctx, name, vetted)
		return err
	}
	if pacing == unknown {
		err = p.Chats.Destructive(ctx, name, oneLine(chatID), do)
	} else if err = do(); pacing == tidies {
		p.Chats.Audit(ctx, name, oneLine(chatID), err)
	}
	return result, err
}

const sendToolName = "send_message"

type proxiedSendInput struct {
	ChatID           string `json:"chatID"`
	Text             string `json:"text"`
	ReplyToMessageID string `json:"replyToMessageID,omitempty"`
	Resend           bool   `json:"resend,omitempty" jsonschema:"Send even if the same was just sent"`
}

// sendTool stands in for Beeper's, so that a text is paced, audited and sent at most once like any other.
func (p *proxy) sendTool() tool {
	return define(about{
		name: sendToolName, effect: changesChat,
		description: "Send a text, exactly as written. `status` and `duplicate` are as for send_file.",
	}, func(ctx context.Context, c *call, in proxiedSendInput) (jobResult, error) {
		job, err := p.Outbox.DraftText(ctx, in.ChatID, in.Text, in.ReplyToMessageID, in.Resend)
		if err != nil {
			return jobResult{}, err
		}
		return p.runJob(ctx, c, job)
	})
}

// searchChatsInput is the part of Beeper's search_chats that chatferry can answer.
type searchChatsInput struct {
	Query      string `json:"query,omitempty" jsonschema:"Words in the title"`
	Scope      string `json:"scope,omitempty" enum:"titles"`
	Type       string `json:"type,omitempty" enum:"single,group,any"`
	UnreadOnly bool   `json:"unreadOnly,omitempty"`
	Limit      int    `json:"limit,omitempty" range:"1,200"`
	Direction  string `json:"direction,omitempty" enum:"before"`
	cursorInput
}

// chatSearchTool filters chats as data: in Beeper's Markdown, a title could pose as the start of another chat.
func (p *proxy) chatSearchTool() tool {
	kinds := map[string]string{"single": directKind, "group": groupKind}
	return define(about{
		name: "search_chats", effect: reads,
		description: "Find chats among those that the user has allowed, latest activity first.",
	}, func(ctx context.Context, _ *call, in searchChatsInput) (chatsResult, error) {
		return p.findChats(ctx, listChatsInput{Query: in.Query, Kind: kinds[in.Type], UnreadOnly: in.UnreadOnly, Limit: in.Limit, cursorInput: in.cursorInput}, false)
	})
}

// namesSeveral reports whether a call is about a merged chat with more than one readable member.
func (p *proxy) namesSeveral(ctx context.Context, raw json.RawMessage) bool {
	var in chatIDInput
	if json.Unmarshal(raw, &in) != nil {
		return false
	}
	members, _ := p.Chats.Members(ctx, in.ChatID, policy.Read) // relaying the call reports any refusal
	return len(members) > 1
}

type listMessagesInput struct {
	chatIDInput
	Direction string `json:"direction,omitempty" enum:"before"`
	cursorInput
}

// listMergedMessages answers in Beeper's place, since Beeper lists one member at a time.
func (p *proxy) listMergedMessages(ctx context.Context, c *call, in listMessagesInput) (messagesResult, error) {
	return p.readHistory(ctx, c, historyInput{chatIDInput: in.chatIDInput, cursorInput: in.cursorInput})
}
