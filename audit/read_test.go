package audit

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

func seqs(records []Record) (numbers []uint64) {
	for _, record := range records {
		numbers = append(numbers, record.Seq)
	}
	return numbers
}

func TestFiltersSelectRecords(t *testing.T) {
	t.Parallel()
	log, start := Open(t.TempDir(), Options{Host: "here"}), time.Now()
	for i, record := range []Record{
		{Event: CommandBlocked, RequestID: "aa11", Agent: `b"ot`, Verdict: "deny", Findings: []Finding{{Rule: "git.push"}}},
		{Event: CommandAllowed, RequestID: "bb22", Session: "s", Verdict: "ask", ApprovalID: "cc33", Findings: []Finding{{Rule: "github.x"}}},
		{Event: ExecStarted, RequestID: "bb22", Session: "s", Host: "there", Command: "echo deny aa11"},
	} {
		log.now = func() time.Time { return start.Add(time.Duration(i) * time.Hour) }
		add(t, log, record)
	}
	for _, test := range []struct {
		filter Filter
		want   []uint64
	}{
		{Filter{}, []uint64{1, 2, 3}},
		{Filter{Since: start.Add(time.Minute), Until: start.Add(90 * time.Minute)}, []uint64{2}},
		{Filter{Agent: `b"ot`}, []uint64{1}},
		{Filter{Session: "s", Host: "here"}, []uint64{2}},
		{Filter{Verdict: "deny"}, []uint64{1}},
		{Filter{Rule: "git"}, []uint64{1}},
		{Filter{Event: "exec"}, []uint64{3}},
		{Filter{RequestID: "aa"}, []uint64{1}},
		{Filter{RequestID: "cc33"}, []uint64{2, 3}},
	} {
		if got := seqs(selected(t, test.filter, log.Lines(0))); !slices.Equal(got, test.want) {
			t.Errorf("%+v selects %v, want %v", test.filter, got, test.want)
		}
	}
}

func TestReadingResumesAfterAnyRecord(t *testing.T) {
	t.Parallel()
	log := Open(t.TempDir(), Options{FileSize: 30 << 10})
	for i := range 24 {
		add(t, log, allowed(strings.Repeat("x", i%3*4000)))
	}
	last := verified(t, log).Last
	for after := range last + 1 {
		next := after + 1
		for line, err := range log.Lines(after) {
			if link, _ := readLink(line.Data); err != nil || link.Seq != next {
				t.Fatalf("after %d came %d, want %d (%v)", after, link.Seq, next, err)
			}
			next++
		}
		if next != last+1 {
			t.Errorf("after %d, reading stopped before %d", after, next)
		}
	}
}

func TestFollowingSeesEachRecordOnceAcrossRotations(t *testing.T) {
	t.Parallel()
	log := filled(t, Options{FileSize: 1 << 10}, 1)
	var want uint64
	for entry, err := range (Filter{}).Select(log.Follow(t.Context(), 0)) {
		check(t, err)
		if want++; entry.Seq != want {
			t.Fatalf("got record %d, want %d", entry.Seq, want)
		}
		if want == 12 {
			return
		}
		add(t, log, allowed("true"))
	}
}

func TestACopySavedWithBOMAndCRLFVerifies(t *testing.T) {
	t.Parallel()
	saved := "\xef\xbb\xbf" + strings.ReplaceAll(string(content(t, filled(t, Options{}, 3))), "\n", "\r\n\r\n")
	if chains, err := Verify(Scan(bytes.NewBufferString(saved), "copy"), VerifyOptions{}); err != nil || chains[0].Last != 3 {
		t.Errorf("got %v, %v", chains, err)
	}
}

func TestACopySavedAsUTF16Verifies(t *testing.T) {
	t.Parallel()
	saved, path := []byte{0xff, 0xfe}, filepath.Join(t.TempDir(), "copy")
	for _, ascii := range content(t, filled(t, Options{}, 3)) {
		saved = append(saved, ascii, 0)
	}
	if err := os.WriteFile(path, saved, 0o600); err != nil {
		t.Fatal(err)
	}
	if chains, err := Verify(Read(path), VerifyOptions{}); err != nil || chains[0].Last != 3 {
		t.Errorf("got %v, %v", chains, err)
	}
}

func TestScanKeepsALongLineWholeAndCutsOneThatIsTooLong(t *testing.T) {
	t.Parallel()
	long := bytes.Repeat([]byte("0123456"), maxLine/7)
	var got [][]byte
	for line, err := range Scan(bytes.NewReader(bytes.Join([][]byte{long, bytes.Repeat(long, 3), []byte("last")}, []byte("\r\n"))), "copy") {
		check(t, err)
		got = append(got, bytes.Clone(line.Data))
	}
	if len(got) != 3 || !bytes.Equal(got[0], long) || len(got[1]) > maxLine+5 || string(got[2]) != "last" {
		t.Errorf("%d lines came, or not as they were", len(got))
	}
}
