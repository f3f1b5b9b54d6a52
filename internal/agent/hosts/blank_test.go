package hosts

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/guardexec/guardexec/internal/testing/testbin"
)

// pluginCaller stands in for a host, which blocks a call when callHook rejects.
const pluginCaller = `
await callHook("/", {}).catch((error) => { console.error(error.message); process.exitCode = 2; });`

func TestABlankExecutableBlocksTheCall(t *testing.T) {
	for _, host := range All() {
		t.Run(host.Name, func(t *testing.T) {
			t.Parallel()
			site := Site{Host: host, Scope: User}
			argv := []string{filepath.Join(t.TempDir(), "it's && guardexec"), "hook", host.Name}
			text, err := host.Hook.Entries(site, argv, time.Minute)[0].Put("")
			if err != nil {
				t.Fatal(err)
			}
			hook, err := host.Hook.Read(site, text, false)
			if err != nil || !slices.Equal(hook.Words, argv) || hook.PassesIfEmpty {
				t.Fatalf("read %+v, %v", hook, err)
			}
			if _, isPlugin := host.Hook.(plugin); isPlugin {
				testbin.Need(t, "node")
				hook.Command = []string{"node", "--input-type=module", "-e", text + pluginCaller}
			}
			for content, blocks := range map[string]bool{"": true, strings.Repeat("\x00", 512): true, "#!/bin/sh\n": false} {
				// A file that this process had open could be busy, through another test's fork.
				write := exec.Command("/bin/sh", "-c", `cat >"$0" && chmod +x "$0"`, argv[0])
				write.Stdin, write.Stderr = strings.NewReader(content), os.Stderr
				if err := write.Run(); err != nil {
					t.Fatal(err)
				}
				var stdout, stderr strings.Builder
				cmd := exec.Command(hook.Command[0], hook.Command[1:]...)
				cmd.Stdout, cmd.Stderr = &stdout, &stderr
				_ = cmd.Run() // the status is part of the reply
				effect, reason := host.Effect(Reply{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()})
				if blocks && !strings.Contains(reason, "guardexec doctor") || (effect != GoesOn) != blocks {
					t.Errorf("a file of %d bytes gives %d, %q", len(content), effect, reason)
				}
			}
		})
	}
}
