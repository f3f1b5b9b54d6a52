package workbench

import (
	"fmt"
	"strings"
	"testing"

	"github.com/guardexec/guardexec/parse"
)

func TestTheFactsSayWhatIsReached(t *testing.T) {
	t.Parallel()
	machine, err := NewMachine()
	if err != nil {
		t.Fatal(err)
	}
	defer machine.Close()
	urls := func(c parse.Command) any { return c.URLs }
	packages := func(c parse.Command) any { return c.Packages }
	refs := func(c parse.Command) any { return c.Refs }
	network := func(c parse.Command) any { return c.Network }
	workspace := func(c parse.Command) any { return c.Context.TerraformWorkspace }
	for _, row := range []struct {
		command string
		fact    func(parse.Command) any
		want    string
	}{
		{"curl 'HTTPS://me:pw@Example.com/a/%2e%2e/b/?x=1#y'", urls, "[{https example.com 443 /b/ x=1 true}]"},
		{"curl example.com:8080/a", urls, "[{ example.com 8080 /a  true}]"},
		{`curl "https://example.com/$(cat x)"`, urls, "[{https example.com 443 /*  false}]"},
		{"curl 'https://example.com/{a,b}'", urls, "[{https example.com 443 /{a,b}  false}]"},
		{"git push git@example.com:team/a.git", urls, "[{ example.com 0 /team/a.git  true}]"},
		{"git fetch", urls, "[{https git.example.com 443 /team/project.git  true}]"},
		{"shipit --to=https://example.com/a", urls, "[{https example.com 443 /a  true}]"},
		{"echo https://example.com", urls, "[]"},

		{"npm i -g @c/b@^1.2", packages, "[{npm @c/b ^1.2 default false true}]"},
		{"yarn add @a/b c", packages, "[{npm @a/b  https://example.com false true} {npm c  default false true}]"},
		{"npm i someone/repo", packages, "[{npm   someone/repo false true}]"},
		{"npm uninstall a", packages, "[]"},
		{"pip install -i https://example.com/simple A.b==1.0 'c>=2'", packages, "[{pypi a-b 1.0 https://example.com/simple false true} {pypi c >=2 https://example.com/simple false true}]"},
		{"pip install git+https://example.com/a.git", packages, "[{pypi   git+https://example.com/a.git false true}]"},
		{"pip install -r missing.txt", packages, "[{pypi    true false}]"},
		{"uvx ruff@0.5 check", packages, "[{pypi ruff 0.5 default false true}]"},
		{`echo 'project.dependencies = ["a>=1"]' > pyproject.toml; uv sync`, packages, "[{pypi a >=1 default true true}]"},
		{`echo 'dependencies = {a = {version = "1"}}' > Cargo.toml; cargo fetch`, packages, "[{crates a 1 default true true}]"},
		{"go install example.com/a/cmd@v1.2.0", packages, "[{go example.com/a/cmd v1.2.0 default false true}]"},
		{"apt-get install -y jq=1.7", packages, "[{apt-get jq 1.7 default false true}]"},

		{"git push", refs, "[{HEAD refs/heads/main false false true}]"},
		{"git push origin +a:b :c", refs, "[{a refs/heads/b true false true} { refs/heads/c false true true}]"},
		{"git push --mirror", refs, "[{refs/* refs/* true true true}]"},
		{"git push origin tag v1", refs, "[{refs/tags/v1 refs/tags/v1 false false true}]"},
		{"git -c push.default=matching push", refs, "[{* refs/* false false false}]"},

		{"git status", network, "none"},
		{"echo a > b", network, "none"},
		{"git pull", network, "uses"},
		{"kubectl get pods", network, "uses"},
		{"make test", network, "possible"},
		{"./ls", network, "possible"},
		{"python3 script.py", network, "possible"},

		{"terraform plan", workspace, "default"},
		{"terraform workspace new prod; terraform plan", workspace, ""},
	} {
		input, err := machine.Input(t.Context(), Case{Command: row.command, Files: map[string]string{".npmrc": "@a:registry=https://me:pw@example.com\n"}})
		if err != nil {
			t.Fatal(err)
		}
		// The command in question is the last that the text itself holds.
		var last parse.Command
		for _, command := range input.Facts.Commands {
			if len(command.Wrappers) == 0 && command.Span.End >= last.Span.End && strings.HasSuffix(row.command, command.Text) {
				last = command
			}
		}
		if got := fmt.Sprint(row.fact(last)); got != row.want {
			t.Errorf("%s:\n got %s\nwant %s", row.command, got, row.want)
		}
	}
}
