package install

import (
	_ "embed" // for the guidance
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"github.com/guardexec/guardexec/internal/agent/hosts"
	"github.com/guardexec/guardexec/internal/text/confedit"
)

//go:embed guidance.md
var guidance string

// Hosts share AGENTS.md, so the opening mark lists those that use the block.
const (
	guidanceStart = "<!-- guardexec:begin"
	guidanceEnd   = "<!-- guardexec:end -->"
)

const guidanceEntry = "guidance"

func (s Site) guidanceEntries() (entries []hosts.Entry) {
	if s.Machine.Project == "" {
		return nil
	}
	names := []string{"AGENTS.md"}
	if s.Host.Guidance != nil {
		names = append(names, s.Host.Guidance(s.Machine.Project)...)
	}
	for _, name := range names {
		entries = append(entries, hosts.Entry{
			What: guidanceEntry, Path: filepath.Join(s.Machine.Project, name),
			Put:  func(text string) (string, error) { return setGuidance(text, s.Host.Name, true) },
			Drop: func(text string) (string, error) { return setGuidance(text, s.Host.Name, false) },
		})
	}
	return entries
}

func setGuidance(text, host string, wanted bool) (string, error) {
	before, rest, found := strings.Cut(text, guidanceStart)
	if !found {
		if wanted {
			text = confedit.Append(text, guidanceBlock([]string{host}))
		}
		return text, nil
	}
	block, after, closed := strings.Cut(rest, guidanceEnd)
	if !closed || strings.Contains(block, guidanceStart) {
		return "", errors.New("guardexec's block in it has lost its last line, " + guidanceEnd)
	}
	eol := confedit.LineEnd(text)
	after = strings.TrimPrefix(after, eol)
	names, _, _ := strings.Cut(block, "-->")
	users := strings.Fields(names)
	switch uses := slices.Contains(users, host); {
	case wanted && !uses:
		users = append(users, host)
	case !wanted && !uses:
		return text, nil
	case !wanted:
		users = slices.DeleteFunc(users, func(name string) bool { return name == host })
	}
	if len(users) == 0 {
		return confedit.Cut(before, after), nil
	}
	return before + strings.ReplaceAll(guidanceBlock(users), "\n", eol) + after, nil
}

func guidanceBlock(users []string) string {
	return guidanceStart + " " + strings.Join(users, " ") + " -->\n" + guidance + guidanceEnd + "\n"
}
