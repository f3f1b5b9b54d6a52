package audit

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func linesOf(t testing.TB, log *Log) [][]byte { return slices.Collect(bytes.Lines(content(t, log))) }

func headOf(t testing.TB, log *Log) Checkpoint {
	head, err := log.Head()
	check(t, err)
	return head
}

func copyOf(t testing.TB, log *Log, options Options) *Log {
	dir := t.TempDir()
	check(t, os.CopyFS(dir, os.DirFS(log.dir)))
	return Open(dir, options)
}

func examined(t rapid.TB, lines [][]byte, options VerifyOptions) Report {
	options.Several = true
	report, err := Examine(Scan(bytes.NewReader(bytes.Join(lines, nil)), "fleet"), options)
	if err != nil {
		t.Fatal(err)
	}
	return report
}

// restoredFleet is the history of a laptop, its restored copy and a bystander.
// The copy's own records are the 7th to the 10th line, and the 9th is its log.forked.
func restoredFleet(t *testing.T) (lines [][]byte, heads []Checkpoint) {
	laptop := filled(t, Options{Host: "laptop"}, 3)
	restored := copyOf(t, laptop, Options{Host: "renamed"})
	add(t, laptop, allowed("a"), allowed("b"), allowed("c"))
	add(t, restored, allowed("x"), allowed("y"))
	check(t, restored.Fork(t.Context(), headOf(t, laptop).Log, Record{}))
	add(t, restored, allowed("z"))
	_, err := Verify(restored.Lines(0), VerifyOptions{Reached: []Checkpoint{restored.Reached()}})
	check(t, err)
	other := filled(t, Options{Host: "other"}, 3)
	return slices.Concat(linesOf(t, laptop), linesOf(t, restored)[3:], linesOf(t, other)), []Checkpoint{headOf(t, laptop), headOf(t, restored), headOf(t, other)}
}

func TestABranchVerifiesOnlyWithItsFork(t *testing.T) {
	t.Parallel()
	lines, heads := restoredFleet(t)
	if report := examined(t, lines, VerifyOptions{Checkpoints: heads}); len(report.Faults) > 0 || len(report.Chains) != 4 || !report.Chains[1].Branch {
		t.Errorf("got %v, and %d chains", report.Faults, len(report.Chains))
	}
	report := examined(t, slices.Delete(lines, 8, 10), VerifyOptions{})
	if len(report.Faults) != 1 || report.Faults[0].Seq != 4 || len(report.Chains) != 1 || report.Chains[0].Host != "other" {
		t.Errorf("got %v, and %d chains", report.Faults, len(report.Chains))
	}
}

func TestTamperingShowsAmongBranchesUntilItIsAccepted(t *testing.T) {
	t.Parallel()
	original, heads := restoredFleet(t)
	rapid.Check(t, func(t *rapid.T) {
		lines, i := slices.Clone(original), rapid.IntRange(0, 9).Draw(t, "record")
		switch rapid.SampledFrom([]string{"alter", "drop", "repeat", "swap"}).Draw(t, "change") {
		case "alter":
			lines[i] = bytes.Clone(lines[i])
			lines[i][rapid.IntRange(1, len(lines[i])-2).Draw(t, "byte")] ^= rapid.ByteMin(1).Draw(t, "bits")
		case "drop":
			lines = slices.Delete(lines, i, i+1)
		case "repeat":
			lines = append(lines, lines[i])
		case "swap":
			if i == 5 || i == 9 {
				i-- // The next line is of another chain.
			}
			lines[i], lines[i+1] = lines[i+1], lines[i]
		}
		options := VerifyOptions{Checkpoints: heads}
		report := examined(t, lines, options)
		if len(report.Faults) == 0 || !slices.ContainsFunc(report.Chains, func(c *Chain) bool { return c.Host == "other" && c.Last == 3 }) {
			t.Fatalf("got %v, and %d chains", report.Faults, len(report.Chains))
		}
		for _, bad := range report.Faults {
			options.Accepted = append(options.Accepted, bad.ID)
		}
		if left := examined(t, lines, options).Faults; len(left) > 0 {
			t.Fatalf("after accepting them: %v", left)
		}
		another := slices.DeleteFunc(lines, func(line []byte) bool { return bytes.Equal(line, original[11]) })
		if found := examined(t, another, options).Faults; len(found) != 1 || found[0].Host != "other" {
			t.Fatalf("a later fault: %v", found)
		}
	})
}

func TestOnlyAsMuchAsRetentionRemovedMayBeMissing(t *testing.T) {
	t.Parallel()
	log := filled(t, Options{}, 3)
	options := VerifyOptions{Pruned: []Pruned{{Checkpoint: headOf(t, log)}}, Checkpoints: []Checkpoint{headOf(t, log)}}
	add(t, log, allowed("a"), allowed("b"))
	lines := linesOf(t, log)
	for from, faults := range []int{0, 0, 0, 0, 1, 0} {
		if found := examined(t, lines[from:], options).Faults; len(found) != faults {
			t.Errorf("from line %d: %v", from+1, found)
		}
	}
	options.Checkpoints, options.Pruned[0].Hash = nil, noHash
	if found := examined(t, lines[3:], options).Faults; len(found) != 1 || !strings.Contains(found[0].Problem, "rewritten") {
		t.Errorf("after another record: %v", found)
	}
}

func TestAForkOutlastsACrashAndRetention(t *testing.T) {
	t.Parallel()
	log := filled(t, Options{FileSize: 2 << 10, MaxSize: 8 << 10}, 30)
	note, err := os.ReadFile(filepath.Join(log.dir, reachedName))
	check(t, err)
	before := headOf(t, log)
	for range 2 {
		check(t, log.Fork(t.Context(), before.Log, Record{}))
	}
	check(t, os.WriteFile(filepath.Join(log.dir, reachedName), note, 0o600))
	if forked := headOf(t, log); forked.Log == before.Log || forked.Seq != before.Seq+1 {
		t.Fatalf("from %v to %v", before, forked)
	}
	for range 30 {
		add(t, log, allowed("later"))
		verified(t, log)
	}
}
