package spec

// This file lists the packages that a manifest declares, as it will be when the command runs.

import (
	"encoding/json"
	"maps"
	"path"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"

	"github.com/guardexec/guardexec/internal/text/bounded"
)

func (in installer) addManifest() {
	texts, whole := in.call.Machine.Versions(in.inDir(in.Manifest))
	read := map[string]func(string) bool{
		"npm": in.addPackageJSON, "packagist": in.addComposerJSON, "pypi": in.addPyproject, "crates": in.addCargo, "go": in.addGoMod,
	}[in.name]
	for _, text := range texts {
		whole = read != nil && read(text) && whole
	}
	// With none here, the tool may find one further up.
	if !whole || len(texts)+len(in.Packages) == 0 {
		in.addUnknown(true)
	}
}

func (in installer) addVersions(sets ...map[string]string) {
	for _, versions := range sets {
		for _, name := range slices.Sorted(maps.Keys(versions)) {
			in.addVersion(name, versions[name], true)
		}
	}
}

// addPackageJSON reports, like the readers below, whether it has listed them all.
func (in installer) addPackageJSON(text string) bool {
	// encoding/json matches a struct's fields in any letter case, and npm does not.
	var manifest map[string]json.RawMessage
	whole := json.Unmarshal([]byte(strings.TrimPrefix(text, "\uFEFF")), &manifest) == nil
	for _, key := range []string{"dependencies", "devDependencies", "optionalDependencies", "peerDependencies"} {
		var versions map[string]string
		whole = (manifest[key] == nil || json.Unmarshal(manifest[key], &versions) == nil) && whole
		in.addVersions(versions)
	}
	return whole && !in.exists("pnpm-workspace.yaml") &&
		!slices.ContainsFunc([]string{"workspaces", "overrides", "resolutions", "pnpm"}, func(key string) bool { return manifest[key] != nil })
}

func (in installer) addComposerJSON(text string) bool {
	var manifest struct {
		Require      map[string]string
		Dev          map[string]string `json:"require-dev"`
		Repositories json.RawMessage
	}
	err := json.Unmarshal([]byte(text), &manifest)
	for _, versions := range []map[string]string{manifest.Require, manifest.Dev} {
		maps.DeleteFunc(versions, func(name, _ string) bool { return !strings.Contains(name, "/") }) // PHP and its extensions
		in.addVersions(versions)
	}
	return err == nil && manifest.Repositories == nil
}

func (in installer) addPyproject(text string) bool {
	var manifest struct {
		Project struct {
			Dependencies, Dynamic []string
			Optional              map[string][]string `toml:"optional-dependencies"`
		}
		Groups map[string][]string `toml:"dependency-groups"`
		Tool   struct{ Poetry, UV, PDM map[string]any }
	}
	err := bounded.TOML([]byte(text), &manifest)
	lists := slices.Concat(slices.Collect(maps.Values(manifest.Project.Optional)), slices.Collect(maps.Values(manifest.Groups)))
	for _, line := range slices.Sorted(slices.Values(slices.Concat(append(lists, manifest.Project.Dependencies)...))) {
		in.addNamed(line, true)
	}
	// These tools have tables of their own for more packages and other sources.
	return err == nil && !slices.Contains(manifest.Project.Dynamic, "dependencies") && len(manifest.Tool.Poetry)+len(manifest.Tool.UV)+len(manifest.Tool.PDM) == 0
}

func (in installer) addCargo(text string) bool {
	var manifest map[string]any
	whole := bounded.TOML([]byte(text), &manifest) == nil
	for _, key := range []string{"dependencies", "dev-dependencies", "build-dependencies"} {
		crates, _ := manifest[key].(map[string]any)
		for _, name := range slices.Sorted(maps.Keys(crates)) {
			version, plain := crates[name].(string)
			detail, _ := crates[name].(map[string]any)
			if !plain {
				version, plain = detail["version"].(string)
			}
			if plain && detail["git"] == nil && detail["registry"] == nil && detail["package"] == nil {
				in.addVersion(name, version, true)
			} else {
				whole = false
			}
		}
	}
	return whole && manifest["workspace"] == nil && manifest["target"] == nil && manifest["patch"] == nil
}

func (in installer) addGoMod(text string) bool {
	manifest, err := modfile.Parse(in.Manifest, []byte(text), nil)
	if err != nil {
		return false
	}
	for _, required := range manifest.Require {
		in.addVersion(required.Mod.Path, required.Mod.Version, true)
	}
	return len(manifest.Replace) == 0
}

func (in installer) addRequirements(file string, nested bool) {
	if len(in.Packages) > maxPackages {
		return
	}
	texts, whole := in.call.Machine.Versions(file)
	if !whole || len(texts) == 0 {
		in.addUnknown(true)
	}
	text := strings.Join(texts, "\n")
	for line := range strings.Lines(strings.ReplaceAll(strings.TrimPrefix(text, "\uFEFF"), "\\\n", " ")) {
		line, _, _ = strings.Cut(" "+line, " #")
		line, _, _ = strings.Cut(line, " --hash")
		switch words := strings.Fields(line); {
		case len(words) == 0:
		case len(words) == 2 && (words[0] == "-r" || words[0] == "--requirement") && !nested:
			in.addRequirements(path.Join(path.Dir(file), words[1]), true)
		default:
			in.addNamed(line, true) // an option, such as another index, is no name and so is unknown
		}
	}
}
