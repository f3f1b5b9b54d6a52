package undo

import (
	"bytes"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/rogpeppe/go-internal/diff"

	"github.com/guardexec/guardexec/internal/files/gitstate"
	"github.com/guardexec/guardexec/internal/files/secretname"
	"github.com/guardexec/guardexec/internal/text/glob"
	"github.com/guardexec/guardexec/internal/text/lazy"
	"github.com/guardexec/guardexec/internal/text/tokenmask"
	"github.com/guardexec/guardexec/secrets"
)

const (
	maxDiffed = 1 << 20 // a side of one diff
	maxDiffs  = 4 << 20 // all those of one listing
	// perDiff is counted for each, however small, since each costs a question to the policy.
	perDiff = 2 << 10
)

// Diffs says what a diff must not show. There is no telling a person from an agent that
// runs guardexec by itself, so the same is hidden from both.
type Diffs struct {
	// Masker hides stored secrets and tokens of well-known shapes.
	Masker *secrets.Masker
	// MayRead, if set, asks the policy whether a file may be printed.
	MayRead func(path string) bool

	written int
}

// differ returns the function that makes the diffs of one request.
func (s Store) differ(r *record, all []*record, d *Diffs) func(change) string {
	if d == nil {
		return func(change) string { return "" }
	}
	// A private file's content stays so under any other name.
	private, privatePaths := map[string]bool{}, map[name]bool{}
	for _, other := range all {
		for _, c := range other.Changes {
			if other.Secrets {
				privatePaths[c.Path] = true
			}
			if other.Workspace == r.Workspace && s.hasPrivateName(other, c.Path) {
				private[c.Before.Sum], private[c.After.Sum] = c.Before.Size > 0, c.After.Size > 0
			}
		}
	}
	delete(private, "")
	return func(c change) string {
		var head string
		if c.Before.Kind == c.After.Kind && c.Before.Mode != c.After.Mode {
			head = fmt.Sprintf("mode %04o -> %04o\n", c.Before.Mode, c.After.Mode)
		}
		if c.Before.sameContent(&c.After) || !slices.ContainsFunc([]kind{c.Before.Kind, c.After.Kind}, func(k kind) bool { return k == file || k == link }) {
			return head
		}
		if d.written > maxDiffs {
			return head + "(too much to show; name the request, or the file with --path)\n"
		}
		before, shownBefore := s.text(&c.Before)
		after, shownAfter := s.text(&c.After)
		if !shownBefore || !shownAfter {
			return head + fmt.Sprintf("(binary, large or not kept: %d -> %d bytes)\n", c.Before.Size, c.After.Size)
		}
		d.written += perDiff
		hidden := privatePaths[c.Path] || private[c.Before.Sum] || private[c.After.Sum] || s.hasPrivateName(r, c.Path) ||
			r.Workspace == "" || !r.Workspace.holds(c.Path) || d.MayRead != nil && !d.MayRead(string(c.Path))
		if !hidden {
			before, after = d.mask(before), d.mask(after)
		}
		shown := strings.TrimPrefix(r.shown(c.Path), "/")
		lines := strings.SplitAfter(string(diff.Diff("a/"+shown, before, "b/"+shown, after)), "\n")
		// The first line repeats the next two, and a name may hold line ends.
		body := slices.IndexFunc(lines, func(line string) bool { return strings.HasPrefix(line, "@@ ") })
		if body < 0 {
			return head + "(no difference that can be shown)\n"
		}
		for i := body; hidden && i < len(lines); i++ {
			lines[i] = maskLine(lines[i])
		}
		text := head + "--- a/" + shown + "\n+++ b/" + shown + "\n" + strings.Join(lines[body:], "")
		d.written += len(text)
		return text
	}
}

func (s Store) hasPrivateName(r *record, path name) bool {
	if kind := gitstate.KindOf(string(path)); kind == gitstate.Secrets || kind == gitstate.StateFile {
		return true
	}
	for at := path; at != at.parent() && at != r.Workspace; at = at.parent() {
		base := strings.ToLower(filepath.Base(string(at)))
		if at == path && secretname.Is(base) || glob.MatchAny(known().Private.Names, base) {
			return true
		}
		for _, pattern := range s.settings.Sandbox.Hidden {
			if glob.MatchPath(string(pattern), string(at)) || glob.MatchPath(string(pattern), r.shown(at)) || glob.Match(string(pattern), base) {
				return true
			}
		}
	}
	return false
}

// text returns a node's side of a diff, or false if that is not text.
func (s Store) text(n *node) ([]byte, bool) {
	switch {
	case n.Kind == link:
		return []byte("link to " + n.Target + "\n"), true
	case n.Kind != file:
		return nil, true
	case n.Sum == "" || n.Size > maxDiffed:
		return nil, false
	}
	data, err := s.getBytes(n.Sum)
	return data, err == nil && utf8.Valid(data) && !bytes.Contains(data, []byte{0})
}

func (d *Diffs) mask(text []byte) []byte {
	var masked bytes.Buffer
	out := d.Masker.Writer(&masked)
	_, _ = out.Write(text) // a buffer takes all
	_ = out.Close()
	return masked.Bytes()
}

// assignment needs a value, so that a line of base64 with its padding is not taken for a name.
var assignment = lazy.Regexp(`^[-+ ](export )?[A-Z_][A-Z0-9_]{0,39}=[^=\r\n]`)

// maskLine leaves of a diff's line only its sign, and the name of a variable that it sets.
func maskLine(line string) string {
	if len(line) <= 2 && strings.TrimLeft(line, "-+ \n") == "" || line[0] == '@' || line[0] == '\\' {
		return line
	}
	shown := line[:1]
	if assignment().MatchString(line) {
		shown = line[:strings.IndexByte(line, '=')+1]
	}
	return shown + tokenmask.Mask + "\n"
}
