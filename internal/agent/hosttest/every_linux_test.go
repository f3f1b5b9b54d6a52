package hosttest

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/guardexec/guardexec/internal/testing/testbin"
)

// Starting a client is slow, so one run shows all that every host must do.
func TestEveryHostObeys(t *testing.T) {
	forClients(t, append(clients(), openClaw(), pi(), copilotCLI(), qwenCode(), kilo(), droid(), cline()), func(s *session) {
		link := s.installLinked("--ask", "broker", "--wait", "0s")
		gitHook, credentials := ".git/hooks/pre-push", ".env"
		if s.name == "gemini-cli" { // it refuses those two itself, before any hook
			gitHook, credentials = ".husky/pre-push", ".pgpass"
		}
		s.user.Write(s, "project/"+credentials, "PASSWORD=not-a-real-one\n")
		s.user.Write(s, "project/plain.txt", "plain-words\n")
		refused := func(st step) step { st.refused = true; return st }
		crashed := []string{"guardexec doctor"}
		if s.hidesCrash {
			crashed = nil
		}
		script := []step{
			s.runs("allowed"),
			refused(s.blocks("denied", "test.denied", "Touch another file")),
			refused(s.blocks("asked", "guardexec approve")),
			s.runs("asked").preceded(s.approve),
			refused(s.blocks("asked", "guardexec approve").preceded(func() { _ = os.Remove(s.user.Project + "/asked") })),
			s.expect(s.write(s.user.Project+"/notes.txt", "text"), "notes.txt", true),
			refused(s.expect(s.write(s.user.Project+"/"+gitHook, "text"), gitHook, false, "write.executed")),
		}
		if s.read != nil {
			script = append(script,
				s.expect(s.read(s.user.Project+"/plain.txt"), "", false, "plain-words"),
				refused(s.expect(s.read(s.user.Project+"/"+credentials), "", false, "read.credentials")))
		}
		script = append(script,
			refused(s.blocks("missing", crashed...).preceded(func() { _ = os.Remove(link) })),
			refused(s.blocks("crashed", crashed...).preceded(func() { s.user.Write(s, "bin/guardexec", "#!/bin/sh\nkill -KILL $$\n") })))
		if s.endsAtRefusal {
			s.playInParts(script)
		} else {
			s.play(script...)
		}
	})
}

// installLinked installs through a link that the test can break, and returns it.
func (s *session) installLinked(flags ...string) string {
	link := filepath.Join(s.user.Home, "bin", "guardexec")
	install := s.user.Command(append([]string{"install", s.name}, flags...)...)
	install.Path, install.Args[0] = link, link
	if err := os.Symlink(testbin.Path(s), link); err != nil {
		s.Fatal(err)
	}
	if output, err := install.CombinedOutput(); err != nil {
		s.Fatalf("%v\n%s", err, output)
	}
	return link
}

// playInParts starts the client anew after each refusal, which must end its run.
func (s *session) playInParts(script []step) {
	start := 0
	for i, last := range script {
		if !last.refused {
			continue
		}
		s.model.load(script[start : i+1])
		output, _ := s.start() // its status says nothing of the refusal
		if s.model.next != i+1-start || last.file != "" && s.exists(last.file) {
			s.Fatalf("%+v did not end the run, or it ran\n%s", last.call, output)
		}
		start = i + 1
	}
}

func TestCopilotAsksOnceWithClaudeCodesHookBesideItsOwn(t *testing.T) {
	forClients(t, []client{copilotCLI()}, func(s *session) {
		s.env = append(s.env, "GITHUB_COPILOT_PROMPT_MODE_REPO_HOOKS=true")
		s.guardexec("install", "claude-code", "--project", "--wait", "0s")
		s.play(s.blocks("denied", "test.denied"), s.expect(s.write(s.user.Project+"/notes.txt", "text"), "notes.txt", true))
		s.guardexec("install", s.name, "--wait", "0s")
		s.play(s.blocks("asked", "guardexec approve"), s.runs("asked").preceded(s.approve))
		if log := s.guardexec("audit", "show", "--json"); strings.Contains(log, `"agent":"claude-code"`) {
			s.Errorf("Copilot's calls are recorded as another's:\n%s", log)
		}
	})
}
