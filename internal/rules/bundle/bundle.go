// Package bundle ships a policy to many machines as a signed OPA bundle, and
// keeps the last good one on each.
package bundle

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	opa "github.com/open-policy-agent/opa/v1/bundle"

	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/internal/rules/rulefiles"
	"github.com/guardexec/guardexec/internal/rules/ruleset"
	"github.com/guardexec/guardexec/internal/text/textfile"
)

const (
	formatVersion = 1
	// MaxBytes limits a bundle, packed or unpacked.
	MaxBytes = 3 * rulefiles.MaxBytes

	metadataKey = "guardexec"
	peopleName  = "the bundle's people"
)

// Bundle is the content of a bundle.
type Bundle struct {
	// Revision orders bundles: a machine never goes back to a lower one.
	Revision uint64 `json:"revision"`
	// Files holds the enforced rules and their data.
	Files map[string]string `json:"files"`
	// Shadow holds rules and data that are audited and not enforced.
	Shadow map[string]string `json:"shadow,omitempty"`
	// People is TOML with approvers, delegates, requesters and revoked keys.
	People string `json:"people,omitempty"`
	// NoPeople says that a bundle without People is meant to remove those of the one before.
	NoPeople bool `json:"noPeople,omitempty"`
	// Signer is the fingerprint of the key whose signature Open verified.
	Signer string `json:"signer"`
}

// extras is what a bundle carries beyond OPA's format, in the metadata of its
// manifest. The signature covers that, and OPA itself ignores it.
type extras struct {
	Version  int               `json:"v"`
	Shadow   map[string]string `json:"shadow,omitempty"`
	People   string            `json:"people,omitempty"`
	NoPeople bool              `json:"noPeople,omitempty"`
}

// Digest identifies the content, whoever signed it.
func (b *Bundle) Digest() string {
	content := *b
	content.Signer = ""
	text, _ := json.Marshal(content) // it holds only strings and a number
	return fmt.Sprintf("sha256:%x", sha256.Sum256(text))
}

// check refuses content that a machine could not enforce.
func (b *Bundle) check() error {
	for dir, files := range map[string]map[string]string{"": b.Files, "shadow": b.Shadow} {
		if _, err := ruleset.Compile(rulefiles.FromMap(dir, files)); err != nil {
			return fmt.Errorf("its policy is broken: %w", err)
		}
	}
	return config.CheckPeople(peopleName, b.People, nil)
}

// Build returns the bundle as a signed .tar.gz. Unit tests are left out.
func (b *Bundle) Build(key PrivateKey) ([]byte, error) {
	if err := b.check(); err != nil {
		return nil, err
	}
	layer, _ := ruleset.Parse(rulefiles.FromMap("", b.Files), false) // check has seen any problem
	data, err := layer.DataAsJSON()
	if err != nil {
		return nil, err
	}
	archive := opa.Bundle{Data: data, Manifest: opa.Manifest{
		Revision: strconv.FormatUint(b.Revision, 10), Roots: &[]string{""}, RegoVersion: new(1),
		Metadata: map[string]any{metadataKey: extras{formatVersion, b.Shadow, b.People, b.NoPeople}},
	}}
	for _, file := range layer.Files.List {
		if file.IsRego() && !file.IsTest() {
			archive.Modules = append(archive.Modules, opa.ModuleFile{URL: file.Name, Path: file.Name, Raw: []byte(file.Source())})
		}
	}
	if err := archive.GenerateSignature(opa.NewSigningConfig(key.pem, key.algorithm, ""), key.fingerprint, true); err != nil {
		return nil, fmt.Errorf("signing: %w", err)
	}
	var packed bytes.Buffer
	err = opa.NewWriter(&packed).UseModulePath(true).Write(archive)
	return packed.Bytes(), err
}

// Open verifies a bundle against the keys and checks that its content works.
func Open(packed []byte, keys []PublicKey) (*Bundle, error) {
	if err := checkSize(packed); err != nil {
		return nil, err
	}
	archive, signer, err := verify(packed, keys)
	if err != nil {
		return nil, err
	}
	b, err := unpack(archive)
	if err != nil {
		return nil, err
	}
	b.Signer = signer
	return b, b.check()
}

