package spec

// reader returns the Go code that completes the reading of a program whose
// arguments are a language of their own, or nil if there is none by that name.
func reader(name string) func(*run) {
	switch name {
	case "shell":
		return readShell
	case "python":
		return readPython
	case "env":
		return readEnv
	case "xargs":
		return readXargs
	case "copy":
		return readCopy
	case "move":
		return readMove
	case "link":
		return readLink
	case "mktemp":
		return readMktemp
	case "sql":
		return readSQL
	case "sqlite":
		return readSQLite
	case "kubectl-exec":
		return readKubectlExec
	case "git":
		return readGit
	case "gh-api":
		return readGitHubAPI
	case "patch":
		return readPatch
	case "find":
		return readFind
	case "fd":
		return readFd
	case "sed":
		return readSed
	case "awk":
		return readAwk
	case "jq":
		return readJq
	case "yq":
		return readYq
	case "dd":
		return readDd
	}
	return nil
}
