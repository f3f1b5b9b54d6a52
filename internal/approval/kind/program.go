package kind

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/guardexec/guardexec/internal/reader/spec"
	"github.com/guardexec/guardexec/internal/text/shellquote"
	"github.com/guardexec/guardexec/parse"
	"github.com/guardexec/guardexec/policy"
)

var (
	plainWord   = pattern(`^[a-zA-Z][a-zA-Z0-9]*([:_-][a-zA-Z0-9]+)*$`)
	letters     = pattern(`[A-Z]?[a-z]+|[A-Z]+`)
	packageName = pattern(`^(@[\w.-]+/)?\w[\w.+-]*(\[[\w,-]+\])?([@=<>~!]+(workspace:)?[\w.*^~<>=,+-]+)?$`)
	modulePath  = pattern(`^([\w-]+\.[\w.-]+)/[\w./-]+(@[\w.+-]+)?$`)
	otherHost   = pattern(`^[\w.-]+@[\w.-]+(:|$)|^\d+\.\d+\.\d+\.\d+(:|$)`)
)

func destructive(text string) bool {
	return slices.ContainsFunc(letters().FindAllString(text, -1), among("destructive"))
}

// nameProgram adds the program itself, if the policy would not have allowed it.
func (c *command) nameProgram() error {
	switch file := c.Executable; {
	case c.Program == "" && slices.ContainsFunc(c.Unknowns, func(u parse.Unknown) bool { return u.Kind == parse.UnknownProgram }):
		return errUnknown
	case c.Program == "", c.Indirect, c.Known && !c.ByPath, inside(file), c.Known && is("installed-programs", file.Path):
		return nil
	case c.ByPath && c.place != "" && areaOf(file.Path).work:
		c.worksOn(c.place)
		return c.placed(file)
	case c.ByPath && c.Known && file.Known && !file.Created:
		c.addPlain("run", "use "+file.Path+" as "+c.Program, file.Path)
		return nil
	}
	return c.unknownProgram()
}

// unknownProgram names a program that no spec describes, by its leading words.
func (c *command) unknownProgram() error {
	if len(c.Wrappers) > 0 && c.Wrappers[len(c.Wrappers)-1] == "tmux" && oneOf(c.Program, "Enter", "C-m", "C-c") && len(c.Args) == 0 {
		c.inMultiplexer() // the name of a key
		return nil
	}
	name := c.Program
	if c.ByPath {
		if name = c.Executable.Path; !c.Executable.Known || c.Executable.Created {
			return errUnknown
		}
	}
	words, err := c.leadingWords(name, c.Args)
	if err != nil {
		return err
	}
	// What it does with its input is not known, so the input must be no secret.
	if err := c.takesNoSecret(); err != nil {
		return err
	}
	if c.Stdin == parse.StdinHeredoc || c.Stdin == parse.StdinPipe || c.Stdin == parse.StdinFile || c.Stdin == parse.StdinRequest {
		if destructive(c.input.Request.Command) && c.Stdin != parse.StdinFile {
			return errDestructive
		}
		c.add("feed", "give input to `"+words+"`", words)
	}
	c.add("run", "run `"+words+"`", words)
	return nil
}

func (c *command) takesNoSecret() error {
	if names := c.inherited(); len(names) > 0 {
		return fmt.Errorf("it is given $%s", names[0])
	}
	for _, origin := range c.Inputs {
		if slices.ContainsFunc(origin.Reads, func(read parse.Path) bool { return namesSecret(read.Path) }) ||
			slices.Contains(origin.Effects, string(spec.ReadsCredentials)) || slices.Contains(origin.Effects, string(spec.DumpsEnvironment)) {
			return errSecret
		}
	}
	return nil
}

