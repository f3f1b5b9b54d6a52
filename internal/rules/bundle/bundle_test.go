package bundle

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	opa "github.com/open-policy-agent/opa/v1/bundle"

	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/files/statefile"
)

const (
	rules  = "package guardexec.command\n\nallow if input.command.program in data.ours\n"
	people = "[[approvers]]\nname = \"approver\"\ngroups = [\"sre\"]\n"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func keyPair(signer crypto.Signer) (PrivateKey, PublicKey) {
	return must(privateKeyOf(signer)), must(publicKeyOf(signer.Public()))
}

func newKeyPair() (PrivateKey, PublicKey) {
	return keyPair(must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader)))
}

func sample(revision uint64) *Bundle {
	return &Bundle{
		Revision: revision, People: people, Shadow: map[string]string{"next.rego": rules, "data.json": `{"ours":[]}`},
		Files: map[string]string{"team/a.rego": rules, "data.json": `{"ours":["ship"]}`},
	}
}

// rewrite repacks a bundle with each file's content changed, or left out for nil.
func rewrite(packed []byte, change func(name string, content []byte) []byte) []byte {
	var out bytes.Buffer
	compressor := gzip.NewWriter(&out)
	reader, writer := tar.NewReader(must(gzip.NewReader(bytes.NewReader(packed)))), tar.NewWriter(compressor)
	for header, err := reader.Next(); err == nil; header, err = reader.Next() {
		if content := change(header.Name, must(io.ReadAll(reader))); content != nil {
			header.Size = int64(len(content))
			must(0, writer.WriteHeader(header))
			must(writer.Write(content))
		}
	}
	must(0, writer.Close())
	must(0, compressor.Close())
	return out.Bytes()
}

func replacing(old, new string) func(string, []byte) []byte {
	return func(_ string, content []byte) []byte { return bytes.ReplaceAll(content, []byte(old), []byte(new)) }
}

func without(suffix string) func(string, []byte) []byte {
	return func(name string, content []byte) []byte {
		if strings.HasSuffix(name, suffix) {
			return nil
		}
		return content
	}
}

// signedByOPA builds a bundle as `opa build` would, with none of Build's checks.
func signedByOPA(key PrivateKey, revision, text string, changes ...func(*opa.Bundle)) []byte {
	archive := opa.Bundle{
		Data: map[string]any{"ours": []any{"ship"}}, Manifest: opa.Manifest{Revision: revision},
		Modules: []opa.ModuleFile{{URL: "/a.rego", Path: "/a.rego", Raw: []byte(text)}},
	}
	for _, change := range changes {
		change(&archive)
	}
	must(0, archive.GenerateSignature(opa.NewSigningConfig(key.pem, key.algorithm, ""), "", false))
	var packed bytes.Buffer
	must(0, opa.NewWriter(&packed).Write(archive))
	return packed.Bytes()
}

func TestABundleOpensWithEachKindOfKey(t *testing.T) {
	t.Parallel()
	_, edwards, _ := ed25519.GenerateKey(rand.Reader)
	var private []PrivateKey
	var public []PublicKey
	for _, signer := range []crypto.Signer{edwards, must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader)), must(rsa.GenerateKey(rand.Reader, 2048))} {
		key, verifier := keyPair(signer)
		path := filepath.Join(t.TempDir(), "key")
		must(0, os.WriteFile(path, []byte(strings.ReplaceAll(key.pem, "\n", "\r\n")), 0o600))
		private, public = append(private, must(ReadPrivateKey(path))), append(public, verifier)
	}
	for i, key := range private {
		want := sample(7)
		want.Signer = public[i].Fingerprint
		if got, err := Open(must(want.Build(key)), public); err != nil || !cmp.Equal(want, got) {
			t.Errorf("%s: %v\n%s", key.algorithm, err, cmp.Diff(want, got))
		}
	}
}

func TestABundleThatOPASignedOpens(t *testing.T) {
	t.Parallel()
	private, public := newKeyPair()
	if b, err := Open(signedByOPA(private, "12", rules), []PublicKey{public}); err != nil || b.Revision != 12 || b.Files["a.rego"] != rules {
		t.Errorf("got %+v, %v", b, err)
	}
}

