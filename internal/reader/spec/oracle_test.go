package spec

import (
	"os/exec"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/guardexec/guardexec/internal/testing/testbin"
)

func scriptOf(pieces ...string) *rapid.Generator[string] {
	return rapid.Map(rapid.SliceOfN(rapid.SampledFrom(pieces), 1, 9), func(parts []string) string { return strings.Join(parts, "") })
}

// With --sandbox, GNU sed refuses a script that reads, writes or runs anything.
func TestNoSedScriptThatRealSedRefusesInItsSandboxLooksPlain(t *testing.T) {
	t.Parallel()
	testbin.NeedFeature(t, exec.Command("sed", "--sandbox", "p", "/dev/null").Run())
	scripts := scriptOf("s/a/b/", "s/", "s,", "y/", "/", ",", "[", "]", "[:alpha:]", "^", `\`, ";", "\n", " ", "{", "}", "#", "!", "1", "$",
		"a", "i", ":", "b", "p", "q", "g", "I", "e", ";e", "w x", "r x")
	rapid.Check(t, func(rt *rapid.T) {
		script := scripts.Draw(rt, "script")
		actions, valid := parseSed(script)
		if !valid || actions.opaque || len(actions.reads)+len(actions.writes)+len(actions.commands) > 0 {
			return
		}
		if output, _ := exec.Command("sed", "--sandbox", "-n", "-e", script, "/dev/null").CombinedOutput(); strings.Contains(string(output), "sandbox") {
			rt.Errorf("%q: %s", script, output)
		}
	})
}

// With -W dump, mawk lists the code of a program without running it.
func TestNoAwkProgramInWhichRealAwkFindsSystemLooksPlain(t *testing.T) {
	t.Parallel()
	testbin.Need(t, "mawk")
	bodies := scriptOf("x", "1", "1e", "0x", ".", "$", "++", "/", "/=", `"`, `/"/`, `"/"`, "[", "]", "(", ")", `\`, "#", ";", "\n", " ", "~",
		"if (x)", "print ", "length", "}{", `system("true")`, `;system("true");`)
	rapid.Check(t, func(rt *rapid.T) {
		program := "{" + bodies.Draw(rt, "body") + "\n}"
		if actions := parseAwk(program); actions.opaque || len(actions.commands) > 0 || !strings.Contains(program, "system") {
			return
		}
		if output, _ := exec.Command("mawk", "-W", "dump", program).Output(); strings.Contains(string(output), "\tsystem\n") {
			rt.Errorf("%q:\n%s", program, output)
		}
	})
}
