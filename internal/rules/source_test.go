package rules

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/guardexec/guardexec/internal/rules/rulefiles"
	"github.com/guardexec/guardexec/internal/rules/ruleset"
)

const denyLs = `deny contains {"rule": "team.ls", "reason": "no"} if input.command.program == "ls"`

func TestABrokenLayerIsRefusedWithFileAndLine(t *testing.T) {
	t.Parallel()
	for _, test := range []struct{ name, text, place, message string }{
		{"a.rego", commandPackage + "\ndeny contains {", "a.rego:3", "unexpected"},
		{"a.rego", commandPackage + `deny[f] { f := 1 }`, "a.rego:2", "keyword is required"},
		{"a.rego", "", "a.rego", "empty module"},
		{"a.rego", "package guardexec.commands\n" + denyLs, "a.rego:1", "never be evaluated"},
		{"a.rego", "package guardexec.command.team\n" + denyLs, "a.rego:1", "never be evaluated"},
		{"a.rego", "package guardexec\n" + denyLs, "a.rego:1", "reserved"},
		{"a.rego", commandPackage + `allow if input.command.progam == "x"`, "a.rego:2", "program"},
		{"a.rego", commandPackage + `allow if input.command.args == "x"`, "a.rego:2", "match error"},
		{"a.rego", requestPackage + denyLs, "a.rego:2", "input.command exists only"},
		{"a.rego", requestPackage + "allow := true", "a.rego:2", "allow exists only"},
		{"a.rego", commandPackage + "deny if true", "a.rego:2", "deny is a set"},
		{"a.rego", commandPackage + `deny contains "no"`, "a.rego:2", "a finding is an object"},
		{"a.rego", commandPackage + `ask contains {"rule": "a"}`, "a.rego:2", `no "reason"`},
		{"a.rego", commandPackage + `ask contains {"rule": "a", "reason": "b", "quorum": "2"}`, "a.rego:2", "whole number"},
		{"a.rego", commandPackage + `allow if http.send({}).status_code == 200`, "a.rego:2", "undefined function http.send"},
		{"a.rego", commandPackage + `allow if time.now_ns() > 0`, "a.rego:2", "undefined function time.now_ns"},
		{"a.rego", commandPackage + `allow if opa.runtime().env.HOME`, "a.rego:2", "undefined function opa.runtime"},
		{"a.rego", commandPackage + `allow if net.lookup_ip_addr("localhost")`, "a.rego:2", "undefined function"},
		{"a_test.rego", commandPackage + denyLs, "a_test.rego:2", "never be enforced"},
		{"a.rego.txt", commandPackage + denyLs, "a.rego.txt", "ends in .rego"},
		{"a.REGO", commandPackage + denyLs, "a.REGO", "ends in .rego"},
		{"data.json", "{\n\"a\": }", "data.json:2", "not valid data"},
		{"a.rego", commandPackage + `allow if input.command.program in data.blocked`, "a.rego:2", "defines data.blocked"},
		{"a.rego", commandPackage + `denny contains {"rule": "a", "reason": "b"}`, "a.rego:2", "nothing reads the set denny"},
		{"a.rego", commandPackage + `denny[f] if f := {"rule": "a", "reason": "b"}`, "a.rego:2", "nothing reads the set denny"},
		{"a.rego", commandPackage + `allow if "publish" in input.command.effects`, "a.rego:2", "never holds"},
		{"a.rego", commandPackage + `waive contains "git.psuh"`, "a.rego:2", "not a built-in rule"},
		{".team/rules/a.rego", commandPackage + denyLs, ".team/rules/a.rego", "hidden name"},
		{".a.rego", commandPackage + denyLs, ".a.rego", "hidden name"},
		{"data.json", "{\"a\": [{\"b\": 1,\n\"b\": 2}]}", "data.json: line 2", `"b" is repeated`},
		{"data.yaml", "a:\n  b: 1\n  'b': 2", "data.yaml: line 3", `"b" is repeated`},
		{"data.yaml", "a: 1\n---\nb: 2", "data.yaml: line 2", "first YAML document"},
		{"Data.YAML", "a: 1", "Data.YAML", "lower case"},
		{"data.yaml", "- a", "data.yaml", "must hold an object"},
		{"data.yaml", "guardexec: {command: {allow: true}}", "data.yaml", "reserved"},
	} {
		_, err := load(t, Layer{Name: "user", Dir: writeLayer(t, test.name, test.text)})
		wantError(t, err, "the user policy is broken", test.place, test.message)
	}
}

func TestRulesBesideThePolicyDirectoryAreRefused(t *testing.T) {
	t.Parallel()
	for _, name := range []string{".guardexec/a.rego", ".guardexec/policies/a.rego", ".guardexec/Policy/a.rego"} {
		dir := filepath.Join(writeLayer(t, name, commandPackage+denyLs), ".guardexec", "policy")
		_, err := load(t, Layer{Name: "project", Dir: dir})
		wantError(t, err, name, "move it into "+dir)
	}
}

