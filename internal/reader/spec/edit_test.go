package spec

import "testing"

func TestSpecsSayWhatBecomesOfAWrittenPath(t *testing.T) {
	t.Parallel()
	for line, want := range map[string]Edit{
		"mkdir -p a": EditDirectory, "mv a b": EditMove, "mkfifo a": EditPipe,
		"touch a": EditCreate, "mktemp a": EditCreate, "tee -a a": EditInput, "chmod +x a": EditPermissions,
		"chown -R me a": EditPermissions, "setfacl -b a": EditPermissions, "sponge a": "", "git mv a b": "",
	} {
		if got := Builtin().Read(callOf(t, line, nil)).Edit; got != want {
			t.Errorf("%s: got %q, want %q", line, got, want)
		}
	}
}
