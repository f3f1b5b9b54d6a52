package javascript

import (
	"strings"
	"testing"

	"github.com/guardexec/guardexec/internal/reader/code/codetest"
	"github.com/guardexec/guardexec/internal/testing/testbin"
)

// recorder runs each program with an fs that writes nothing.
const recorder = `
console.log(JSON.stringify(JSON.parse(fs.readFileSync(0, "utf8")).map(source => {
  const names = [], writeFileSync = name => { if (typeof name == "string") names.push(name) }
  try { new Function("fs", source)({writeFileSync}) } catch {}
  return names
})))`

func TestNodeWritesNothingThatTheFootprintLacks(t *testing.T) {
	testbin.Need(t, "node")
	codetest.Compare(t, Language(), codetest.Grammar{
		Start:    "let a = 'a', b = 'b', xs = ['x', 'y'], d = {k: 'v'}; const w = fs.writeFileSync; function f(p = 'p') { return p + 'f' }\n",
		Literals: strings.Fields("a b 'c' \"d//\" 'e\\x41\\u{42}\\q' 'g\\'' `${a}h` `${`${b}`}}` xs[0] d.k d['k'] f() '/m/n'"),
		Texts: []string{
			"(<T> + <T>)", "(a == b ? <T> : <T>)", "(null ?? <T>)", "f(<T>)", "[<T>, <T>][1]", "path.dirname(<T>)", "(a => a)(<T>)", "[<T>].map(a => a + 1)[0]",
			"(b = <T>)", "String(<T>)", "({z: <T>}).z", "(4 / 2 / 1, <T>)", "(/'[/]/.test(a), <T>)", "`${<T>}`", "Object.values({a})[0]",
		},
		Statements: []string{
			"w(<T>, '');", "fs.writeFileSync(<T>, '')", "w(<T>, '') // w('no')", "/* ' */ w(<T>, '') /* ' */", "a = <T>", ";[a, b] = [<T>, <T>]", "b += <T>;", "xs.push(<T>)",
			"xs[0] = <T>;", "d.k = <T>;", "{ let a = <T>; w(a, '') }", "for (const a of [<T>, <T>]) w(a, '');", "for (b in d) w(b, '');", "xs.forEach(x => w(x, ''));",
			"{ const {k, z = <T>} = d; w(k + z, '') }", "if (!a) {} else w(<T>, '');", "try { a.b.c } catch { w(<T>, '') }", "xs.sort((a, b) => -1);",
		},
		Noise: []string{"'", `"`, "`", "/", "//", "/*", "*/", "\n", " ", `\`, ",", ";", "${", "}", "!"},
	}, "node", "-e", recorder)
}

func TestNoModuleHidesBehindAVar(t *testing.T) {
	testbin.Need(t, "node")
	var names []string
	codetest.Ask(t, nil, &names, "node", "-p", `JSON.stringify(require("module").builtinModules.filter(name => /^[a-z]\w*$/.test(name) && name in globalThis))`)
	for _, name := range names {
		if codetest.Read(Language(), "var "+name+"; [1].map(x => ["+name+"])", "/ws").Doubt == "" {
			t.Errorf("the global %s is not in the vocabulary", name)
		}
	}
}
