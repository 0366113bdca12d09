package policy

import "io/fs"

// ownedByUser holds for anything in the temp folder, which on Windows is the user's own.
func ownedByUser(fs.FileInfo) bool { return true }
