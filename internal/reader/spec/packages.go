package spec

import (
	"encoding/json"
	"strings"
)

// unixFamilies hold programs that come with a system. A package or module
// that shares the name of one is something else.
const unixFamilies = "files,text,system,wrapper,shell,editor,network,media"

// startPackage runs the program of a package, as npx does, which fetches a
// package that is not installed or that is named with a version or a source.
func (r *run) startPackage(args []Arg) {
	name := args[0].Text
	if end := strings.IndexAny(name[min(1, len(name)):], "@=<>["); end >= 0 {
		name = name[:end+1]
		r.add(AddsPackages)
	}
	isPath := strings.IndexAny(name, "./") == 0
	if strings.Contains(name, ":") || strings.Contains(name, "/") && !isPath {
		name = r.packageProgram(name)
	}
	if _, installed := r.installedTool(name); !installed && matchWord(unixFamilies, r.set.read(Call{Program: name}, maxDepth).Family) > 0 {
		r.add(AddsPackages)
	}
	r.startTool(append([]Arg{args[0].with(name)}, args[1:]...))
}

// startTool runs a program that may be among the project's dependencies.
func (r *run) startTool(args []Arg) {
	if path, installed := r.installedTool(args[0].Text); installed && !r.set.describes(args[0].Text) {
		args = append([]Arg{args[0].with(path)}, args[1:]...)
	}
	r.start(args)
}

func (r *run) installedTool(name string) (string, bool) {
	for _, dir := range []string{"node_modules/.bin/", ".venv/bin/"} {
		if name != "" && !strings.Contains(name, "/") && r.exists(dir+name) {
			return dir + name, true
		}
	}
	return "", false
}

// packageProgram returns the program of a scoped package. Anyone can publish
// @someone/prettier, so only the scopes of known tools count.
func (r *run) packageProgram(name string) string {
	switch name {
	case "@biomejs/biome":
		return "biome"
	case "@playwright/test":
		return "playwright"
	case "@angular/cli":
		return "ng"
	case "@tailwindcss/cli":
		return "tailwindcss"
	case "@changesets/cli":
		return "changeset"
	case "@nestjs/cli":
		return "nest"
	case "@typescript/native-preview":
		return "tsgo"
	}
	r.add(AddsPackages)
	return strings.NewReplacer("/", "-", "@", "").Replace(name)
}

// readScriptOrTool reads "yarn NAME" and "go tool NAME", where NAME is a
// script of the project or else a program.
func readScriptOrTool(r *run) {
	if len(r.Operands) == 0 || r.lost || !r.does(Builds) || r.meaning.Operands != "text..." {
		return
	}
	name := r.Operands[0]
	var manifest struct{ Scripts map[string]string }
	text, _ := r.content(literal("package.json"))
	_ = json.Unmarshal([]byte(text), &manifest) // without a manifest, nothing is a script
	const usualScripts = "test,watch,script,sync,serve,open,type,format,dev,start,stop,build,migrate,bundle,pack,prepare"
	_, isScript := manifest.Scripts[name.Text]
	if isScript || !r.set.describes(name.Text) || matchWord(usualScripts, name.Text) > 0 {
		r.judgeTask(name)
		return
	}
	r.add(Wraps)
	r.start(r.Operands)
}

// readPip tells what a project declares from packages that are named.
func readPip(r *run) {
	if !r.does(InstallsDeclared) {
		return
	}
	for _, wanted := range append(r.values("--editable"), r.Operands...) {
		path, _, _ := strings.Cut(wanted.Text, "[")
		if path == "." || strings.HasPrefix(path, "./") || strings.Contains(path, "/") && r.exists(path) {
			r.touch(wanted.with(path), Writes, false) // it is built in place
		} else {
			r.drop(InstallsDeclared)
			r.add(AddsPackages)
		}
	}
}
