package parse

import (
	"path"
	"slices"
	"strings"

	"github.com/guardexec/guardexec/internal/reader/spec"
	"github.com/guardexec/guardexec/parse/internal/leak"
	"github.com/guardexec/guardexec/parse/internal/value"
)

// environmentName is the spring of a program that prints the whole environment.
const environmentName = "environment"

// listings returns the secrets that a program prints without being given a file.
func (in *invocation) listings() []flow {
	one := func(kind SecretKind, name string, text leak.Text) []flow {
		if !text.HasSecret() {
			return nil
		}
		return []flow{{in.spring(kind, name), text}}
	}
	switch {
	case in.Program == "printenv" && len(in.Operands) > 0:
		return in.variableFlows(in.Operands)
	case (in.Program == "env" || in.Program == "printenv") && len(in.args) == 0:
		return []flow{{in.spring(SecretVariable, environmentName), leak.OfEnvironment(in.opts.Env)}}
	case in.Program == "git" && !in.isRemote() && len(in.Subcommand) > 0:
		if slices.Contains([]string{"remote", "config", "ls-remote", "var"}, in.Subcommand[0]) {
			listed := in.specs.GitListing(spec.Call{Program: in.Program, Args: in.specArgs(), Machine: in})
			return one(SecretGitSettings, "git's settings", leak.OfSettings(listed).Shifted())
		}
		if in.isSubcommand("diff") && in.showsChanges() && !in.hasFlag("--cached", "--staged", "--no-index") {
			return in.unstagedSecrets()
		}
	case in.Family == "kubernetes" && in.getsWorkload():
		return one(SecretContainer, "a pod's environment", in.workload())
	case in.Family == "container" && in.inspectsContainer():
		return one(SecretContainer, "a container's environment", in.inspection())
	case in.Family == "container" && in.printsComposeFile() && in.composeHasSecrets():
		return one(SecretContainer, "the services' environment", leak.OfCompose())
	}
	return nil
}

// valuesAfter returns the values of flags that a spec may have taken for switches.
func (in *invocation) valuesAfter(flags ...string) (values []value.Value) {
	for i, arg := range in.args {
		for _, flag := range flags {
			if arg.Is(flag) && i+1 < len(in.args) {
				values = append(values, in.args[i+1])
			} else if strings.HasPrefix(arg.Text, flag+"=") {
				values = append(values, arg.From(len(flag)+1))
			} else if len(flag) == 2 && len(arg.Text) > 2 && strings.HasPrefix(arg.Text, flag) {
				values = append(values, arg.From(2))
			}
		}
	}
	return values
}

func (in *invocation) inspectsContainer() bool {
	engine := slices.Contains([]string{"docker", "podman", "nerdctl", "finch", "crictl"}, in.Program)
	otherType := slices.ContainsFunc(in.valuesAfter("--type"), func(v value.Value) bool {
		return v.Is("image") || v.Is("network") || v.Is("volume") || v.Is("node")
	})
	return engine && in.isSubcommand("inspect", "container inspect", "service inspect") && !otherType && !in.hasFlag("--help")
}

func (in *invocation) inspection() leak.Text {
	formats := in.valuesAfter("-f", "--format")
	switch {
	case in.Program == "crictl", len(formats) > 1, len(formats) == 1 && !formats[0].Known(), in.hasFlag("--pretty"):
		return leak.Secret()
	case len(formats) == 1:
		return leak.OfInspection(formats[0].Text)
	}
	return leak.OfInspection("")
}

func (in *invocation) getsWorkload() bool {
	return in.isSubcommand("get") && slices.ContainsFunc(in.Operands, leak.NamesWorkload)
}

func (in *invocation) workload() leak.Text {
	return leak.OfWorkload(strings.Join(slices.Concat(in.Flags["--output"], in.Flags["--template"]), " "))
}

// unstagedSecrets returns the secrets in the tracked files that git diff would show.
func (in *invocation) unstagedSecrets() (flows []flow) {
	roots := in.namedReads()
	if len(roots) == 0 {
		roots = []Path{{Path: in.workspaceTop(), IsDir: true}}
	}
	files, scope := in.examined(), leak.Scope{IgnoreFiles: []string{leak.GitIgnore}, Globs: []string{"!.git"}}
	for _, root := range roots {
		if !root.IsDir {
			continue
		}
		for _, name := range files.Below(root.Path, in.Dir.Path, scope) {
			if text := files.Text(name); text.HasSecret() && files.Standing(name) == leak.Modified {
				flows = append(flows, flow{in.spring(SecretFile, name), text.Shifted()})
			}
		}
	}
	return flows
}

func (in *invocation) printsComposeFile() bool {
	words := strings.TrimPrefix(strings.Join(in.Subcommand, " "), "compose ")
	isCompose := strings.HasSuffix(in.Program, "-compose") || len(in.Subcommand) == 2
	return isCompose && (words == "config" || words == "convert" || words == "stack config") && len(in.Writes) == in.redirectedWrites &&
		!in.hasFlag("-q", "--quiet", "--services", "--volumes", "--images", "--profiles", "--networks", "--models", "--hash", "--help")
}

// composeHasSecrets is false only for files that were read, and that neither hold a secret nor bring one in.
func (in *invocation) composeHasSecrets() bool {
	files := in.valuesAfter("-f", "--file", "-c", "--compose-file")
	if _, set := in.Getenv("COMPOSE_FILE"); set || in.isRemote() || in.hasFlag("--project-directory", "--env-file") {
		return true
	}
	if len(files) == 0 {
		for _, name := range strings.Fields("compose compose.override docker-compose docker-compose.override") {
			for _, file := range []string{name + ".yaml", name + ".yml"} {
				if exists, _ := in.Stat(file); exists {
					files = append(files, value.Of(file))
				}
			}
		}
	}
	return len(files) == 0 || slices.ContainsFunc(files, func(file value.Value) bool {
		content, known := in.ReadFile(file.Text)
		dotenv := in.examined().Text(path.Join(path.Dir(in.locate(file, true).Path), ".env"))
		if in.hasFlag("--environment", "--variables") {
			return true
		}
		return !known || leak.ComposeHasSecrets(string(content), dotenv, !in.hasFlag("--no-interpolate"))
	})
}
