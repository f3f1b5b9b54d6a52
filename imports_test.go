package guardexec_test

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"testing"
)

const (
	modulePath = "github.com/guardexec/guardexec"
	opaModule  = "github.com/open-policy-agent/opa"
	natsServer = "github.com/nats-io/nats-server"
)

// sourcePackage is a package without its tests, with the files of every platform.
type sourcePackage struct {
	// imports names the module's own packages by their folder, and the root ".".
	imports      []string
	files, lines int
}

// sourceTree holds the packages by folder.
type sourceTree map[string]sourcePackage

func readSourceTree(t *testing.T) sourceTree {
	t.Helper()
	tree := sourceTree{}
	err := fs.WalkDir(os.DirFS("."), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || name == ".":
			return err
		case entry.IsDir() && (entry.Name() == "testdata" || entry.Name() == "node_modules" || entry.Name()[0] == '.'):
			return fs.SkipDir
		case path.Ext(name) != ".go" || strings.HasSuffix(name, "_test.go"):
			return nil
		}
		text, err := os.ReadFile(name)
		if err != nil {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), name, text, parser.ImportsOnly)
		if err != nil {
			return err
		}
		pkg := tree[path.Dir(name)]
		pkg.files++
		pkg.lines += strings.Count(string(text), "\n")
		for _, spec := range file.Imports {
			imported, _ := strconv.Unquote(spec.Path.Value) // the parser has checked it
			if rest, own := strings.CutPrefix(imported, modulePath); own {
				imported = path.Clean("." + rest)
			}
			if !slices.Contains(pkg.imports, imported) {
				pkg.imports = append(pkg.imports, imported)
			}
		}
		tree[path.Dir(name)] = pkg
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return tree
}

// wantNoLink fails, with the chain of imports, if a package links any of the others.
func (tree sourceTree) wantNoLink(t *testing.T, from string, others ...string) {
	t.Helper()
	if tree[from].files == 0 {
		t.Errorf("there is no package %s", from)
	}
	seen := map[string]bool{}
	var follow func(name, chain string)
	follow = func(name, chain string) {
		for _, imported := range tree[name].imports {
			if inFolder(imported, others...) {
				t.Errorf("%s must not lead to %s", chain, imported)
			} else if !seen[imported] {
				seen[imported] = true
				follow(imported, chain+" → "+imported)
			}
		}
	}
	follow(from, from)
}

func inFolder(name string, folders ...string) bool {
	return slices.ContainsFunc(folders, func(folder string) bool { return name == folder || strings.HasPrefix(name, folder+"/") })
}

// The levels, from the bottom up. A package imports from its own level and below.
const (
	helperLevel = iota
	partLevel
	pipelineLevel
	engineLevel
	frontDoorLevel
)

var levelNames = []string{"a helper for text or files", "a part", "the pipeline", "the engine", "a front door"}

func levelOf(name string) int {
	switch {
	case inFolder(name, "internal/agent/hosts"): // it only describes each agent's formats
		return partLevel
	case inFolder(name, ".", "cmd", "examples", "internal/agent", "internal/approval/ui/console", "internal/testing"):
		return frontDoorLevel
	case inFolder(name, "internal/engine", "internal/exec/gatejudge"): // it puts each exec that the gate caught to the pipeline
		return engineLevel
	case inFolder(name, "internal/pipeline"):
		return pipelineLevel
	case inFolder(name, "internal/text/brief", "internal/text/explain", "internal/text/tokenmask"): // they know of findings or programs
		return partLevel
	case inFolder(name, "internal/text", "internal/files"):
		return helperLevel
	}
	return partLevel
}

func TestImportsPointDown(t *testing.T) {
	t.Parallel()
	tree := readSourceTree(t)
	for name, pkg := range tree {
		for _, imported := range pkg.imports {
			if from, to := levelOf(name), levelOf(imported); tree[imported].files > 0 && to > from {
				t.Errorf("%s (%s) imports %s (%s), which is above it", name, levelNames[from], imported, levelNames[to])
			}
		}
	}
}

func TestImportsKeepTheStagesApart(t *testing.T) {
	t.Parallel()
	tree, stages := readSourceTree(t), []string{"parse", "policy", "broker", "secrets", "runner", "audit"}
	for _, stage := range stages {
		tree.wantNoLink(t, stage, slices.DeleteFunc(slices.Clone(stages), func(other string) bool {
			return other == stage || stage == "policy" && other == "parse"
		})...)
	}
}

func TestImportsKeepOPAAndTheNATSServerOffThePath(t *testing.T) {
	t.Parallel()
	tree := readSourceTree(t)
	for _, name := range []string{
		"cmd/guardexec-hook", "internal/pipeline", "internal/agent/hooks", "internal/config", "internal/config/secretconf",
		"internal/auditlog", "internal/service", "audit", "policy",
	} {
		tree.wantNoLink(t, name, opaModule, natsServer)
	}
	for name, pkg := range tree {
		for _, imported := range pkg.imports {
			if inFolder(imported, natsServer) && !inFolder(name, "internal/service/server", "internal/testing/testnats") {
				t.Errorf("%s imports %s, which is for internal/service/server alone", name, imported)
			}
		}
	}
}

func TestImportsKeepSlackInItsOwnProgram(t *testing.T) {
	t.Parallel()
	tree := readSourceTree(t)
	for name := range tree {
		if name != "cmd/guardexec-slack" {
			tree.wantNoLink(t, name, "github.com/slack-go", "github.com/gorilla/websocket")
		}
	}
	tree.wantNoLink(t, "cmd/guardexec-slack", opaModule, natsServer)
}

func TestTheLayoutStaysSmall(t *testing.T) {
	t.Parallel()
	tree := readSourceTree(t)
	if files := tree["."].files; files > 10 {
		t.Errorf("the root has %d source files, and may have 10", files)
	}
	folders, lines := map[string]bool{}, 0
	for name, pkg := range tree {
		if rest, ok := strings.CutPrefix(name, "internal/"); ok {
			folders[strings.Split(rest, "/")[0]] = true
		}
		if inFolder(name, "internal/pipeline") {
			lines += pkg.lines
		}
	}
	if len(folders) > 20 {
		t.Errorf("internal/ has %d folders, and may have 20", len(folders))
	}
	if lines >= 1000 {
		t.Errorf("internal/pipeline has %d source lines, and must stay under 1,000", lines)
	}
}
