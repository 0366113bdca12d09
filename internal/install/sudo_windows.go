package install

// UnderSudo is false on Windows, where a new file takes its rights from its folder.
func (System) UnderSudo() bool { return false }
