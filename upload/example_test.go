package upload_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"time"

	"github.com/chatferry/chatferry/upload"
)

func Example() {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, file, err := r.FormFile("file"); err == nil {
			fmt.Fprintf(w, "stored %s, %d bytes", file.Filename, file.Size)
		}
	}))
	defer server.Close()

	content := strings.NewReader("an *os.File works the same way")
	request, err := upload.NewRequest(context.Background(), server.URL, upload.Form{
		FileName: "note.txt",
		MIME:     "text/plain",
		Content:  content,
		Size:     content.Size(),
		MaxBytes: 500_000_000,
		Progress: func(sent int64) { fmt.Println("sent", sent) },
	})
	if err != nil {
		fmt.Println(err)
		return
	}
	client := http.Client{Transport: upload.Watchdog{Silence: 30 * time.Second}}
	response, err := client.Do(request)
	if err != nil {
		fmt.Println(err)
		return
	}
	defer response.Body.Close()
	answer, _ := io.ReadAll(response.Body)
	fmt.Println(string(answer))
	// Output:
	// sent 30
	// stored note.txt, 30 bytes
}