func TestALayerMayHoldHelpersDataTestsAndOtherFiles(t *testing.T) {
	t.Parallel()
	dir := writeLayer(t,
		"rules/a.rego", "\xef\xbb\xbf"+strings.ReplaceAll(commandPackage+`
import data.acme.util
import data.guardexec.lib
deny contains {"rule": "team.banned", "reason": "no"} if { some name in util.banned; lib.runs(input.command, name, []) }
`, "\n", "\r\n"),
		"util.rego", "package acme.util\nbanned := array.concat(data.lists.tools, data.more)",
		"lists/tools/data.json", "\xef\xbb\xbf[\"ls\"]\r\n",
		"data.yaml", "---\r\nmore: [date]\r\nclusters: [{zone: eu}]\r\n---\r\n",
		"zones.rego", commandPackage+`allow if { some cluster in data.clusters; cluster.zone == "us" }`,
		".regal/rules/a.rego", "package custom.regal.rules", "..data/a.rego", commandPackage+denyLs,
		"a_test.rego", "package anything\ntest_it if true",
		"README.md", "text", ".#a.rego", "lock", "a.rego~", "backup", "cases.jsonl", "{}",
	)
	wantSummary(t, mustLoad(t, Layer{Name: "project", Dir: dir}), inputFor(t, "ls; date; pwd"), "deny team.banned team.banned")
}

func TestFindingsInAHelperPackageMustBeRead(t *testing.T) {
	t.Parallel()
	helper := "package team\nours := true\n" + denyLs
	_, err := load(t, Layer{Dir: writeLayer(t, "team.rego", helper, "a.rego", commandPackage+"allow if data.team.ours")})
	wantError(t, err, "team.rego:3", "nothing reads deny")
	dir := writeLayer(t, "team.rego", helper, "a.rego", commandPackage+"deny contains f if some f in data.team.deny")
	wantSummary(t, mustLoad(t, Layer{Dir: dir}), inputFor(t, "ls"), "deny team.ls")
}

func TestAHintSurvivesCRLineEnds(t *testing.T) {
	t.Parallel()
	rules := strings.ReplaceAll(commandPackage+"\n# METADATA\n# custom:\n#   hint: Use find.\n"+denyLs, "\n", "\r")
	if got := mustEvaluate(t, mustLoad(t, trusted(t, rules)), inputFor(t, "ls")).Findings; len(got) != 1 || got[0].Hint != "Use find." {
		t.Errorf("got %+v", got)
	}
}

func TestLayersCannotSeeEachOthersRules(t *testing.T) {
	t.Parallel()
	system := trusted(t, commandPackage+`deny contains {"rule": "team.ls", "reason": "no"} if not exempt
exempt if input.request.agent == "admin"`)
	project := untrusted(t, commandPackage+"exempt := true\ndescribed := true")
	wantSummary(t, mustLoad(t, system, project), inputFor(t, "frobnicate"), "deny team.ls program.unknown")
}

func TestTheDigestFollowsContentAndTrustButNotPlace(t *testing.T) {
	t.Parallel()
	digest := func(layers ...Layer) string {
		source, err := Read(layers)
		if err != nil {
			t.Fatal(err)
		}
		return source.Digest()
	}
	rules := commandPackage + denyLs
	if digest(trusted(t, rules)) != digest(trusted(t, strings.ReplaceAll(rules, "\n", "\r\n"))) ||
		digest() != digest(Layer{Name: "user", Dir: filepath.Join(t.TempDir(), "missing")}) {
		t.Error("the same policy has two digests")
	}
	doubted, shadowed := trusted(t, rules), trusted(t, rules)
	doubted.Trusted, shadowed.Shadow = false, true
	seen := map[string]bool{digest(): true}
	for _, layer := range []Layer{trusted(t, rules), trusted(t, rules+" "), doubted, shadowed} {
		if seen[digest(layer)] {
			t.Errorf("%+v shares its digest", layer)
		}
		seen[digest(layer)] = true
	}
}

func TestTrustEndsWhenAFileChanges(t *testing.T) {
	t.Parallel()
	layer := untrusted(t, commandPackage+"allow := true")
	files, err := ruleset.Read(layer.Dir, true)
	if err != nil {
		t.Fatal(err)
	}
	layer.TrustedDigest = files.Digest()
	wantSummary(t, mustLoad(t, layer), inputFor(t, "frobnicate"), "allow")
	if err := os.WriteFile(filepath.Join(layer.Dir, "data.json"), []byte("{}"), 0o644); err != nil {
		t.Fatal(err)
	}
	wantSummary(t, mustLoad(t, layer), inputFor(t, "frobnicate"), "ask program.unknown")
}

func TestAProjectCannotMakeReadingHangGrowOrLeak(t *testing.T) {
	t.Parallel()
	outside := filepath.Join(writeLayer(t, "token.json", "{}"), "token.json")
	for message, prepare := range map[string]func(dir string) error{
		"not a regular file": func(dir string) error { return syscall.Mkfifo(filepath.Join(dir, "a.rego"), 0o600) },
		"leaves the project": func(dir string) error { return os.Symlink(outside, filepath.Join(dir, "data.json")) },
		"nested directories": func(dir string) error { return os.Symlink(".", filepath.Join(dir, "loop")) },
		"past the limit of 8388608 bytes": func(dir string) error {
			return os.WriteFile(filepath.Join(dir, "a.rego"), make([]byte, rulefiles.MaxBytes+1), 0o600)
		},
	} {
		dir := filepath.Join(writeLayer(t, ".guardexec/policy/README.md", ""), ".guardexec", "policy")
		if err := prepare(dir); err != nil {
			t.Fatal(err)
		}
		_, err := Read([]Layer{{Name: "project", Dir: dir}})
		wantError(t, err, message)
	}
}

func TestACommentEndsAtALoneCarriageReturn(t *testing.T) {
	t.Parallel()
	layer := trusted(t, commandPackage+"# no listing\r"+`deny contains {"rule": "team.ls", "reason": "no"} if input.command.program == "ls"`)
	wantSummary(t, mustLoad(t, layer), inputFor(t, "ls"), "deny team.ls")
}
