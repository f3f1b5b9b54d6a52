package parse

import (
	"path"
	"slices"
	"strings"

	"github.com/guardexec/guardexec/internal/files/realpath"
	"github.com/guardexec/guardexec/internal/text/gitignore"
	"github.com/guardexec/guardexec/parse/internal/leak"
	"github.com/guardexec/guardexec/parse/internal/value"
)

// Exposure is a secret that a command gives away. It never holds the value.
type Exposure struct {
	Kind SecretKind `json:"kind"`
	// Source says where the secret is: a file's path, $NAME, or a few words.
	Source string `json:"source"`
	// Maskable is set when it is printed whole and has a well-known shape, so
	// that masking the output hides it.
	Maskable bool `json:"maskable"`
}

// SecretKind says how a secret is given away.
type SecretKind string

// The kinds of exposure.
const (
	SecretFile        SecretKind = "file"         // printed from a file
	SecretUnsearched  SecretKind = "unsearched"   // printed from a file that is too large to search
	SecretVariable    SecretKind = "variable"     // printed from a variable that holds a token
	SecretGitSettings SecretKind = "git-settings" // printed in a remote's URL or another setting
	SecretContainer   SecretKind = "container"    // printed with a container's environment
	SecretTraced      SecretKind = "trace"        // printed by set -x
	SecretStaged      SecretKind = "staged"       // added to git's index
)

// trace notes a value that the shell prints if it is tracing.
func (r *run) trace(values ...value.Value) {
	if r.has(xtrace) {
		r.traced = append(r.traced, values...)
	}
}

// noteTrace lists the secrets in what set -x prints of a command.
func (c *command) noteTrace() {
	if !c.tracing {
		return
	}
	taint := value.TaintOf(c.traced)
	for _, name := range c.provenance.variables(taint) {
		if text, _ := c.getenv(name); leak.IsSecretVariable(name) || leak.HoldsToken(text) {
			whole := !slices.ContainsFunc(c.traced, func(v value.Value) bool { return strings.Contains(v.String(), "${") })
			c.reveal(SecretTraced, "$"+name, whole && leak.IsToken(text))
		}
	}
	for _, f := range c.flowsIn(taint) {
		if f.from.escaped = true; f.text.HasSecret() {
			c.reveal(SecretTraced, f.from.name, false)
		}
	}
	if c.src.path != "" && (c.withholds || slices.ContainsFunc(c.traced, func(v value.Value) bool { return leak.HoldsToken(v.Text) })) {
		c.reveal(SecretTraced, c.src.path, false)
	}
}

// noteStaging lists the secret files that git add takes: by force, or because nothing ignores them.
func (in *invocation) noteStaging() {
	if in.Program != "git" || !in.isSubcommand("add", "stage", "update-index") || in.isRemote() || in.hasFlag("--dry-run", "--update") {
		return
	}
	forced := in.hasFlag("--force") || in.isSubcommand("update-index") && in.hasFlag("--add")
	if in.isSubcommand("update-index") && !forced {
		return
	}
	var targets []value.Value
	var excluded []string
	for _, operand := range in.reading.Operands {
		if pattern, found := cutAnyPrefix(operand.Text, ":!", ":^", ":(exclude)"); found {
			excluded = append(excluded, "!"+pattern)
		} else if operand.Text == ":/" {
			targets = append(targets, value.Of(in.workspaceTop()))
		} else {
			targets = append(targets, in.recall(operand))
		}
	}
	if len(targets) == 0 && (in.hasFlag("--all", "--pathspec-from-file") || len(excluded) > 0) {
		targets = append(targets, value.Of(in.workspaceTop()))
	}
	for _, target := range targets {
		for _, p := range in.paths(target, false) {
			for _, file := range in.stagedSecrets(p, forced, excluded) {
				in.reveal(SecretStaged, file, false)
			}
		}
	}
}

