package secretconf

import (
	"errors"
	"io/fs"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/config/environ"
	"github.com/guardexec/guardexec/internal/text/textfile"
)

// plainCurlrcLine is blank, a comment, or an option that has no say in where a request goes or who sees it.
const plainCurlrcLine = `^\s*($|#|-[sSf]+\s*$|(--)?(silent|show-error|fail|compressed|progress-bar|no-progress-meter|connect-timeout|max-time|retry|retry-delay|user-agent)([\s=:]|$))`

// Hosts maps each of names to the hosts that curl may send it to unasked. The lists
// are empty if curl, with this environment, has settings that could send it elsewhere.
func Hosts(settings *config.Config, names []string, env environ.List) map[string][]string {
	bound := bindings(names, func(name string) []string { return settings.Secrets[name].Hosts })
	if len(bound) > 0 && curlIsSteered(settings.Dirs.Home, env.Get("HOME"), env.Get("CURL_HOME"), env.Get("XDG_CONFIG_HOME")) {
		for name := range bound {
			bound[name] = []string{}
		}
	}
	return bound
}

func curlIsSteered(dirs ...string) bool {
	plain := regexp.MustCompile(plainCurlrcLine)
	for _, dir := range dirs {
		if dir == "" {
			continue
		}
		for _, name := range []string{".curlrc", "curlrc", ".config/curlrc"} {
			text, err := textfile.Read(filepath.Join(dir, name), 1<<20)
			if err != nil && !errors.Is(err, fs.ErrNotExist) {
				return true
			}
			for line := range strings.Lines(string(text)) {
				if !plain.MatchString(line) {
					return true
				}
			}
		}
	}
	return false
}