// leadingWords is a program with what may be its subcommand, and with every
// argument that could send it elsewhere or make it do more.
func (c *command) leadingWords(name string, args []string) (string, error) {
	const most = 3
	words, extras, open := []string{name}, []string{}, true
	if destructive(c.Program) {
		return "", errDestructive
	}
	for i, arg := range args {
		flag, value, assigned := strings.Cut(arg, "=")
		isFlag, afterFlag := strings.HasPrefix(arg, "-"), i > 0 && strings.HasPrefix(args[i-1], "-") && !strings.Contains(args[i-1], "=")
		if !isFlag || !assigned {
			value = arg
		}
		switch address, err := url.Parse(value); {
		case destructive(arg) && (!strings.Contains(arg, ".") || strings.ContainsAny(arg, " =") || isFlag), oneOf(arg, "-rf", "-fr"):
			return "", errDestructive
		case namesSecret(arg) && !plainWord().MatchString(arg):
			return "", errSecret
		case c.unsure(arg) && (strings.IndexAny(arg, "$`…") == 0 || strings.Contains(arg, "://") || isFlag):
			return "", errUnknown
		case isFlag && is("steering-flags", flag) && !assigned && i+1 < len(args) && !strings.HasPrefix(args[i+1], "-"):
			extras = append(extras, flag+"="+args[i+1])
		case isFlag && (is("steering-flags", flag) || is("weighty-flags", flag)) && arg != "-h":
			extras = append(extras, arg)
		case err == nil && address.Host != "":
			extras = append(extras, address.Scheme+"://"+address.Host)
		case otherHost().MatchString(value), c.strays(value):
			extras = append(extras, value)
		case isFlag, afterFlag && is("steering-flags", args[i-1]):
		case open && plainWord().MatchString(arg):
			words = append(words, arg)
			open = len(words) <= most && (afterFlag || !is("reading-verbs", arg))
		case is("weighty-words", arg), is("weighty-words", strings.TrimLeft(arg, "-")):
			extras = append(extras, arg)
		}
	}
	if strings.ContainsAny(strings.Join(extras, ""), " \t\n'\"\\") && holdsCredential(append([]string{c.Program}, args...)...) {
		return "", errSecret
	}
	slices.Sort(extras)
	contexts, err := c.contexts()
	return shellquote.Join(slices.Concat(words, slices.Compact(extras), contexts)), err
}

// strays reports whether a word is a path outside the workspace and temp.
func (c *command) strays(word string) bool {
	if strings.ContainsAny(word, " \n") || !strings.HasPrefix(word, "/") && !strings.HasPrefix(word, "~") && !strings.Contains(word, "../") && word != ".." {
		return false
	}
	if c.place != "" {
		return !areaOf(word).work || strings.Contains(word, "..")
	}
	below := func(dir string) bool { return dir != "" && strings.HasPrefix(word+"/", dir+"/") }
	temp := below("/tmp") && !below(c.input.Request.Home) || word == "/dev/null"
	return strings.Contains(word, "..") || !temp && !below(c.input.Request.Workspace)
}

// contexts names the cluster, the cloud account and the Terraform workspace. A context's name alone may stand for any server.
func (c *command) contexts() (words []string, err error) {
	// No kind but a push's holds the branch.
	if c.Unsettled && c.Program != "git" && c.Program != "gh" || c.isReconfigured() && !c.does(spec.ChangesSettings) && c.Family != spec.KubernetesFamily {
		return nil, errUnsettled
	}
	for _, context := range [][2]string{
		{"context", c.Context.KubeContext}, {"server", c.Context.KubeServer}, {"namespace", c.Context.KubeNamespace},
		{"profile", c.Context.CloudProfile}, {"workspace", c.Context.TerraformWorkspace},
	} {
		if context[1] != "" {
			words = append(words, context[0]+"="+context[1])
		}
	}
	return words, nil
}

