package watchcli

import "os"

// readerLeft cannot tell on Windows, where the next write finds out.
func readerLeft(*os.File) bool { return false }
