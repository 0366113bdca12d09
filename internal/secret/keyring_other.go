//go:build !linux

package secret

// The Keychain and the Credential Manager are always there; if one refuses, the request itself says so.

func connect() error       { return nil }
func checkUnlocked() error { return nil }
