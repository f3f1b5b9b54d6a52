package main

import "context"

// isShellCall reports whether guardexec was called in place of bash.
func isShellCall(args []string) bool {
	return len(args) > 0 && args[0] == "-c"
}

// shell runs the text after -c.
func (a *app) shell(ctx context.Context, args []string) error {
	return a.execute(ctx, append([]string{"run"}, args...))
}
