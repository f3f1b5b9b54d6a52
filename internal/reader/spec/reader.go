package spec

// reader returns the Go code that completes the reading of a program whose
// arguments are a language of their own, or nil if there is none by that name.
func reader(name string) func(*run) {
	switch name {
	case "shell":
		return readShell
	// `python -m NAME`, by the spec of `python-module NAME` or of the program `NAME`, or else as a module of the project.
	// Any other is unknown.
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
	// `-c` settings (one that is not known to be harmless is `runs-code`), aliases, refspecs, and whether `checkout` names a
	// branch or a path.
	case "git":
		return readGit
	// The method, given or implied by fields, and whether a GraphQL document holds a mutation.
	case "gh-api":
		return readGitHubAPI
	// The files that a patch changes, if it is on disk or in the command, for `patch` and `git apply`.
	case "patch":
		return readPatch
	// The same for `apply_patch`.
	case "apply-patch":
		return readApplyPatch
	// Actions, the commands of `-exec`, and the `-name` tests that a file passes on its way to them.
	case "find":
		return readFind
	// The commands of `-x` and `-X`.
	case "fd":
		return readFd
	// GNU syntax: `r`, `w`, `e`, `s///w`, `s///e` and `-i`. A script that does not parse is unknown.
	case "sed":
		return readSed
	// `system`, pipes, redirects, `getline` and `ENVIRON`. Constant commands and files are listed; computed ones are
	// `runs-code`.
	case "awk":
		return readAwk
	// Uses of the environment.
	case "jq":
		return readJq
	// Uses of the environment and of other files.
	case "yq":
		return readYq
	case "perl":
		return readPerl
	case "line-editor":
		return readLineEditor
	case "other-shell":
		return readOtherShell
	case "syntax-check":
		return readSyntaxCheck
	case "script-or-tool":
		return readScriptOrTool
	case "pip":
		return readPip
	case "parallel":
		return readParallel
	case "after-dashes":
		return readAfterDashes
	case "tar":
		return readTar
	case "chmod":
		return readChmod
	case "curl":
		return readCurl
	case "ssh":
		return readSSH
	case "remote-copy":
		return readRemoteCopy
	case "socat":
		return readSocat
	case "guardexec":
		return readGuardexec
	case "device-shell":
		return readDeviceShell
	case "dd":
		return readDd
	}
	return nil
}
