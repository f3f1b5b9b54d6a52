package link

import (
	"encoding/json"
	"io"
	"net"
	"testing"

	"github.com/guardexec/guardexec/internal/config"
	"github.com/guardexec/guardexec/policy"
)

// The service here is the test's own executable, and so passes for one of this build.
func TestRubbishFromTheServiceIsNoDecision(t *testing.T) {
	t.Parallel()
	const allow = `{"Decision": {"verdict": "allow"}}`
	for _, said := range []string{allow, "", "allow", "\x00\xff", "null", "{}", "[]", allow[:len(allow)-1], `{"Decision": {"verdict": "yes"}}`} {
		dirs := config.Dirs{State: t.TempDir()}
		listener, err := atSocket(dirs, func(address *net.UnixAddr) (*net.UnixListener, error) { return net.ListenUnix("unix", address) })
		if err != nil {
			t.Fatal(err)
		}
		listener.SetUnlinkOnClose(false)
		defer listener.Close()
		go func() {
			if conn, err := listener.Accept(); err == nil {
				defer conn.Close()
				_, _ = io.WriteString(conn, `"build"`+"\n")
				_ = json.NewDecoder(conn).Decode(new(Question))
				_, _ = io.WriteString(conn, said)
			}
		}()
		conn, err := Dial(dirs)
		if err != nil {
			t.Fatal(err)
		}
		defer conn.Close()
		decision, err := conn.Ask(t.Context(), Question{})
		if good := said == allow; (err == nil) != good || (decision.Verdict == policy.Allow) != good {
			t.Errorf("%q: got %q, %v", said, decision.Verdict, err)
		}
	}
}
