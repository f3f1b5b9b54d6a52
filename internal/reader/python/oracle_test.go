package python

import (
	"strings"
	"testing"

	"github.com/guardexec/guardexec/internal/reader/code/codetest"
	"github.com/guardexec/guardexec/internal/testing/testbin"
)

// recorder runs each program with an open that opens nothing.
const recorder = `
import json, sys, warnings
warnings.simplefilter("ignore")
results = []
for source in json.load(sys.stdin):
    names = []
    def record(file, mode="r"):
        if mode in ("w", "a") and isinstance(file, str): names.append(file)
    try: exec(source, {"open": record})
    except Exception: pass
    results.append(names)
print(json.dumps(results))`

func TestPythonWritesNothingThatTheFootprintLacks(t *testing.T) {
	testbin.Need(t, "python3")
	codetest.Compare(t, Language(), codetest.Grammar{
		Start:    "import os\na = 'a'; b = 'b'; xs = ['x', 'y']; d = {'k': 'v'}\ndef f(p='p'): return p + 'f'\n",
		Literals: strings.Fields(`a b 'c' "d#" 'e\x41\101\q' r'g\'' '''h'i''' 'j'"k" f'{a}{{l}}' f"{b}\t{xs[0]}" xs[0] xs[-1] d['k'] f() '/m/n'`),
		Texts: []string{
			"(<T> + <T>)", "(<T> if a == b else <T>)", "('' or <T>)", "f(<T>)", "f(p=<T>)", "[<T>, <T>][1]", "os.path.join(<T>, <T>)", "os.path.dirname(<T>)",
			"os.path.basename(<T>)", "('%s-%s' % (<T>, <T>))", "'{}.x'.format(<T>)", "(lambda a: a)(<T>)", "[a for a in (<T>,)][0]", "(b := <T>)",
			"d.get('z', <T>)", "str(<T>)", "max([<T>, <T>])", "sorted({<T>: 1})[0]",
		},
		Statements: []string{
			"open(<T>, 'w')", "open(<T>, mode='a')", "open(<T>, 'w') # open('no', 'w')", "a = <T>", "a, b = <T>, <T>", "b += <T>", "xs.append(<T>)", "xs[0] = <T>",
			"d['k'] = <T>", "ys = xs; ys[1] = <T>", "for a in [<T>, <T>]:\n  open(a, 'w')", "for b, a in d.items(): open(a + b, 'w')", "xs = xs[::-1]",
			"def g(a, *r):\n\tglobal b\n\tb = a\ng(<T>)", "if not a:\n  pass\nelse:\n  open(<T>, 'w')", `f"""{open(<T>, 'w')}"""`,
			"class C:\n  a = <T>\n  open(a, 'w')", "*xs, a = <T>, <T>, <T>",
		},
		Noise: []string{"'", `"`, "#", "\n", " ", "\\\n", `\`, ",", "'''", ";", "r", "f", "{", "}"},
	}, "python3", "-I", "-c", recorder)
}

func TestNoBuiltInHidesBehindAVariable(t *testing.T) {
	testbin.Need(t, "python3")
	var names []string
	codetest.Ask(t, nil, &names, "python3", "-I", "-c", `import builtins, json
print(json.dumps([n for n, v in vars(builtins).items() if callable(v) and not (isinstance(v, type) and issubclass(v, BaseException))]))`)
	for _, name := range names {
		if Language().Role("global."+name) == "" {
			t.Errorf("the built-in %s is not in the vocabulary", name)
		}
	}
}
