package main

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestHelpListsEveryCommandUnderItsAudience(t *testing.T) {
	var help strings.Builder
	root := rootCommand(&app{})
	root.SetOut(&help)
	root.SetArgs([]string{"--help"})
	if err := root.Execute(); err != nil {
		t.Fatal(err)
	}
	if !strings.Contains(help.String(), "--version  ") || strings.Contains(help.String(), "false") {
		t.Errorf("switches are not shown plainly:\n%s", &help)
	}
	listed := map[string][]string{}
	for _, cmd := range root.Commands() {
		if cmd.GroupID == "" {
			t.Errorf("no audience names %s", cmd.Name())
		}
		listed[cmd.GroupID] = append(listed[cmd.GroupID], cmd.Name())
	}
	for _, audience := range audiences {
		want := audience.commands
		if audience.id == everybody {
			want = slices.Concat(want, []string{"help", "completion"})
		}
		if diff := cmp.Diff(want, listed[audience.id]); diff != "" {
			t.Errorf("%s (-named +listed)\n%s", audience.title, diff)
		}
		if !strings.Contains(help.String(), audience.title+"\n  "+want[0]+" ") {
			t.Errorf("the help lacks %q with %s below it:\n%s", audience.title, want[0], &help)
		}
	}
}
