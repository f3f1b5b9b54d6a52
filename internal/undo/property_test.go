package undo

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
)

// A generator writes shell text over a few names, so that commands often meet what others made.
type generator struct{ *rand.Rand }

func (g generator) pick(choices ...string) string { return choices[g.IntN(len(choices))] }

func (g generator) path() string {
	parts := make([]string, 1+g.IntN(5)/2)
	for i := range parts {
		parts[i] = g.pick("a", "a", "b", "b", "c", "d.ign", "'e f'", `$'\303\251\n'`)
	}
	return strings.Join(parts, "/")
}

// fill gives each P a path, each M a mode and each N a number. No path or link leaves the project.
func (g generator) fill(template string) string {
	var text strings.Builder
	for _, r := range template {
		switch r {
		case 'P':
			text.WriteString(g.path())
		case 'M':
			text.WriteString(g.pick("700", "755", "750", "711", "775"))
		case 'N':
			text.WriteString(strconv.Itoa(g.IntN(1000)))
		default:
			text.WriteRune(r)
		}
	}
	return text.String()
}

func (g generator) tree(entries int) string {
	var lines []string
	for range entries {
		lines = append(lines, g.fill(g.pick("mkdir -p P", "mkdir -p P", "echo N > P", "echo N > P", "echo N >> P", "ln -s P P", "chmod M P", ": > P")))
	}
	return "{ " + strings.Join(lines, " || :\n") + " || :; } 2>/dev/null\n"
}

func (g generator) command() string {
	steps := make([]string, 1+g.IntN(3))
	for i := range steps {
		steps[i] = g.fill(g.pick(
			"rm -f P P", "rm -rf P", "rm -rf P/*", "rmdir P", "mv P P", "mv -T P P", "mv P P P", "cp P P", "cp -a P P", "cp -b P P",
			"echo N > P", "echo N >> P", ": > P", "printf 'x\\0\\377' | tee P P", "touch P", "mkdir -p P", "ln -sfn P P", "chmod M P", "chmod -R M P",
			"sed -i s/^/N/ P", "sed -i.bak s/^/N/ P", "truncate -s 2 P", "for f in P P; do mv \"$f\" P; done", "find P -type f -delete",
			"(cd P && rm -f P)", "rm -f many/1*", "echo N > many/7", "mv many P",
		))
	}
	return strings.Join(steps, "; ")
}

// UNDO_SEEDS runs more of them.
func TestRandomCommandsAreUndoneToTheSameBytesModesAndLinks(t *testing.T) {
	t.Parallel()
	seeds, err := strconv.Atoi(os.Getenv("UNDO_SEEDS"))
	if err != nil {
		seeds = 9
	}
	for seed := range seeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			g := generator{rand.New(rand.NewPCG(uint64(seed), 1))}
			script := "mkdir many; for i in {1..70}; do echo $i > many/$i; done; chmod 600 many/7; echo '*.ign' > .gitignore\n" + g.tree(25)
			if seed%3 > 0 {
				script += "commit\n"
			}
			s := newSite(t, script+g.tree(12))
			time.Sleep(30 * time.Millisecond) // only files that have settled are left with git
			var ids, commands []string
			var states []map[string]string
			for range 6 {
				command, before := g.command(), s.state()
				if g.IntN(3) == 0 {
					command = opaque(command)
				}
				id := s.start(command)
				if seed%2 == 0 || g.IntN(2) == 0 {
					s.end(id)
				}
				ids, commands, states = append(ids, id), append(commands, command), append(states, before)
			}
			t.Log(strings.Join(commands, "\n"))
			for i, id := range slices.Backward(ids) {
				after := s.state()
				if fmt.Sprint(after) == fmt.Sprint(states[i]) {
					continue
				}
				undone := s.mustUndo(id)
				s.wantState(states[i], "undoing "+commands[i])
				if g.IntN(3) == 0 {
					redone := s.mustUndo(undone.ID)
					s.wantState(after, "redoing "+commands[i])
					s.mustUndo(redone.ID)
					s.wantState(states[i], "undoing again "+commands[i])
				}
			}
		})
	}
}