func (in *invocation) stagedSecrets(p Path, forced bool, excluded []string) []string {
	files, scope := in.examined(), leak.Scope{Globs: append(excluded, "!.git")}
	// Git expands the wildcards that the shell leaves, at any depth.
	isPattern := !p.Exists && strings.ContainsAny(p.Path, "*?[") && (!p.Glob || !p.Known)
	switch {
	case !forced && leak.IsSecretFile(p.Path) && files.Text(p.Path).HasSecret() && !files.Ignored(p.Path):
		return []string{p.Path}
	case !forced && p.IsDir:
		globs, spoilt := in.newlyIgnored()
		scope.Globs = append(scope.Globs, globs...)
		// Rules that the request has replaced or removed protect nothing.
		if f := in.fileAt(path.Join(in.Dir.Path, leak.GitIgnore)); f == nil || f.edited && !f.mayBeGone && !spoilt {
			scope.IgnoreFiles = []string{leak.GitIgnore}
		}
		return slices.DeleteFunc(slices.Clone(files.Below(p.Path, in.Dir.Path, scope)), func(file string) bool {
			return !leak.IsSecretFile(file) || !files.Text(file).HasSecret() || files.Standing(file) == leak.Unchanged
		})
	case !forced || p.Zone == ZoneUnknown:
		return nil
	case isPattern:
		scope.Names = []string{path.Base(p.Path)}
		p.Path = fixedPart(p.Path)
	case !p.IsDir && (leak.IsSecretFile(p.Path) || files.Text(p.Path).HasSecret()):
		return []string{p.Path}
	case !p.IsDir:
		return nil
	}
	return slices.DeleteFunc(slices.Clone(files.Below(p.Path, in.Dir.Path, scope)), func(file string) bool { return !files.Ignored(file) })
}

// newlyIgnored returns, as globs that exclude, the rules of a .gitignore that the request has written.
// Text that is added to a file with no last line end spoils that line. The globs then stand for the whole file.
func (in *invocation) newlyIgnored() (globs []string, spoilt bool) {
	const maxSize = 256 << 10
	held := in.contentOf(path.Join(in.Dir.Path, leak.GitIgnore))
	var before string
	for _, file := range held.onDisk {
		if saved, _ := in.disk.Small(file, maxSize); held.edited && len(saved) > 0 && saved[len(saved)-1] != '\n' {
			before = string(saved)
		}
	}
	for _, text := range held.texts {
		whole := text.Text
		if before != "" && !strings.HasPrefix(whole, "\n") {
			whole, spoilt = before+whole, true
		}
		for _, rule := range gitignore.Lines(whole) {
			if !strings.HasPrefix(rule, "!") && !strings.Contains(rule, value.Mark) {
				globs = append(globs, "!"+rule)
			}
		}
	}
	return globs, spoilt
}

func (in *invocation) workspaceTop() string {
	for _, top := range in.opts.Workspace {
		if realpath.Within(in.Dir.Path, top) {
			return top
		}
	}
	return in.Dir.Path
}

func cutAnyPrefix(text string, prefixes ...string) (string, bool) {
	for _, prefix := range prefixes {
		if rest, found := strings.CutPrefix(text, prefix); found {
			return rest, true
		}
	}
	return text, false
}

// noteMask finds a command that would save the mask of captured output in place of the secret.
func (c *command) noteMask() {
	isFile := func(p Path) bool { return p.Zone != ZoneStream }
	writes := c.stream(1).kind == StdinFile || slices.ContainsFunc(c.Writes, isFile) || c.Program == "git" && slices.Contains(c.Subcommand, "apply")
	if !writes || c.src.indirect {
		return
	}
	texts := slices.Clone(c.Args)
	if call := (leak.Call{Program: c.Program}); call.IsSearch() {
		texts = nil
	}
	for _, v := range c.stream(0).texts {
		// What comes through a pipe may be any of the request's text.
		if texts = append(texts, v.Text); !v.Known() && c.stream(0).kind == StdinPipe && !slices.ContainsFunc(c.origins(v.Taint), readsFiles) {
			texts = append(texts, c.request)
		}
	}
	c.WritesMask = slices.ContainsFunc(texts, leak.HoldsMask)
}

func readsFiles(o Origin) bool { return len(o.Reads) > 0 }
