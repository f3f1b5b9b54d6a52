package parse

import "testing"

func TestListsOfUnknownLengthKeepEveryWord(t *testing.T) {
	t.Parallel()
	newMachine(t, nil).check(t, `
rm x$(echo cmd/*.go).bak
=> [rm|xcmd/*.go.bak]
=> [rm|xcmd/*.go|cmd/*.go|cmd/*.go.bak]
a[5]=p; a[1]=q; ls "${a[@]}"
=> [ls|p|q]
=> [ls|${a[@]}] ?operand
echo cmd/* | while read x y; do rm $y; done
=> [rm deletes@unknown
for n in 1 2 3; do while ls; do cd out; done; done; rm x
=> [rm|x] in:HOME/*
set -u; unset a; echo ${#a[@]}
=> !construct under
`)
}

func TestEveryCommandThatCanRunIsListed(t *testing.T) {
	t.Parallel()
	newMachine(t, nil).check(t, `
a; b && c || d | e & f
	=> [a]
	=> [e] stdin:pipe background
	=> [f]
echo $(a) ´b´ <(c) >(d) "${x:-$(e)}" $((1+$(true)0))
	=> [a]
	=> [b]
	=> [c]
	=> [d]
	=> [e]
if false; then a; fi; true || b; exit; c
	=> [a]
	=> [b]
	=> [c]
f() { a "$1"; }
	=> [a|$@]
case x in y) a;; x) b;& z) c;; esac
	=> [a]
	=> [c]
sudo env A=1 timeout 5 nice rm x
	=> [rm|x] via:sudo,env,timeout,nice exports:A=1 deletes:WS/x
command builtin cd docs; exec a
	=> [a] in:WS/docs via:exec
rm() { :; }; rm x; command rm y
	!> [rm deletes:WS/x
	=> [rm deletes:WS/y
x && rm() { :; }; rm x
	=> [rm deletes:WS/x
> out.txt
	=> [] writes:WS/out.txt
{ a; } 2>>log
	=> [] writes:WS/log
time -p a; ! b
	=> [a]
	=> [b]
`)
}

func TestWordsAreExpandedAsBashWould(t *testing.T) {
	t.Parallel()
	newMachine(t, nil).check(t, `
g"i"t re\set $'\x2d\055hard' 'a b'
	=> [git|reset|--hard|a b]
a {x,y}{1..2} {03..1} \{x,y} ~ ~/b "~" of=~/c --d=~/e
	=> [a|x1|x2|y1|y2|03|02|01|{x,y}|HOME|HOME/b|~|of=HOME/c|--d=~/e]
x='p q'; a $x "$x" ${x}r
	=> [a|p|q|p q|p|qr]
IFS=,; x=rm,-rf,,/; $x
	=> [rm|-rf||/]
a ~no-such-user
	=> [a|~no-such-user]
	=> [a|/home/no-such-user]
echo x | { while read d; do :; done; a "$d"; }
	=> [a|]
export d={x,y}; a $d
	=> [a|y]
rm${IFS}-rf${IFS}/
	=> [rm|-rf|/] deletes:/
p=/usr/lib/x.tar.gz; a ${p##*/} ${p%%.*} ${p%/*} ${p/lib/bin} ${p:5:3} ${#p} ${p^^}
	=> [a|x.tar.gz|/usr/lib/x|/usr/lib|/usr/bin/x.tar.gz|lib|17|/USR/LIB/X.TAR.GZ]
c=(rm -rf); c+=("a b"); "${c[@]}" ${c[-2]} ${#c[@]}
	=> [rm|-rf|a b|-rf|3]
set -- p q r; shift; a "$@" $# "${@:2}"
	=> [a|q|r|2|r]
n=EDITOR; a ${!n}
	=> [a|vi]
$(echo rm) -rf $(printf '%s/%s' "$(pwd)" x) $(dirname /p/q) $(basename /p/q.go .go)
	=> [rm|-rf|WS/x|/p|q]
/bin/r[m] -rf /
	=> [rm|-rf|/]
git commit -m "$(cat <<'EOF'
Say $(why), with ´ticks´ (and it's fine)
EOF
)"
	=> [git changes-repo
	!> [git ?operand
	!> [why]
`)
}

func TestVariablesFollowBranchesAndScopes(t *testing.T) {
	t.Parallel()
	newMachine(t, nil).check(t, `
d=x; if a; then d=/; fi; rm -r $d
	=> [rm|-r|x]
	=> [rm|-r|/]
d=x; (d=/); d=/ | a; d=/ a; rm -r $d
	!> [rm|-r|/]
d=x; f() { local d=/; }; f; rm -r $d
	!> [rm|-r|/]
d=x; f() { if a; then local d; fi; d=/; }; f; rm -r $d
	=> [rm|-r|/]
readonly d=/; declare d=x; rm -r $d
	=> !construct
	=> [rm|-r|/]
d=x; while a; do rm -r $d; d=/; done
	=> [rm|-r|/]
d=x; while a; do rm -r $d; d=$d/..; done
	=> [rm deletes@unknown
d=x; f() { rm -r $d; d=$d/..; f; }; f
	=> [rm deletes@unknown
read -r p q <<< "rm -rf /"; $p $q
	=> [rm|-rf|/]
d=/; bash -c 'a "$d"'; export d; bash -c 'b "$d" $0 $1' x y
	!> [a|/]
	=> [b|/|x|y]
LD_PRELOAD=x; export LD_PRELOAD
	=> [export exports:LD_PRELOAD=x
for PATH in x; do :; done
	=> [] exports:PATH=x
`)
}

