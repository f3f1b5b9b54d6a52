package audit

import (
	"bytes"
	"errors"
	"os"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestEveryAlterationDropSwapAndTruncationIsCaught(t *testing.T) {
	t.Parallel()
	const count = 8
	log := filled(t, Options{}, count)
	original := slices.Collect(bytes.Lines(content(t, log)))
	head, err := log.Head()
	check(t, err)
	rapid.Check(t, func(t *rapid.T) {
		lines, options := slices.Clone(original), VerifyOptions{}
		i := rapid.IntRange(0, count-1).Draw(t, "record")
		at := rapid.IntRange(1, len(lines[i])-2).Draw(t, "byte")
		switch rapid.SampledFrom([]string{"alter", "drop", "swap", "repeat", "truncate", "cut tail"}).Draw(t, "change") {
		case "alter":
			lines[i] = bytes.Clone(lines[i])
			lines[i][at] ^= rapid.ByteMin(1).Draw(t, "bits")
		case "drop":
			i = min(i, count-2)
			lines = slices.Delete(lines, i, i+1)
		case "swap":
			i = min(i, count-2)
			j := rapid.IntRange(i+1, count-1).Draw(t, "other")
			lines[i], lines[j] = lines[j], lines[i]
		case "repeat":
			lines = slices.Insert(lines, i, lines[i])
			i++
		case "truncate":
			lines = append(lines[:i], lines[i][:at])
		case "cut tail":
			lines, options.Checkpoints = lines[:i], []Checkpoint{head}
		}
		_, err := Verify(Scan(bytes.NewReader(bytes.Join(lines, nil)), "log"), options)
		if bad, ok := errors.AsType[*BadRecord](err); !ok || bad.Seq != uint64(i+1) {
			t.Fatalf("got %v, want record %d named", err, i+1)
		}
	})
}

func TestACheckpointShowsALogThatWasRewrittenWithAValidChain(t *testing.T) {
	t.Parallel()
	log := filled(t, Options{}, 2)
	start := content(t, log)
	add(t, log, allowed("what happened"))
	head, err := log.Head()
	check(t, err)
	options := VerifyOptions{Checkpoints: []Checkpoint{head}}
	add(t, log, allowed("later"))
	_, err = Verify(log.Lines(0), options)
	check(t, err)

	for _, kept := range [][]byte{start, nil} {
		check(t, os.WriteFile(log.Path(), kept, 0o600))
		forgetReached(t, log)
		add(t, log, allowed("a story"), allowed("later"), allowed("later still"))
		verified(t, log)
		if _, err := Verify(log.Lines(0), options); err == nil || !strings.Contains(err.Error(), "rewritten") {
			t.Errorf("got %v", err)
		}
	}
}

func TestACheckpointOpensOnlyUnalteredAndUnderItsKey(t *testing.T) {
	t.Parallel()
	log := filled(t, Options{}, 2)
	head, err := log.Head()
	check(t, err)
	signed, err := log.Sign(head)
	check(t, err)
	key, err := log.PublicKey()
	check(t, err)
	otherKey, err := Open(t.TempDir(), Options{}).EnsureKey()
	check(t, err)

	if got, err := OpenCheckpoint(bytes.ReplaceAll(signed, []byte("\n"), []byte(" \r\n  ")), otherKey, key); err != nil || got != head {
		t.Errorf("got %v, %v", got, err)
	}
	if _, err := OpenCheckpoint(signed, otherKey); err == nil {
		t.Error("it opened under another key")
	}
	if _, err := OpenCheckpoint(bytes.Replace(signed, []byte("\n2\n"), []byte("\n1\n"), 1), key); err == nil {
		t.Error("it opened though altered")
	}
}

func TestTheFirstFormatStillVerifies(t *testing.T) {
	t.Parallel()
	const dir = "testdata/formats/v1"
	signed, err := os.ReadFile(dir + "/checkpoint")
	check(t, err)
	key, err := os.ReadFile(dir + "/checkpoint.pub")
	check(t, err)
	checkpoint, err := OpenCheckpoint(signed, strings.TrimSpace(string(key)))
	check(t, err)
	_, err = Verify(Read(dir), VerifyOptions{Checkpoints: []Checkpoint{checkpoint}})
	check(t, err)
	if records := selected(t, Filter{Rule: "git.push"}, Read(dir)); len(records) != 1 || records[0].Command != "git push" {
		t.Errorf("got %+v", records)
	}
}

func TestTheFirstFormatWithMarksAndUndoStillVerifies(t *testing.T) {
	t.Parallel()
	const dir = "testdata/formats/v1-marks-and-undo"
	_, err := Verify(Read(dir), VerifyOptions{})
	check(t, err)
	records := selected(t, Filter{}, Read(dir))
	if len(records) != 9 || records[0].Marks[0].Name != "deleted" || records[3].Event != UndoApplied || records[4].Event != SessionCleared || records[8].Event != DenialLifted {
		t.Errorf("got %+v", records)
	}
}