// operationWords is a command as its spec reads it: the same operation on the same things, in any spelling.
func (c *command) operationWords() (string, error) {
	if !c.Known {
		return c.leadingWords(c.Program, c.Args)
	}
	if holdsCredential(append([]string{c.Program}, c.Args...)...) {
		return "", errSecret
	}
	if len(c.Unknowns) > 0 || len(c.Inputs) > 0 || c.Stdin == parse.StdinHeredoc || c.Stdin == parse.StdinRequest || c.Stdin == parse.StdinFile {
		return "", errUnknown
	}
	words := slices.Concat([]string{c.Program}, c.Subcommand)
	for _, flag := range slices.DeleteFunc(c.flagNames(), among("idle-flags")) {
		if flag == "-d" && strings.Contains(c.name(), "compose") {
			continue
		}
		if words = append(words, flag); len(c.Flags[flag]) > 0 {
			words[len(words)-1] += "=" + strings.Join(c.Flags[flag], ",")
		}
	}
	words = append(words, c.Operands...)
	// The --rm of a container only tidies up after it.
	if slices.ContainsFunc(words, func(word string) bool { return word != "--rm" && destructive(word) }) || is("planners", c.Program) ||
		c.does(spec.RewritesHistory, spec.DiscardsWork) || slices.Contains(c.Subcommand, "down") && c.has("-v", "--volumes") {
		return "", errDestructive
	}
	contexts, err := c.contexts()
	return shellquote.Join(append(words, contexts...)), cmp.Or(err, c.takesNoSecret())
}

// operation names a change to a machine or a service, which is never widened to other operands.
func (c *command) operation() error {
	if c.does(spec.Uploads) && c.Program != "ssh" || c.does(spec.Publishes) && c.Program != "gh" && oneOf("publish", c.Subcommand...) {
		return errUpload
	}
	if c.does(spec.ChangesDatabase) && len(c.Reads) > 0 {
		return errors.New("what it does to the database is in a file")
	}
	if c.Program == "ssh" && len(c.Operands) > 0 {
		return c.forwards()
	}
	if c.copiesToContainer() {
		return c.copy()
	}
	words, err := c.operationWords()
	if err == nil && c.place != "" && !strings.Contains(c.name(), "compose") {
		c.add("run", "run `"+words+"`", words)
	} else if err == nil {
		c.add("run", fmt.Sprintf("run `%s` in %s", words, c.Dir.Path), words, c.Dir.Path)
	}
	return err
}

// forwards names the ports of another machine that ssh brings here.
func (c *command) forwards() error {
	account, err := c.account(c.Operands[0])
	if err != nil || c.has("-R", "-D", "-g") || slices.ContainsFunc(c.values("-L"), c.unsure) {
		return errOption
	}
	for _, forward := range c.values("-L") {
		c.addPlain("forward", fmt.Sprintf("forward %s through %s", forward, account), forward, account)
	}
	return nil
}

// packages names adding packages by name, from the registry that the manager uses anyway.
func (c *command) packages() error {
	if !c.does(spec.AddsPackages) {
		return errors.New("it installs what the request itself writes")
	}
	if len(c.Unknowns) > 0 {
		return errUnknown
	}
	if c.does(spec.Wraps) && len(c.Operands) > 0 { // as npx does, which also runs it
		words := shellquote.Join(slices.Concat([]string{c.Program}, c.Subcommand, c.values("--package", "--from", "--with"), c.Operands[:1]))
		c.add("fetch-tool", "fetch and run `"+words+"`", words)
		return nil
	}
	if len(c.Subcommand) == 0 || !is("adding-verbs", c.Subcommand[len(c.Subcommand)-1]) || c.has("--force") || len(c.Operands) == 0 {
		return c.operation()
	}
	words := []string{c.Program}
	for _, flag := range c.flagNames() {
		steers := len(c.Flags[flag]) > 0 || len(flag) > 2 && (is("steering-flags", flag) || is("weighty-flags", flag)) || oneOf(flag, "-g", "-i", "-f", "-o", "--git", "--path")
		if steers && !is("package-flags", flag) {
			words = append(words, strings.TrimSuffix(flag+"="+strings.Join(c.Flags[flag], ","), "="))
		}
	}
	for _, operand := range c.Operands {
		if module := modulePath().FindStringSubmatch(operand); module != nil && c.Program == "go" {
			continue
		}
		if !packageName().MatchString(operand) || archive().MatchString(operand) {
			words = append(words, operand)
		}
	}
	manager := shellquote.Join(words)
	c.add("add-packages", "add packages by name with `"+manager+"`", manager)
	return nil
}