func TestAnUnsetVariableIsEmptyOrUnknown(t *testing.T) {
	t.Parallel()
	newMachine(t, nil).check(t, `
rm -rf "$X/"
	=> [rm deletes:/
	=> [rm deletes@unknown
rm -rf "${X:?}/"
	!> [rm deletes:/
	=> [rm deletes@unknown
set -u; rm -rf "$X/"
	!> [rm deletes:/
[ -n "$X" ] && rm -rf "$X/"
	!> [rm deletes:/
if [[ -z $X ]]; then exit 1; fi; rm -rf "$X/"
	!> [rm deletes:/
rm -rf "${X:-/}"
	=> [rm deletes:/
$X rm x
	=> [rm|x]
	=> [ ?program
`)
}

func TestACdMayFail(t *testing.T) {
	t.Parallel()
	newMachine(t, nil).check(t, `
cd /no/such; a
	=> [a] in:WS
	=> [a] in:/no/such
cd /no/such && a
	!> [a] in:WS
cd /no/such || exit; a
	!> [a] in:WS
set -e; cd /no/such; a
	!> [a] in:WS
set -e; f() { cd /no/such; a; }; f || b
	=> [a] in:WS
cd docs; a
	!> [a] in:WS
rm -r docs; cd docs; a
	=> [a] in:WS
mkdir -p x/y; cd x/y; a
	!> [a] in:WS
mkdir x/y; cd x/y; a
	=> [a] in:WS
cd docs > /no/such/file; a
	=> [a] in:WS
cd; a; cd -; b
	=> [a] in:HOME
	=> [b] in:WS
cd out; a; cd ..; b
	=> [a] in:HOME/.ssh
	=> [b] in:WS
pushd docs; a; popd; b
	=> [a] in:WS/docs
	!> [b] in:WS/docs
for d in cmd/ doc*/; do cd $d; a; cd ..; done; b
	!> [b] in:HOME
cd "$(a)"; rm x
	=> [rm deletes@unknown ?directory
CDPATH=/; cd etc && a
	=> [a] in:/etc
d=$(mktemp -d); cd "$d"; rm -rf ./*
	=> [rm deletes@temp
	!> [rm deletes@workspace
git -C docs status; a
	=> [git in:WS/docs
	=> [a] in:WS
`)
}

func TestPathsAreResolvedAndZoned(t *testing.T) {
	t.Parallel()
	newMachine(t, map[string]string{"ws/docs/-r": ""}).check(t, `
cat .en* out/id_rsa docs/../../.config/guardexec/x ~/.cache/x /dev/sda /dev/null /etc/x /data/x
	=> [cat reads:WS/.en* reads:WS/.env reads:HOME/.ssh/id_rsa reads@guard reads@cache reads@device reads@stream reads@system reads@other
cat * '.en*'
	!> [cat reads:WS/.env
shopt -s dotglob; cat *
	=> [cat reads:WS/.env
rm out
	=> [rm deletes:WS/out
rm -r out/
	=> [rm deletes:HOME/.ssh
ln -s /etc l; rm -r l/
	=> [rm deletes:/etc
ln -s /etc l; mv l m; echo > m/passwd
	=> [echo writes:/etc/passwd
cat loop
	=> [cat reads@unknown
rm -r ~/*
	=> [rm contains:workspace
rm -r ..
	=> [rm contains:workspace contains:home contains:guard
cd /etc; cat /proc/self/cwd/shadow /proc/self/environ
	=> [cat reads:/etc/shadow reads:/proc/self/environ
exec 3</etc/passwd; echo > /dev/fd/3
	=> [echo writes:/etc/passwd
cd docs; rm *
	=> [rm|-r]
cat .?/.ssh/id_rsa
	=> [cat reads@unknown
ln -s /bin/rm x; ./x -r /
	=> [rm|-r|/]
cp /bin/rm x; ./x -r /
	=> [rm|-r|/]
ssh h 'rm -rf / ~'
	=> [rm remote:h deletes:/ deletes:~ deletes@remote contains:home
ssh h cat out/id_rsa
	!> [cat reads:HOME/.ssh/id_rsa
`)
}

func TestUnknownValuesKeepTheirZone(t *testing.T) {
	t.Parallel()
	newMachine(t, nil).check(t, `
for f in cmd/*.go; do wc -l "$f"; cp $f "${f%.go}.bak"; mv $f docs/$(basename $f); done
	=> [wc reads:WS/cmd/a.go
	!> [ reads@unknown
	!> [ writes@unknown
	!> [ ?argument
for f in .en*; do cat $f; done
	=> [cat reads:WS/.env
find . -type f | xargs wc -l
	=> [wc reads@workspace
	!> [wc reads@unknown
git ls-files | sort | while read -r f; do head -1 "$f"; done
	=> [head reads@workspace
	!> [head reads@unknown
find /etc -exec rm {} +
	=> [rm deletes@system
find . -name '*.pyc' -delete; find ~ -name id_rsa -exec cat {} +; find cmd -name '*.go' | xargs wc
	=> [find deletes:WS/**/*.pyc
	=> [cat reads:HOME/**/id_rsa
	=> [wc reads:WS/cmd/**/*.go
find . -name '.en*' -exec cat {} +
	=> [cat reads:WS/.env
for i in {1..999999}; do touch f$i; done; for ((j=0; j<9; j++)); do touch g$j; done
	!> [touch writes@unknown
echo / | xargs rm -rf
	=> [rm|-rf|/]
echo status push | xargs -n1 git
	=> [git ?argument
a | xargs rm
	=> [rm deletes@unknown
for f in cmd/*; do rm "${f#cmd}"; done
	=> [rm deletes@system
`)
}
