package install

// An httpEntry points a client at a running server. Each client has its own name for the address.
type httpEntry struct {
	Type      string            `json:"type,omitempty"`
	URL       string            `json:"url,omitempty"`
	ServerURL string            `json:"serverUrl,omitempty"`
	HTTPURL   string            `json:"httpUrl,omitempty"`
	Headers   map[string]string `json:"headers"`
	OAuth     *bool             `json:"oauth,omitempty"`
}

func plainURL(address string) httpEntry    { return httpEntry{URL: address} }
func typedURL(address string) httpEntry    { return httpEntry{Type: "http", URL: address} }
func windsurfURL(address string) httpEntry { return httpEntry{ServerURL: address} }
func geminiURL(address string) httpEntry   { return httpEntry{HTTPURL: address} }

func openCodeURL(address string) httpEntry {
	return httpEntry{Type: "remote", URL: address, OAuth: new(false)}
}

// A Snippet is the text that connects one client to chatferry over HTTP.
type Snippet struct {
	Client string `json:"client"` // the ID
	Name   string `json:"name"`
	File   string `json:"file"` // the file to merge it into
	Text   string `json:"text"`
}

// HTTPSnippets returns a snippet for every client but Claude Desktop, which only starts servers itself.
func HTTPSnippets(sys System, address, token string) []Snippet {
	var snippets []Snippet
	for _, client := range clients {
		if client.http == nil {
			continue
		}
		entry := client.http(address)
		entry.Headers = map[string]string{"Authorization": "Bearer " + token}
		snippets = append(snippets, Snippet{client.ID, client.Name, client.wanted(sys)[0].File, client.format.snippet(entry)})
	}
	return snippets
}
