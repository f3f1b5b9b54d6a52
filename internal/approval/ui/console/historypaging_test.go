package console

import (
	"bufio"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/guardexec/guardexec/internal/auditlog"
	"github.com/guardexec/guardexec/internal/config"
)

// historyOfRuns writes three records for each run, of the sizes that a short command has. Only their hashes are made up.
func historyOfRuns(tb testing.TB, runs int) (*historian, auditlog.LocalArchive) {
	tb.Helper()
	settings := &config.Config{Dirs: config.Dirs{State: tb.TempDir()}}
	made := os.MkdirAll(settings.Dirs.AuditDir(), 0o700)
	file, err := os.Create(filepath.Join(settings.Dirs.AuditDir(), "audit-000000000001.jsonl"))
	if err := errors.Join(made, err); err != nil {
		tb.Fatal(err)
	}
	out, hash, start := bufio.NewWriter(file), strings.Repeat("0", 64), time.Now().Add(-time.Duration(runs)*time.Second)
	input := `{"facts":[` + strings.Repeat(`{"program":"echo","known":true},`, 130) + `{}]}`
	for i := range runs {
		for j, fields := range []string{
			fmt.Sprintf(`"command.allowed","command":"echo %d.","cwd":"/home/user/project","verdict":"allow","input":%s,"status":"authorized"`, i, input),
			`"exec.started","executables":["/usr/bin/bash"]`,
			`"exec.finished","status":"completed","exitCode":0,"durationMs":4`,
		} {
			fmt.Fprintf(out, `{"v":1,"seq":%d,"prev":%q,"time":%q,"log":"ab","event":%s,"requestId":"%016x","host":"laptop","user":"user","hash":%q}`+"\n",
				3*i+j+1, hash, start.Add(time.Duration(i)*time.Second).Format(time.RFC3339), fields, i, hash)
		}
	}
	if err := errors.Join(out.Flush(), file.Sync(), file.Close()); err != nil {
		tb.Fatal(err)
	}
	return &historian{config: func() *config.Config { return settings }}, auditlog.LocalArchive{Log: auditlog.Log(settings)}
}

func TestPagingReachesEachStoryOnceEvenIfTheWalkIsForgotten(t *testing.T) {
	t.Parallel()
	const runs = 620
	h, archive := historyOfRuns(t, runs)
	var page historyPage
	shown := 0
	for calls := 1; !page.Done && calls < 50; calls++ {
		if calls == 5 {
			h = &historian{config: h.config}
		}
		var err error
		if page, err = h.list(t.Context(), archive, url.Values{"end": {fmt.Sprint(page.End)}, "skip": {fmt.Sprint(shown)}}); err != nil {
			t.Fatal(err)
		}
		for _, row := range page.Stories {
			if shown++; row.ID != fmt.Sprintf("%016x", runs-shown) || row.Records != 3 {
				t.Fatalf("story %d is %+v", shown, row)
			}
		}
	}
	if shown != runs {
		t.Errorf("it showed %d", shown)
	}
}

func TestTheChartGoesOnWhereItStopped(t *testing.T) {
	t.Parallel()
	const runs = 400
	h, archive := historyOfRuns(t, runs)
	var page chartPage
	for calls := 1; !page.Done; calls++ {
		var err error
		if page, err = h.chart(t.Context(), archive, url.Values{"end": {fmt.Sprint(page.End)}}); err != nil || calls > 2 {
			t.Fatalf("call %d: %v", calls, err)
		}
	}
	requests := 0
	for _, slot := range page.Slots {
		requests += slot.Requests
	}
	if requests != runs || page.Outcomes["allowed"] != runs {
		t.Errorf("it counted %d requests, and %v", requests, page.Outcomes)
	}
}

func BenchmarkHistoryOfAMillion(b *testing.B) {
	h, archive := historyOfRuns(b, 333_334)
	h.patience = 500 * time.Millisecond
	b.Run("first page", func(b *testing.B) {
		for b.Loop() {
			if page, err := h.list(b.Context(), archive, url.Values{}); err != nil || len(page.Stories) != storiesPerPage {
				b.Fatal(page, err)
			}
		}
	})
	b.Run("whole chart", func(b *testing.B) {
		var memory runtime.MemStats
		for b.Loop() {
			for page, params := (chartPage{}), (url.Values{"grain": {"3600"}}); !page.Done; {
				var err error
				if page, err = h.chart(b.Context(), archive, params); err != nil {
					b.Fatal(err)
				}
			}
		}
		runtime.ReadMemStats(&memory)
		b.ReportMetric(float64(memory.Sys)/(1<<20), "MB-from-OS")
	})
}
