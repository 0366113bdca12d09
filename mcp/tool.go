package mcp

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"

	"github.com/google/jsonschema-go/jsonschema"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/chatferry/chatferry/internal/chat"
)

// effect is the most that a tool can do. It decides its annotations, and whether --read-only keeps it.
type effect int

const (
	reads effect = iota
	changesLocally
	changesChat
	destroys
)

// about describes a tool to a model.
type about struct {
	name, description string
	effect            effect
	// idempotent says that repeating a call changes nothing more.
	idempotent bool
}

type tool struct {
	about
	toolset Toolset
	schema  *jsonschema.Schema
	handle  func(ctx context.Context, c *call) (result any, err error)
}

// call is one use of a tool.
type call struct {
	request *sdk.CallToolRequest
	// images follow the result's JSON.
	images [][]byte
}

// define makes a tool of a function. In's fields and tags are the schema, and Out is a struct that becomes the result.
func define[In, Out any](description about, handle func(context.Context, *call, In) (Out, error)) tool {
	input := newInput[In]()
	return tool{about: description, schema: input.schema, handle: func(ctx context.Context, c *call) (any, error) {
		in, err := input.decode(c.request.Params.Arguments)
		if err != nil {
			return nil, err
		}
		return handle(ctx, c, in)
	}}
}

func (t tool) definition() *sdk.Tool {
	annotations := &sdk.ToolAnnotations{ReadOnlyHint: t.effect == reads, IdempotentHint: t.idempotent}
	if t.effect != reads {
		annotations.DestructiveHint, annotations.OpenWorldHint = new(t.effect == destroys), new(t.effect >= changesChat)
	}
	return &sdk.Tool{Name: t.name, Description: t.description, InputSchema: t.schema, Annotations: annotations}
}

// handler answers with content alone: beside structured content, several clients hide it from the model.
func (s *Server) handler(t tool) sdk.ToolHandler {
	return func(ctx context.Context, request *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
		c := &call{request: request}
		s.notices.updates.Look()
		out, err := t.handle(ctx, c)
		if err != nil {
			return failure(ctx, err), nil
		}
		text, err := joinObjects(out, s.takeNotices(ctx))
		if err != nil {
			return failure(ctx, err), nil
		}
		result := &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: text}}}
		for _, image := range c.images {
			result.Content = append(result.Content, &sdk.ImageContent{Data: image, MIMEType: "image/jpeg"})
		}
		return result, nil
	}
}

func failure(ctx context.Context, err error) *sdk.CallToolResult {
	if ctx.Err() != nil && errors.Is(err, context.DeadlineExceeded) && chat.CodeOf(err) == chat.Internal {
		err = chat.Errorf(chat.Unavailable, "there was no answer in time; try again, or ask for less")
	}
	return &sdk.CallToolResult{IsError: true, Content: []sdk.Content{&sdk.TextContent{Text: chat.Describe(err)}}}
}

// joinObjects encodes structs as one JSON object with the fields of them all.
func joinObjects(values ...any) (string, error) {
	var fields [][]byte
	for _, value := range values {
		var object bytes.Buffer
		encoder := json.NewEncoder(&object)
		encoder.SetEscapeHTML(false)
		if err := encoder.Encode(value); err != nil {
			return "", err
		}
		if inner := object.Bytes()[1 : object.Len()-len("}\n")]; len(inner) > 0 {
			fields = append(fields, inner)
		}
	}
	return fmt.Sprintf("{%s}", bytes.Join(fields, []byte(","))), nil
}

// supervise gives every tool call its time budget, ends it with the server, and turns a panic into a failure.
func (s *Server) supervise(next sdk.MethodHandler) sdk.MethodHandler {
	return func(ctx context.Context, method string, request sdk.Request) (result sdk.Result, err error) {
		if method != "tools/call" {
			return next(ctx, method, request)
		}
		ctx, stop := context.WithCancelCause(ctx)
		defer stop(nil)
		defer context.AfterFunc(s.life, func() { stop(errStopping) })()
		ctx, cancel := context.WithTimeout(ctx, s.Budget)
		defer cancel()
		defer func() {
			if cause := recover(); cause != nil {
				slog.Error("a tool panicked", "cause", cause, "stack", string(debug.Stack()))
				result, err = failure(ctx, errors.New("this is a bug in chatferry; its log has the details")), nil
			}
		}()
		return next(ctx, method, request)
	}
}
