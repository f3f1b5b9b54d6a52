package spec

import (
	"regexp"
	"slices"
	"strings"
)

// GitListing returns what a call of git prints of its settings and of its
// remotes' URLs, or more where that is not certain. It may hold credentials.
func (s *Set) GitListing(call Call) string {
	r := s.read(call, 0)
	if len(r.Subcommand) == 0 || !r.does(ReadOnly) && !r.does(Queries) {
		return ""
	}
	var lines []string
	switch subcommand := r.subcommand(); {
	case subcommand == "remote" && r.has("--verbose"), subcommand == "remote show" && r.has("--verbose") && len(r.Operands) == 0:
		for _, remote := range r.remoteURLs() {
			lines = append(lines, remote.key+"\t"+remote.value+" (fetch)", remote.key+"\t"+remote.value+" (push)")
		}
	case subcommand == "remote get-url", subcommand == "remote show", subcommand == "ls-remote" && r.has("--get-url"):
		for _, remote := range r.remoteURLs() {
			isNamed := slices.ContainsFunc(r.Operands, func(name Arg) bool { return name.Text == remote.key || !name.known() })
			if isNamed && subcommand == "remote show" {
				lines = append(lines, "  Fetch URL: "+remote.value, "  Push  URL: "+remote.value)
			} else if isNamed || subcommand == "ls-remote" && len(r.Operands) == 0 && remote.key == r.Context.GitRemote {
				lines = append(lines, remote.value)
			}
		}
	case r.Subcommand[0] == "config" && !r.has("--name-only"), subcommand == "var" && r.has("-l"):
		lines = r.listedSettings()
	}
	return strings.Join(append(lines, ""), "\n")
}

// remoteURLs returns each remote's name with each of its URLs, as insteadOf rewrites them.
func (r *run) remoteURLs() (urls []gitEntry) {
	entries := r.gitConfig(r.repository()).entries
	for _, entry := range entries {
		if matchWord("remote.*.url,remote.*.pushurl", entry.key) == 0 {
			continue
		}
		name := entry.key[len("remote."):strings.LastIndexByte(entry.key, '.')]
		urls = append(urls, gitEntry{name, entry.value})
		for _, rule := range entries {
			if rest, applies := strings.CutPrefix(entry.value, rule.value); applies && matchWord("url.*.insteadof,url.*.pushinsteadof", rule.key) > 0 {
				urls = append(urls, gitEntry{name, rule.key[len("url."):strings.LastIndexByte(rule.key, '.')] + rest})
			}
		}
	}
	return urls
}

func (r *run) listedSettings() (lines []string) {
	var config gitConfig
	config.values = map[string]string{}
	switch file, named := r.value("--file"); {
	case named:
		r.addGitConfig(&config, file.Text, 0)
	case r.has("--local"):
		r.addGitConfig(&config, r.repository().common+"/config", 0)
	case r.has("--global", "--system"):
		config = r.gitConfig(repository{})
	default:
		config = r.gitConfig(r.repository())
	}
	all := r.has("--list", "-l") || r.subcommand() == "config list"
	if !all && len(r.Operands) == 0 {
		return nil
	}
	wanted := func(string) bool { return true }
	if !all && r.Operands[0].known() && !r.has("--get-urlmatch") {
		pattern := "^" + regexp.QuoteMeta(r.Operands[0].Text) + "$"
		if r.has("--get-regexp", "--regexp") {
			pattern = r.Operands[0].Text
		}
		if re, err := regexp.Compile("(?i)" + pattern); err == nil {
			wanted = re.MatchString
		}
	}
	for _, entry := range config.entries {
		switch {
		case !wanted(entry.key):
		case all:
			lines = append(lines, entry.key+"="+entry.value)
		default:
			// Without the name, a value could not be told for a secret.
			lines = append(lines, entry.key+" = "+entry.value)
		}
	}
	return lines
}
