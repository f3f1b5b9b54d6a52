package terminal

// Unattended returns the variables that keep programs from waiting for a
// person who is not there, on a pseudo-terminal or on pipes.
func Unattended(pty bool) map[string]string {
	// An editor that succeeds at once accepts git's own message, or aborts on an empty one.
	variables := map[string]string{
		"GIT_EDITOR": "true", "GIT_SEQUENCE_EDITOR": "true", "EDITOR": "false", "VISUAL": "false", "KUBE_EDITOR": "false", "AWS_PAGER": "",
	}
	for _, pager := range []string{"PAGER", "GIT_PAGER", "GH_PAGER", "MANPAGER", "SYSTEMD_PAGER", "PSQL_PAGER"} {
		variables[pager] = "cat"
	}
	if pty {
		variables["TERM"] = Name
	} else {
		variables["TERM"], variables["PYTHONUNBUFFERED"], variables["GIT_TERMINAL_PROMPT"] = "dumb", "1", "0"
	}
	return variables
}
