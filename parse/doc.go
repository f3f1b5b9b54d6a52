// Package parse turns command text into facts: every command that can run,
// what it reads, writes and does, and what cannot be known.
//
// It passes no judgement and starts no process. It reads the file system to
// resolve links and globs and to follow shell scripts. docs/parsing.md lists what
// always asks, the limits and the known gaps.
//
// # Values
//
// Words are made as bash makes them: quotes, escapes, braces, tildes, parameters,
// arrays and IFS. Beyond that:
//
//   - A for loop over known words gets one pass for each. Other loops are repeated until nothing changes.
//   - In `cd /x; rm -rf *` the rm is listed twice, since cd may fail. It is listed once after &&, `|| exit` or
//     `set -e`, or if the directory exists or was just made.
//   - With X unset, `rm -rf "$X/"` is both `rm -rf /` and an unknown path, since a hook's host may have another
//     environment. ${X:?}, `set -u` and `[ -n "$X" ]` remove the first.
//   - With PYTHON unset, ${PYTHON:-python3} is the default alone, unless unread code may have set the variable, or it
//     decides what is deleted.
//   - A glob is listed as the pattern, and as each file that matches it.
//   - `rm link` deletes the link and `rm -r link/` its target. Links made earlier in the request count.
//   - $(mktemp -d) is /tmp/tmp.XXXXXXXXXX, a made-up name in the real directory.
//   - The output of a substitution is known for echo, printf, pwd, cat and tee of known text, base64 -d, rev,
//     basename, dirname, realpath, readlink -f, which and command -v.
//   - A name from `git ls-files | xargs`, `find cmd -exec` or f$((i+1)) is unknown, but stays in its zone.
//
// A variable looks like a credential by its name (TOKEN, SECRET, KEY, PASS, AUTH and the like) or by its value (a URL
// with a password), whether it is inherited or assigned by a sourced file. Facts are logged, so its value is unknown,
// and [Command.Expands] names it.
//
// # Code and data
//
// Text is data until it reaches a shell: through -c, eval, source, trap, a heredoc, a here-string, a pipe, a process
// substitution, the request's stdin, or a file that the request writes and then runs. Data is traced through pipes,
// substitutions, variables, descriptors, FIFOs and files, into [Command.Inputs] and [Code.Origins].
//
// Of a script on disk, only the branches that its arguments can select are listed. Syntax in it that is not understood
// does not stop the request, but after sourcing such a file, variables and the directory are unknown.
//
// # Inline Python, JavaScript and Perl
//
// Code is read from python -c, a heredoc or a pipe of known text; from -e, -p and the standard input of node, bun, deno
// and tsx; and from perl -e with -p, -pi or -n, where it is s/// without /e, tr, or printing the lines that match.
//
//   - Importing the project's own modules counts as running the project. The code is not understood if the same request
//     changes them, or if a member has a name such as drop_all or SECRET_KEY.
//   - A file such as json.py in the working directory or on PYTHONPATH would replace a standard module, so no import is
//     understood then, unless under python -I.
//   - A shell expansion in the code is read as its value. One that cannot be known leaves the code not understood, unless
//     it is a number, a plain word in a string, or a wildcard whose matches hold no quotes.
//   - On another machine or in a container the directory cannot be examined, so Python that imports a module counts as
//     running a script there.
//
// # zsh
//
// The reading as zsh differs from that as bash in these:
//
//	>! f, >>! f                        a write to f
//	cmd > a > b, cmd > a | sh          output to every target, as for > {a,b}
//	$d:h, ${d:t:r}, $d:s/a/b/          the modified value, in quotes and heredocs too
//	$x, $a, $a[1], $x[2,3]             one unsplit word; a whole array; subscripts that start at 1
//	path=(…), for path in, cdpath=(…)  a change of PATH or CDPATH
//	=ls, ~d, ~"/x"                     the program's path; the value of $d; a path in the home
//	**/, ***/, <1-9>                   a search of the tree; the same through links; a wildcard
//	noglob, nocorrect, -, repeat 3     the command that follows
//	… | read x, … | cd dir             the last stage changes the shell itself
//	echo 'a\nb'                        escapes are resolved
//	cd old new                         old is replaced in $PWD
//	local outside a function           an assignment
//
// What can run code in zsh and is not followed is unknown: glob qualifiers such as *(e:cmd:), $~x, ${(e)x}, setopt,
// autoload, zmodload, hash ls=…, commands[ls]=…, a function named chpwd, and printf %d on text that is not a number.
// So is syntax that only zsh has, except in a script on disk.
//
// # Where bash and a parser part ways
//
// Bash runs commands in places where a parser sees only text. These are reported as unknown constructs:
//
//   - A carriage return outside quotes and heredocs.
//   - A line continuation inside an operator or expansion, such as $\ at the end of a line.
//   - A heredoc that bash ends elsewhere, as at EOF) inside $(…), or whose delimiter is not a plain word.
//   - A semicolon after a heredoc in a substitution, which bash 5.2 can lose.
//   - Text that bash expands and the parser does not: "${x:-'$(cmd)'}", @($(cmd)), $x{a,b}, and escapes or comments
//     in backquotes.
//   - Arithmetic or a subscript on anything but names and numbers.
//   - A variable's name that is not plain: read 'a[$(cmd)]', export $(cmd), [ $(cmd) ], declare -n.
//   - Built-ins and variables that change later commands: alias, hash -p, enable, trap … DEBUG, set -k,
//     shopt -s lastpipe, PS4='$x', ${x@P}, coproc.
//   - A built-in that would fail, as in `export -z x=1` or `readonly x; x=1`, or a script that would change as it
//     runs, as in `sh s & echo b > s`.
//   - Bash syntax that another shell reads as other commands, as in sh -c '((cmd))'.
//
// # Longer tests
//
//	go test ./parse -run BashStarts -oracle.seed 1000 -oracle.scripts 5000
//	go test ./parse -run ZshStarts -oracle.seed 1000 -oracle.scripts 5000
//	go test ./parse -run '^$' -fuzz FuzzText -fuzztime 5m
//	go test ./parse -run '^$' -bench .
package parse
