package spec

import (
	"slices"
	"strings"
	"unicode"
)

// judgeTask guesses from its name whether a task reaches outside the project.
// The guess stands unless the caller reads the body and finds it Plain.
func (r *run) judgeTask(arg Arg) {
	if isAssignment(arg.Text) {
		return
	}
	if !arg.known() {
		r.unknown("argument", arg, "it names the task to run")
		return
	}
	for _, effect := range taskEffects(arg.Text) {
		if !r.does(effect) {
			r.Guessed = append(r.Guessed, effect)
			r.add(effect)
		}
	}
}

// Builds that only compile or check, as against those that run the project's code.
const (
	compilers          = "tsc,cc,gcc,g++,c++,clang,clang++,rustc,javac,gofmt,esbuild,eslint,prettier,ruff,black,mypy,shellcheck"
	compilingCommands  = "go build,go vet,go fmt,cargo build,cargo check,cargo fmt,cargo clippy,vite build"
	effectsInPlainView = "read-only,queries,dry-run,wraps,shell-state,edits"
)

// Plain reports whether a command, which is known, can do no more than its facts say.
func Plain(program string, subcommand, effects []string) bool {
	compiles := matchWord(compilers, program) > 0 || matchWord(compilingCommands, program+" "+strings.Join(subcommand, " ")) > 0
	return !slices.ContainsFunc(effects, func(effect string) bool {
		return matchWord(effectsInPlainView, effect) == 0 && (effect != string(Builds) || !compiles)
	})
}

func hasWord(words []string, names string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return matchWord(names, word) > 0 })
}

func taskEffects(name string) []Effect {
	words := taskWords(name)
	has := func(names string) bool { return hasWord(words, names) }
	if len(words) == 0 || strings.ContainsAny(name, "/") && strings.Contains(name, ".") {
		return nil // a file to make
	}
	const inspecting = "test,tests,check,lint,validate,verify,status,plan,diff,preview,list,show,dry,dryrun,help,notes"
	mixed := has("and,then") || has("db,database") && has("drop,reset,purge,wipe")
	if !mixed && (matchWord("test,tests,check,lint,validate,verify", words[0]) > 0 ||
		matchWord(inspecting, words[len(words)-1]) > 0 && !has("deploy,publish") || has("dry,dryrun")) {
		return nil
	}
	switch {
	case has("db,database,schema,prisma,ecto,fixture,fixtures") && has("drop,reset,push,seed,wipe,purge,truncate,rollback,restore,load,setup,create,prepare,nuke,destroy,fresh,down,up"),
		destroysDatabase(words, false),
		has("migrate,dropdb,resetdb,flyway*,liquibase*"), has("migration,migrations") && has("run,up,down,revert,apply"):
		return []Effect{ChangesDatabase}
	case has("deploy,redeploy,undeploy,destroy,provision,rollout,rollback,promote,nuke"),
		has("terraform,tf,infra,k8s,kube,helm,cluster") && has("apply,up,down,delete,install,upgrade,teardown"):
		return []Effect{ChangesInfrastructure}
	case has("publish,unpublish,upload,ship") && !has("local"), has("push") && !has("pre"),
		has("release") && !has("build,assemble,bundle,compile,package,install"):
		return []Effect{Publishes}
	}
	return nil
}

// taskWords splits db:drop, deploy-prod and publishToCentral into lower-case words.
func taskWords(name string) []string {
	var spaced strings.Builder
	previous := ' '
	for _, c := range name {
		if unicode.IsUpper(c) && unicode.IsLower(previous) {
			spaced.WriteByte(' ')
		}
		spaced.WriteRune(unicode.ToLower(c))
		previous = c
	}
	return strings.FieldsFunc(spaced.String(), func(c rune) bool { return !unicode.IsLetter(c) && !unicode.IsDigit(c) })
}
