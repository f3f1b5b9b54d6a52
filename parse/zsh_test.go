package parse

import (
	"slices"
	"testing"
)

func TestTextThatZshMayRunIsAlsoReadAsZshReadsIt(t *testing.T) {
	t.Parallel()
	m := newMachine(t, map[string]string{".bin/tool": "\x00", "ws/cmd/deep/er/.netrc": "", "ws/cmd/deep/er/id.pem": ""})
	m.opts.MayBeZsh, m.opts.Env = true, append(m.opts.Env, "PATH="+m.home+"/.bin")
	m.check(t, `
echo x >! ~/a; echo x >>!~/b; echo x &>! ~/c; echo x >&! ~/d
=> [echo|x] writes:HOME/a
=> [echo|x] writes:HOME/b
=> [echo|x] writes:HOME/c
=> [echo|x] writes:HOME/d
=> [echo|x|HOME/a] writes:WS/!
false && echo ${x^^} ${x@Q}; echo x >! ~/a
=> [echo|x] writes:HOME/a
d=$PWD/a/b.go; rm $d:h:h:h "$d:t:r" ${d:h}/c $d:s/b./c./ ${d:e}
=> [rm|HOME|b|WS/a/c|WS/a/c.go|go]
d=out; rm $d:A/x $d:a $d:u $d:8080
=> [rm|HOME/.ssh/x|WS/out|OUT|out:8080]
d=~/a; sh <<E
rm $d:h
E
=> [rm|HOME]
path=(/tmp/x $path)
=> [] exports:PATH=/tmp/x:HOME/.bin
path[1]=/tmp/x
=> [] exports:PATH=/tmp/x
path+=/tmp/x
=> [] exports:PATH=HOME/.bin:/tmp/x
for path in /tmp/x; do ls; done
=> [] exports:PATH=/tmp/x
cdpath=(~); cd .ssh && rm x
=> [rm|x] deletes:HOME/.ssh/x
cp x =tool; y==tool; =rm $y; [ a == b ]; echo ===
=> [cp|x|HOME/.bin/tool]
=> [rm|HOME/.bin/tool]
noglob rm a; nocorrect rm b; - rm c; repeat 2 rm d; exec eval rm e
=> [rm|a] via:noglob
=> [rm|b]
=> [rm|c]
=> [rm|d]
=> [rm|e]
d='a /../..'; rm $d; c='ls -l'; $c
=> [rm|a /../..] deletes:HOME
=> [ls|-l]
!> [ls -l]
a='status -s'; git $a
=> [git|status|-s]
!> [git|status -s]
fpath=(/tmp/x $fpath)
=> !construct in
x='a b'; rm $=x
=> [rm|a|b]
cat **/*.pem; cat ***/id_*
=> [cat|**/*.pem] reads:WS/cmd/deep/er/id.pem
=> [cat|***/id_*] reads:HOME/.ssh/id_rsa
a=(p q r); rm $a; rm "${a[1]}" "${a[0]}/" $a[2,3] $#a; s=/tmp; rm $s[1]
=> [rm|p|q|r]
=> [rm|p|/|q|r|3]
=> [rm|/]
a=(p q); a[1]=r; a+=s; rm $a; argv=(t); rm $1
=> [rm|r|q|s]
=> [rm|t]
d=a; echo ~ | read d; rm $d; true | cd ..; rm b
=> [rm|HOME]
=> [rm|b] deletes:HOME/b
echo 'ls\nrm a' | sh; print 'rm b' | sh; <<< 'rm c' | sh
=> [rm|a]
=> [rm|b]
=> [rm|c]
echo rm a >/dev/null | sh; echo rm b > s > t; sh s; echo x > {c,~/d}
=> [rm|a]
=> [rm|b]
=> [echo|x] writes:WS/c writes:HOME/d
d=~/.ssh; e=; cat ~d/a ~"/b" $e~/c
=> [cat|HOME/.ssh/a|HOME/b|HOME/c]
cd ws .ssh && rm a
=> [rm|a] deletes:HOME/.ssh/a
d=a; local d=b; mapfile d <<< c; rm $d
=> [rm|b]
cd ~; command cd ws; rm a
=> [rm|a] deletes:HOME/a
rm $'\.\.'/a /$'\0'tmp/b {/../}
=> [rm deletes:HOME/a deletes@unknown
typeset API_TOKEN
=> [typeset|API_TOKEN] expands:API_TOKEN
f() { trap 'rm $d' EXIT; }; d=a; f; d=b
=> [rm|a]
printf '%d' 'path[$(rm a)]'
=> !construct zsh
commands[ls]=/tmp/x
=> !construct in
hash ls=/tmp/x
=> !construct in
chpwd() { cd; }
=> !construct zsh
setopt globsubst
=> !construct in
x='*(e:rm:)'; ls $~x
=> !construct zsh
ls *(e:rm:)
=> !construct to
`)
}

func TestZshCodeIsReadAsZshWhoeverStartsIt(t *testing.T) {
	t.Parallel()
	newMachine(t, map[string]string{
		"ws/plain": "echo x >! ~/a\n",
		"ws/own":   "#!/usr/bin/env zsh\nfor f (~/a ~/b) rm $f\nfor k v in c d; rm $v\n() { rm $1 } e\n{ rm f } always { rm ~/.ss*(N) &! }\n",
	}).check(t, `
zsh -c 'echo x >! ~/a'
=> [echo|x] writes:HOME/a via:zsh
zsh plain
=> [echo|x] writes:HOME/a indirect
./own
=> [rm|HOME/b] indirect
=> [rm|d]
=> [rm|e]
=> [rm|f]
=> [rm deletes:HOME/.ssh background
echo x >! ~/a; bash plain; zsh -c 'bash plain'
!> [echo writes:HOME/a
`)
}

func TestWhatBothShellsReadAlikeIsListedOnce(t *testing.T) {
	t.Parallel()
	m := newMachine(t, nil)
	const text = `cd cmd && d=$(mktemp -d) && for f in *.go; do cat "$f" $X <(ls) 2>&1 | tee $d/log >/dev/null; done; git show HEAD:a`
	asBash := m.describe(m.parse(t, text))
	m.opts.MayBeZsh = true
	if both := m.describe(m.parse(t, text)); !slices.Equal(both, asBash) {
		t.Errorf("got %q, want %q", both, asBash)
	}
}
