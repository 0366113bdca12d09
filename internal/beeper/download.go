package beeper

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strings"

	"github.com/chatferry/chatferry/internal/chat"
)

// Download implements chat.Downloader. The bytes always come through Beeper, which decrypts them
// and may be on another machine.
func (c *Client) Download(ctx context.Context, source chat.Source) (chat.Download, error) {
	urls, err := c.urlsOf(ctx, source)
	if err != nil {
		return chat.Download{}, err
	}
	var first error
	for _, mediaURL := range urls {
		download, err := c.serve(ctx, mediaURL)
		if err == nil {
			return download, nil
		}
		if first == nil {
			first = err
		}
		if chat.CodeOf(err) == chat.AuthRequired {
			break
		}
	}
	return chat.Download{}, first
}

// absolutePath matches a Unix or a Windows path, whichever system Beeper is on.
var absolutePath = regexp.MustCompile(`^(/|[A-Za-z]:[\\/])`)

// urlsOf returns the addresses of source that Beeper can serve, and at least one.
func (c *Client) urlsOf(ctx context.Context, source chat.Source) ([]string, error) {
	fromMessage := source.MessageID != ""
	if len(source.URLs) == 0 && fromMessage {
		message, err := c.Message(ctx, source.ChatID, source.MessageID)
		if err != nil {
			return nil, err
		}
		if source.Index < 0 || source.Index >= len(message.Attachments) {
			return nil, chat.Errorf(chat.NotFound, "the message has %d attachments, so none at index %d", len(message.Attachments), source.Index)
		}
		source = message.Attachments[source.Index].Source
	}
	var urls []string
	for _, address := range source.URLs {
		switch {
		case strings.HasPrefix(address, "mxc://"), strings.HasPrefix(address, "localmxc://"),
			fromMessage && strings.HasPrefix(address, "file://"):
			urls = append(urls, address)
		case fromMessage && absolutePath.MatchString(address):
			path := "/" + strings.TrimPrefix(strings.ReplaceAll(address, `\`, "/"), "/")
			urls = append(urls, (&url.URL{Scheme: "file", Path: path}).String())
		}
	}
	switch {
	case len(urls) > 0:
		return urls, nil
	case fromMessage:
		return nil, chat.Errorf(chat.Unsupported, "Beeper does not hold this attachment's bytes; open it in Beeper, then try again")
	}
	return nil, chat.Errorf(chat.Validation, "a media URL starts with mxc:// or localmxc://")
}

func (c *Client) serve(ctx context.Context, mediaURL string) (chat.Download, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, c.base+"/v1/assets/serve?url="+url.QueryEscape(mediaURL), nil)
	if err != nil {
		return chat.Download{}, withoutURL(err)
	}
	response, err := c.do(c.patient, request)
	if err != nil {
		return chat.Download{}, err
	}
	// An empty 200 is what Beeper gives for a path that it does not know.
	if response.StatusCode != http.StatusOK || response.ContentLength == 0 {
		response.Body.Close()
		return chat.Download{}, nonsense(c.base)
	}
	explain := func(err error) error { return linkError(ctx, c.base, err) }
	return chat.Download{Body: explainedBody{response.Body, explain}, Size: response.ContentLength}, nil
}

// explainedBody gives a code to the errors of a download that is under way.
type explainedBody struct {
	io.ReadCloser
	explain func(error) error
}

func (b explainedBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = b.explain(err)
	}
	return n, err
}
