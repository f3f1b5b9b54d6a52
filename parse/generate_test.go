package parse

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
)

// grammar describes scripts that are harmless to run: they start nothing but
// stand-ins and bash, and write only to a file under ROOT. A name between
// guillemets stands for one of its own alternatives.
var grammar = map[string][]string{
	"stmt": {
		"«call»", "«call»", "«set»", "«set»", "«cd»", "«call»; «set»",
		"«stmt» && «stmt»", "«stmt» || «stmt»", "{ «stmt»; «stmt»; }", "( «stmt»; «stmt» )", "{ «stmt»; } | { «stmt»; }", "{ ! { «stmt»; }; }",
		"if «test»; then «stmt»; else «stmt»; fi", "if «stmt»; then «stmt»; elif «test»; then «stmt»; fi", "«test» && «stmt»",
		"for «var» in «word» «word»; do «stmt»; «jump»; «stmt»; done", "for n in 1 2 3; do «stmt»; «jump»; done",
		"case «word» in «pattern») «stmt» ;; «pattern») «stmt» ;& *) «stmt» ;; esac",
		"{ «print»; } | while read «readflag» «var» «var»; do «stmt»; done", "while read -r «var»; do «stmt»; done < <(«print»)",
		"{ f() { «local»; «call»; «set»; «return»; «cd»; }; f «word» «word»; }", "{ «test» && g() { «set»; «call»; }; g «word»; }",
		"eval «code»", `"$BASH" -c «code» «word» «word»`, `echo «code» | "$BASH"`, `"$BASH" <<< «code»`, "trap «code» EXIT",
		"{ echo «code» > ROOT/s; . ROOT/s; }", `{ echo «code» >> ROOT/s; "$BASH" ROOT/s «word»; }`, "{ «call» & wait; }",
		"{ \"$BASH\" <<E\nok \"«param»\" \\$x\nE\n}", "{ read -r «var» <<-'E'\n\t«plain» $y\n\tE\n}", "{ «test» || exit; }",
	},
	"call": {"ok «word»", "no «word» «word»", "wc -- «word»", "wc -- «word»«word»", "«var»=«word» ok «word»", "command ok «word»", "${u:-ok} «word»"},
	"set": {
		"«var»=«word»", "«var»=«word»", "«var»+=«word»", "export «var»=«word»", "unset «var»", "a=(«word» «word»)", "a+=(«word»)", "a[«digit»]=«word»",
		"set -- «word» «word»", "shift", "read «readflag» «var» «var» <<< «word»", "printf -v «var» %s-%s «word»", "set -e", "set +e", "set -u",
		"IFS=«ifs»", "declare «var»=«word»", "export «var»", "mapfile -t a < <(«print»)", ": ${«var»:=«word»}", "readonly y",
	},
	"cd":  {"cd «dir»", "cd «dir»", "cd «word»", "cd -P «dir»", "cd - >/dev/null", "pushd «dir» >/dev/null", "popd >/dev/null", "cd"},
	"dir": {"cmd", "docs", "..", "out", "out/..", "missing", "~", "../ws", "missing/..", "c*"},
	"test": {
		"ok", "no", "true", "false", "[ -n «word» ]", `[ -z "«param»" ]`, "[ «word» = «word» ]", "[[ «word» == «pattern» ]]",
		"[[ ! «word» || «word» && «word» ]]", "[[ «word» && «word» || -z «word» ]]", "[ $# -gt «digit» ]",
	},
	"jump":     {":", ":", "«test» && break", "«test» || continue", "«test» && break 2"},
	"return":   {":", "«test» && return", "«test» || return 1"},
	"local":    {":", "local «var»", "local «var»=«word»", "«test» && local «var»"},
	"print":    {"echo «word»", "echo «word» «word»", `printf '%s\n' «word» «word»`, "say", "pwd", `echo -e 'p\nq r'`, "echo -n «word»; echo «word»", "«test» && echo «word»"},
	"code":     {`'ok $x "$1"'`, `'x=new; cd docs'`, `"ok «plain»"`, `'no "$@" ${y:-d}; y=$0'`, `"wc -- '$x'"`, `'ok "${a[@]}" $PWD'`},
	"var":      {"x", "x", "y", "z"},
	"digit":    {"0", "1", "2"},
	"ifs":      {",", "/", "' ,'", "''"},
	"readflag": {"", "-r"},
	"pattern":  {"*", "p*", "*.go", "?", "*/", "/*", `"$x"`, "$y", "[a-p]*", ".*", "q", `\*`},
	"plain":    {"p", "q", "cmd", "cmd/a.go", "..", "out", "p/", "p,q", "7", "-n"},
	"word": {
		"«plain»", "«plain»", "«param»", `"«param»"`, `"«param»"`, "''", "'p q'", `' p,,q '`, `p\ q`, `$'\x70\tq'`, "~", "~/p", "p=~/q", "{p,q}", "{1..3}",
		"cmd/*.go", "*", "'*'", ".e*", "[cd]*/", `"a\"\$b\c"`, "p\\\nq", "$((1+2))", "p#q", `\~`, "{,}",
		"«word»«word»", "cmd/«word»", "$(«print»)", `"$(«print»)"`, `"$(«stmt»; «print»)"`, "${«var»:-«word»}", "${«var»:+«word»}", `"${«var»-«plain»}"`,
	},
	"param": {
		"${«var»}", "${«var»}", "${«var»}", "$1", "$2", "$@", "$*", "$#", "${a[@]}", "${a[*]}", "${a[«digit»]}", "${#a[@]}", "${#«var»}", "${PWD}", "${EDITOR}",
		"${«var»#«pattern»}", "${«var»##«pattern»}", "${«var»%«pattern»}", "${«var»%%«pattern»}", "${«var»/p/«plain»}", "${«var»//[pq]/r}",
		"${«var»:«digit»:«digit»}", "${«var»^^}", "${@:«digit»}", "${a[@]:1}", "${a[@]%.go}",
	},
}

