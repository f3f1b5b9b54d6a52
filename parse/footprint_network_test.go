package parse

import "testing"

func TestAnUnknownToolMayUseTheNetwork(t *testing.T) {
	dir := t.TempDir()
	for want, footprint := range map[NetworkUse]Footprint{
		NetworkPossible: {Name: "mcp__chat__post"},
		NetworkNone:     {Name: "Read", Reads: []string{"a"}, Complete: true},
		NetworkUses:     {Name: "mcp__web__open", Hosts: []string{"example.org"}},
	} {
		facts, err := Of(t.Context(), footprint, Options{Dir: dir, Home: dir})
		if err != nil {
			t.Fatal(err)
		}
		if got := facts.Commands[0].Network; got != want {
			t.Errorf("%s: %s, want %s", footprint.Name, got, want)
		}
	}
}
