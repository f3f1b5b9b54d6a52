package kind

import (
	"errors"
	"slices"
	"strings"

	"github.com/guardexec/guardexec/parse"
)

var (
	errUnread = errors.New("code that is not understood is answered one command at a time")

	codeWords = pattern(`\w+`)
	// weightyUse finds names that are harmless elsewhere, as in net.eval() or env.step().
	weightyUse = pattern(`(^|[^.\w])(eval|compile|Function)\b|['"](node:)?net['"]|\b(process|Bun|Deno)\.env\b`)
	// setsVariable finds the use of the environment that reads nothing of it.
	setsVariable = pattern(`environ\[['"]\w+['"]\] *=[^=]|environ\.setdefault\(['"]\w+['"], *['"]`)
)

// unreadCode names inline code that is not understood. Only another machine has
// such a kind, since work there already covers scripts that cannot be read.
func (c *command) unreadCode() error {
	if c.Program == "ssh" && c.Code.Source == parse.CodeInline {
		return c.stamped()
	}
	language := map[string]string{"python": "Python", "javascript": "JavaScript"}[c.Code.Language]
	if c.place == "" || language == "" || c.input.Request.Profile == "strict" || len(c.Code.Origins) > 0 {
		return errUnread
	}
	text := strings.Join(c.Args, " ")
	if c.Code.Source != parse.CodeInline {
		_, document, found := strings.Cut(c.input.Request.Command, "<<")
		if !found || c.Stdin != parse.StdinHeredoc {
			return errUnread
		}
		text += " " + document
	}
	// The facts leave out what was not followed, so the code's words count too.
	text = setsVariable().ReplaceAllString(text, " ")
	switch {
	case len(c.Deletes) > 0, slices.ContainsFunc(c.Writes, func(file parse.Path) bool { return file.Glob }):
		return errDestructive
	case namesSecret(text):
		return errSecret
	case weightyUse().MatchString(text), slices.ContainsFunc(codeWords().FindAllString(text, -1), among("weighty-code")):
		return errors.New("its code may delete, start programs, reach the network or read the environment")
	}
	c.addPlain("inline", "run inline "+language+" that cannot be checked, and so may do whatever a script could", c.Code.Language)
	return nil
}

// stamped accepts text for ssh in which only the date is filled in here. Its commands are judged by themselves.
func (c *command) stamped() error {
	rest := computedWord().ReplaceAllString(strings.ReplaceAll(strings.Join(c.Args, " "), "$(date)", ""), "")
	if strings.ContainsAny(rest, "$`…") || len(c.Code.Origins) == 0 ||
		!every(c.Code.Origins, func(origin parse.Origin) bool { return origin.Program == "date" }) {
		return errUnknown
	}
	return c.ssh()
}