// flatAlternatives is how many of a recursive rule's first alternatives end the recursion.
var flatAlternatives = map[string]int{"stmt": 6, "word": 26}

// zshisms holds more alternatives for each rule, which mean something else to zsh.
var zshisms = map[string][]string{
	"stmt": {
		"repeat 2 «call»", "{ «print»; } | read «var»", "ok | «cd»", "{ echo «code» >! ROOT/s; . ROOT/s; }", "{ echo «code» >>!ROOT/s; . ROOT/s; }",
		`echo «code» >/dev/null | "$BASH"`, "{ echo «code» > ROOT/s > /dev/null; . ROOT/s; }", `echo 'ok\nno «plain»' | "$BASH"`,
	},
	"call": {"nocorrect ok «word»", "- ok «word»", "=ok «word»", "noglob ok «plain»", "ok «param» «param»", "ok «param» «param»"},
	"set":  {"a+=«word»", "a=«word»", "local «var»=«word»", "argv=(«word» «word»)", "«var»=$PWD/cmd/a.go", "«var»[1]=«plain»", "cdpath=(~ cmd)"},
	"cd":   {"cd ws ws/cmd", "chdir «dir»", "command cd «dir»", "cd +1 >/dev/null"},
	"word": {"=ok", "~«var»", `~"/p"`, "$z~", "**/*.go", `$'\.p'`, "{1..$#}"},
	"param": {
		"$«var»:«modifier»", "$«var»:«modifier»:«modifier»", "${«var»:«modifier»}", "$PWD:«modifier»", "$a:«modifier»", "$a", "${#a}", "$#a",
		"$a[«digit»]", "$a[-1]", "$a[2,3]", "$«var»[«digit»]", "$«var»[2,-1]", "$=«var»", "$argv",
	},
	"modifier": {"h", "h", "t", "r", "e", "a", "A", "u", "l", "s/p/q/", "gs/p//"},
}

func generateScript(seed uint64, root string) string { return generate(seed, root, nil) }

func generateZshScript(seed uint64, root string) string {
	return strings.ReplaceAll(generate(seed, root, zshisms), `"$BASH"`, "zsh -f")
}

func generate(seed uint64, root string, more map[string][]string) string {
	random := rand.New(rand.NewPCG(seed, 0))
	var script strings.Builder
	var expand func(text string, depth int)
	expand = func(text string, depth int) {
		for {
			before, rest, found := strings.Cut(text, "«")
			if script.WriteString(before); !found {
				return
			}
			var name string
			name, text, _ = strings.Cut(rest, "»")
			alternatives := slices.Concat(grammar[name], more[name])
			if n, recursive := flatAlternatives[name]; recursive && depth > 1 && (name == "stmt" || depth > 3) {
				alternatives = alternatives[:n]
			}
			expand(alternatives[random.IntN(len(alternatives))], depth+1)
		}
	}
	// Starting the variables off as known keeps unknowns from covering for mistakes.
	expand(fmt.Sprintf("x=«plain» y=«word» z=; unset a u\n«set»\n%s«call»\nok \"$x\" $y", strings.Repeat("«stmt»\n", 1+random.IntN(3))), 0)
	return strings.ReplaceAll(script.String(), "ROOT", root)
}
