package kind

import (
	"cmp"
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/guardexec/guardexec/internal/reader/spec"
	"github.com/guardexec/guardexec/parse"
)

// remotePath splits host:path, where no slash precedes the colon.
func remotePath(operand string) (host, file string, remote bool) {
	host, file, remote = strings.Cut(operand, ":")
	return host, file, remote && host != "" && !strings.Contains(host, "/")
}

// copy names scp, rsync and the cp of containers, between this machine and one other.
func (c *command) copy() error {
	if c.does(spec.DiscardsWork) || len(c.Deletes) > 0 {
		return errDestructive
	}
	if len(c.Operands) < 2 || slices.ContainsFunc(c.flagNames(), among("copy-flags")) || c.Program == "rsync" && c.has("-R", "-L") || c.Program == "scp" && c.has("-D") {
		return errOption
	}
	last := len(c.Operands) - 1
	destination, target, uploads := remotePath(c.Operands[last])
	var files []string
	for _, source := range c.Operands[:last] {
		host, file, remote := remotePath(source)
		switch {
		case remote == uploads, remote && destination != host && len(files) > 0:
			return errors.New("it copies between other machines")
		case remote:
			destination, files = host, append(files, file)
		case strings.HasSuffix(source, "/") || oneOf(path.Base(source), ".", ".."):
			files = append(files, cmp.Or(target, "~"))
		default:
			files = append(files, cmp.Or(target, "~")+"/"+path.Base(source))
		}
	}
	account, err := c.copyAccount(destination)
	if err != nil {
		return err
	}
	if err := c.sendsOnlyWork(c.connecting(destination)...); err != nil {
		return err
	}
	there := &command{place: within(account, c.place)}
	there.worksOn(there.place)
	for _, file := range files {
		// The other machine's shell may expand the name.
		if file = computedWord().ReplaceAllString(file, "0"); strings.ContainsAny(file, "$`;|&<>()\n\\'\"…") || strings.HasPrefix(file, ":") || strings.HasPrefix(file, "//") ||
			strings.Contains(file, " /") || strings.Contains(file, " ~") || strings.Contains(file, " .") || c.copiesToContainer() && !strings.HasPrefix(file, "/") {
			return errUnknown
		}
		if !strings.HasPrefix(file, "/") && !strings.HasPrefix(file, "~") {
			file = "~/" + file
		}
		if namesSecret(file) || strings.Contains(file, "/.git/") || strings.Contains(file, "..") || strings.Contains(file, "{.") || strings.Contains(file, ",.") {
			return errSecret
		}
		if err := there.changes(path.Clean(file)); err != nil {
			return err
		}
	}
	c.found = append(c.found, there.found...)
	return nil
}

func (c *command) copyAccount(destination string) (string, error) {
	if c.Program == "scp" {
		return c.account(destination)
	}
	if c.copiesToContainer() {
		return c.container(destination)
	}
	shells := c.started()
	switch {
	case slices.ContainsFunc(c.exported(), func(v parse.Variable) bool { return strings.HasPrefix(v.Name, "RSYNC_") }):
	case !c.has("--rsh"):
		return (&command{Command: &parse.Command{}}).account(destination)
	case len(shells) > 0 && len(c.values("--rsh")) == 1 && every(shells, func(shell *command) bool {
		return shell.Program == "ssh" && len(shell.Operands) == 0 && slices.Equal(shell.values("-p", "-l", "-o", "-J"), shells[0].values("-p", "-l", "-o", "-J"))
	}):
		return shells[0].account(destination)
	}
	return "", errOption
}