var archive = pattern(`\.(whl|tgz|gz|zip|deb|rpm|gem)$`)

// privilege names sudo by what it starts, which must be a described program that names no file to change.
func (c *command) privilege() error {
	started := c.started()
	if c.Program != "sudo" || len(started) == 0 || !every(c.flagNames(), func(flag string) bool { return oneOf(flag, "--non-interactive", "-n") }) {
		return errors.New("more privilege is given one command at a time")
	}
	for _, inner := range started {
		if !inner.Known || inner.ByPath || inner.Code.Source != parse.CodeNone || inner.does(spec.Wraps, spec.Builds, spec.InstallsDeclared) || len(inner.Writes)+len(inner.Deletes) > 0 {
			return errors.New("more privilege is given one command at a time")
		}
		words := inner.name()
		for _, read := range inner.Reads {
			words += " " + read.Path
		}
		c.addPlain("sudo", "run `"+words+"` as root", words)
	}
	return nil
}

// withSecrets names a secret manager's wrapper by its options and by the project's task that it starts.
func (c *command) withSecrets() error {
	started := c.started()
	if !c.does(spec.Wraps) || !c.does(spec.ReadsCredentials) || len(started) == 0 || len(c.Reads) > 0 || !inside(c.Dir) {
		return errSecret
	}
	end := slices.Index(c.Args, "--")
	if end < 0 || slices.ContainsFunc(c.Args[:end], c.unsure) {
		return errUnknown
	}
	manager := shellquote.Join(append([]string{c.Program}, c.Args[:end]...))
	for _, inner := range started {
		task := slices.Concat([]string{inner.Program}, inner.Subcommand, inner.Operands[:min(1, len(inner.Operands))])
		what := "`" + shellquote.Join(task) + "`"
		switch script := inner.Code.File; {
		case slices.ContainsFunc(task, inner.unsure):
			return errUnknown
		case slices.ContainsFunc(task, among("test-words")) && (inner.does(spec.Builds) || slices.ContainsFunc(inner.started(), func(tool *command) bool { return tool.does(spec.Builds) })):
			what = "tests"
		case !inner.does(spec.Builds) && (script.Zone != parse.ZoneWorkspace || script.Created):
			return errSecret
		}
		c.add("with-secrets", fmt.Sprintf("run %s with the secrets that `%s` gives this project", what, manager), what, manager)
	}
	return nil
}

// variables names a setting that the policy distrusts, by its value.
func (c *command) variables(finding policy.Finding, all []policy.Finding) error {
	const listedAtMost = 5
	if len(slices.DeleteFunc(slices.Clone(all), func(f policy.Finding) bool { return f.Rule != finding.Rule })) >= listedAtMost {
		return noKindFor(finding)
	}
	named := false
	for _, variable := range c.Env {
		if !slices.Contains(strings.Fields(strings.ReplaceAll(finding.Reason, ",", " ")), variable.Name) {
			continue
		}
		named = true
		added := strings.NewReplacer("${"+variable.Name+":-}", "", "${"+variable.Name+"}", "", "$"+variable.Name, "").Replace(variable.Value)
		switch entries := strings.FieldsFunc(added, func(r rune) bool { return r == ':' }); {
		case !variable.Known && strings.ContainsAny(added, "$`…"):
			return errUnknown
		case c.place != "" && (is("search-paths", variable.Name) || variable.Name == "PATH") && every(entries, func(dir string) bool { return (areaOf(dir).work || is("toolchain-dirs", dir)) && !wanders(dir) }):
			c.worksOn(c.place)
		default:
			c.addPlain("set", "set "+variable.Name+"="+variable.Value, variable.Name, variable.Value)
		}
	}
	if !named {
		return noKindFor(finding)
	}
	return nil
}