func TestABadBundleIsRefused(t *testing.T) {
	t.Parallel()
	private, public := newKeyPair()
	stranger, _ := newKeyPair()
	good := must(sample(7).Build(private))
	for name, test := range map[string]struct {
		packed []byte
		want   string
	}{
		"unsigned":         {rewrite(good, without(".signatures.json")), "not signed"},
		"a stranger's":     {must(sample(7).Build(stranger)), "not signed by any key"},
		"altered rule":     {rewrite(good, replacing("in data.ours\n", "\n")), "altered"},
		"altered data":     {rewrite(good, replacing("ship", "sudo")), "altered"},
		"altered people":   {rewrite(good, replacing("sre", "ops")), "altered"},
		"altered revision": {rewrite(good, replacing(`"revision":"7"`, `"revision":"8"`)), "altered"},
		"a file missing":   {rewrite(good, without("a.rego")), "altered"},
		"cut short":        {good[:len(good)-9], "not a whole .tar.gz"},
		"empty":            {nil, "not a whole .tar.gz"},
		"huge":             {rewrite(good, func(string, []byte) []byte { return make([]byte, MaxBytes/3) }), "past the limit"},
		"broken":           {signedByOPA(private, "8", "package guardexec.command\nallow if input.nope"), "a.rego:2"},
		"idle rule":        {signedByOPA(private, "8", "package guardexec.command\nallow if data.nope"), "defines data.nope"},
		"wasm": {signedByOPA(private, "8", "package guardexec.command", func(b *opa.Bundle) {
			b.WasmModules = []opa.WasmModuleFile{{URL: "/policy.wasm", Path: "/policy.wasm", Raw: []byte("\x00asm")}}
		}), "Wasm or a plan"},
		"plan": {signedByOPA(private, "8", "package guardexec.command", func(b *opa.Bundle) {
			b.PlanModules = []opa.PlanModuleFile{{URL: "/plan.json", Path: "/plan.json", Raw: []byte("{}")}}
		}), "Wasm or a plan"},
		"unordered": {signedByOPA(private, "3f9a1c2e", rules), "whole number"},
	} {
		if _, err := Open(test.packed, []PublicKey{public}); err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("%s: got %v, want %q", name, err, test.want)
		}
	}
}

func TestPeopleCanSetNothingElse(t *testing.T) {
	t.Parallel()
	private, _ := newKeyPair()
	b := sample(1)
	b.People = `profile = "permissive"`
	if _, err := b.Build(private); err == nil || !strings.Contains(err.Error(), "profile") {
		t.Errorf("got %v", err)
	}
}

func TestVersion1FilesStillOpen(t *testing.T) {
	t.Parallel()
	const dir = "testdata/formats/v1"
	settings := &config.Config{Dirs: config.Dirs{State: dir}, Policy: config.Policy{Keys: []config.Path{dir + "/signing.key.pub"}}}
	opened := must(Open(must(ReadFile(dir+"/bundle.tar.gz")), must(ReadPublicKeys(settings.Policy))))
	if diff := cmp.Diff(opened, must(InForce(settings))); diff != "" || opened.Revision != 1 || opened.People == "" {
		t.Errorf("%+v\n%s", opened, diff)
	}
}

func TestAVersion1BundleThatRemovesPeopleOpens(t *testing.T) {
	t.Parallel()
	const dir = "testdata/formats/v1-no-people"
	keys := must(ReadPublicKeys(config.Policy{Keys: []config.Path{dir + "/signing.key.pub"}}))
	if opened := must(Open(must(ReadFile(dir+"/bundle.tar.gz")), keys)); !opened.NoPeople || opened.Revision != 2 {
		t.Errorf("got %+v", opened)
	}
}

func TestALaterStateIsNotCalledDamaged(t *testing.T) {
	t.Parallel()
	dirs := config.Dirs{State: t.TempDir()}
	if err := statefile.Replace(dirs.BundleFile(), []byte(`{"v":2,"offers":[]}`), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := readState(dirs, nil); err == nil || !strings.Contains(err.Error(), "version 2") {
		t.Errorf("got %v", err)
	}
}
