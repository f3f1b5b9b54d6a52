package spec

import (
	"slices"
	"strings"
	"unicode"
)

// judgeTask guesses from its name whether a task reaches outside the project.
// The recipe itself is out of sight, except to the exec gate.
func (r *run) judgeTask(arg Arg) {
	if isAssignment(arg.Text) {
		return
	}
	if !arg.known() {
		r.unknown("argument", arg, "it names the task to run")
		return
	}
	r.add(taskEffects(arg.Text)...)
}

func taskEffects(name string) []Effect {
	words := taskWords(name)
	has := func(names string) bool {
		return slices.ContainsFunc(words, func(word string) bool { return matchWord(names, word) > 0 })
	}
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
	case has("db,database,schema,prisma") && has("drop,reset,push,seed,wipe,purge,truncate,rollback,restore,load,setup,create,prepare,nuke,destroy,fresh,down,up"),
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
