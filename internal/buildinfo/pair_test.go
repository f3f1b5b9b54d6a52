package buildinfo

import (
	"runtime/debug"
	"testing"
)

func TestOnlyKnownSourcesGiveAnIdentity(t *testing.T) {
	t.Parallel()
	idAfter := func(change func(*debug.BuildInfo)) string {
		info := &debug.BuildInfo{GoVersion: "go1.26", Main: debug.Module{Version: "v1.0.0"}, Deps: []*debug.Module{{Sum: "h1:a"}}}
		change(info)
		return recordedID(info)
	}
	usual := idAfter(func(*debug.BuildInfo) {})
	if usual == "" || idAfter(func(info *debug.BuildInfo) { info.Path, info.Deps = "another/command", nil }) != usual {
		t.Errorf("two commands of one build do not share %q", usual)
	}
	for name, c := range map[string]struct {
		change func(*debug.BuildInfo)
		known  bool
	}{
		"no version control": {func(info *debug.BuildInfo) { info.Main.Version = "(devel)" }, false},
		"edited files":       {func(info *debug.BuildInfo) { info.Main.Version += "+dirty" }, false},
		"a replaced module":  {func(info *debug.BuildInfo) { info.Deps[0].Replace = new(debug.Module) }, false},
		"a workspace":        {func(info *debug.BuildInfo) { info.Deps[0].Sum = "" }, false},
		"another version":    {func(info *debug.BuildInfo) { info.Main.Version = "v1.0.1" }, true},
		"another compiler":   {func(info *debug.BuildInfo) { info.GoVersion = "go1.27" }, true},
		"other flags":        {func(info *debug.BuildInfo) { info.Settings = []debug.BuildSetting{{Key: "-tags", Value: "a"}} }, true},
	} {
		if got := idAfter(c.change); got == usual || (got != "") != c.known {
			t.Errorf("%s: got %q", name, got)
		}
	}
}