// checkSize comes first because OPA's reader unpacks a bundle before it verifies it.
func checkSize(packed []byte) error {
	var size int64
	unpacked, err := gzip.NewReader(bytes.NewReader(packed))
	if err == nil {
		size, err = io.Copy(io.Discard, io.LimitReader(unpacked, MaxBytes+1))
	}
	if err != nil {
		return fmt.Errorf("it is not a whole .tar.gz file: %w", err)
	}
	if size > MaxBytes {
		return fmt.Errorf("it is past the limit of %d bytes", MaxBytes)
	}
	return nil
}

// verify tries each key, so that a bundle need not name its own.
func verify(packed []byte, keys []PublicKey) (opa.Bundle, string, error) {
	for _, key := range keys {
		trusted := map[string]*opa.KeyConfig{key.Fingerprint: {Key: key.pem, Algorithm: key.algorithm}}
		archive, err := opa.NewReader(bytes.NewReader(packed)).
			WithBundleVerificationConfig(opa.NewVerificationConfig(trusted, key.Fingerprint, "", nil)).Read()
		switch {
		case err == nil:
			return archive, key.Fingerprint, nil
		case strings.Contains(err.Error(), "missing .signatures.json"):
			return archive, "", errors.New("it is not signed")
		case !strings.Contains(err.Error(), "failed to verify JWT signature"):
			return archive, "", fmt.Errorf("it was altered or is broken: %w", err)
		}
	}
	return opa.Bundle{}, "", errors.New("it is not signed by any key in policy.keys")
}

func unpack(archive opa.Bundle) (*Bundle, error) {
	if len(archive.WasmModules)+len(archive.Wasm)+len(archive.PlanModules)+len(archive.Manifest.WasmResolvers) > 0 {
		return nil, errors.New("it holds rules compiled to Wasm or a plan, which would never be evaluated; build it with `opa build -t rego`")
	}
	if archive.Type() == opa.DeltaBundleType {
		return nil, errors.New("it is a delta bundle, which would replace every rule with none; build a whole one")
	}
	revision, err := strconv.ParseUint(archive.Manifest.Revision, 10, 64)
	if err != nil {
		return nil, fmt.Errorf("its revision is %q; it must be a whole number, to tell newer from older", archive.Manifest.Revision)
	}
	var more extras
	if text, err := json.Marshal(archive.Manifest.Metadata[metadataKey]); err != nil || json.Unmarshal(text, &more) != nil && more.Version <= formatVersion {
		return nil, errors.New("its manifest has malformed guardexec metadata")
	}
	if more.Version > formatVersion {
		return nil, fmt.Errorf("it has format version %d, and this build reads version %d", more.Version, formatVersion)
	}
	b := &Bundle{Revision: revision, Files: map[string]string{}, Shadow: more.Shadow, People: more.People, NoPeople: more.NoPeople}
	for _, module := range archive.Modules {
		b.Files[strings.TrimPrefix(module.Path, "/")] = string(textfile.Clean(module.Raw))
	}
	if len(archive.Data) > 0 {
		data, err := json.Marshal(archive.Data)
		if err != nil {
			return nil, err
		}
		b.Files["data.json"] = string(data)
	}
	return b, nil
}

// DropsPeopleOf reports whether b would remove all the people of an earlier bundle without having been told to.
func (b *Bundle) DropsPeopleOf(earlier *Bundle) bool {
	return earlier.People != "" && b.People == "" && !b.NoPeople
}

// replaces reports whether b is an update of current, which may be nil. It is
// an error for b to be different and no newer.
func (b *Bundle) replaces(current *Bundle) (bool, error) {
	switch {
	case current != nil && b.Revision > current.Revision && b.DropsPeopleOf(current):
		return false, errors.New("it has no people, and would remove every approver of the bundle in force; build it with --people FILE, or with --no-people to mean that")
	case current == nil || b.Revision > current.Revision:
		return true, nil
	case b.Digest() == current.Digest():
		return false, nil
	case b.Revision == current.Revision:
		return false, fmt.Errorf("it differs from the bundle in force but has the same revision, %d", b.Revision)
	}
	return false, fmt.Errorf("its revision %d is older than %d, which is in force", b.Revision, current.Revision)
}

// PeopleIn returns the people of a bundle whoever signed it, or "" if it cannot be read. It serves only to warn.
func PeopleIn(packed []byte) string {
	if checkSize(packed) != nil {
		return ""
	}
	archive, err := opa.NewReader(bytes.NewReader(packed)).WithSkipBundleVerification(true).Read()
	if err != nil {
		return ""
	}
	if b, err := unpack(archive); err == nil {
		return b.People
	}
	return ""
}
