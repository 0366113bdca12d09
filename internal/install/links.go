package install

import (
	"encoding/base64"
	"net/url"
)

// linkConfig finds chatferry on the PATH, since a link cannot know where it was put.
const linkConfig = `{"command":"chatferry","args":[]}`

// CursorLink returns the web address that adds chatferry to Cursor in one click.
func CursorLink() string {
	config := base64.StdEncoding.EncodeToString([]byte(linkConfig))
	return "https://cursor.com/en/install-mcp?name=" + Name + "&config=" + url.QueryEscape(config)
}

// VSCodeLink returns the web address that adds chatferry to VS Code in one click.
func VSCodeLink() string {
	return "https://vscode.dev/redirect/mcp/install?name=" + Name + "&config=" + url.QueryEscape(linkConfig)
}
