package export

import (
	"os"
	"runtime"
	"sync"
	"testing"
)

// fatal is a file whose writer is killed after so many bytes.
type fatal smallDisk

func (f *fatal) Write(data []byte) (int, error) {
	_, _ = f.File.Write(data[:min(f.room, len(data))])
	runtime.Goexit()
	return 0, nil
}

func (c *collector) killAfter(t *testing.T, count int) {
	killed := c.Export
	killed.Out = &fatal{c.disk.File, count}
	var running sync.WaitGroup
	running.Go(func() { t.Errorf("it was not killed: %v", killed.Run(t.Context())) })
	running.Wait()
}

func TestAKilledExportToAFileLeavesNoGapAndNoRepeat(t *testing.T) {
	t.Parallel()
	settings := machine(t, "")
	write(t, settings, "one two")
	const all = "head one two "
	for count := range len(all) + 1 {
		c := newCollector(t, settings)
		c.Header = []byte("head ")
		c.killAfter(t, count)
		if count < len(all)-1 {
			c.killAfter(t, 1)
			count++
			c.disk.room = 0
			if c.Run(t.Context()) == nil {
				t.Fatal("a full disk took it")
			}
			c.disk.room = -1
		}
		c.want(t, all[count:], "")
		c.want(t, "", "")
	}
}

func TestAfterAKillWhatIsNotTheExportsOwnIsKeptAndWarnedOf(t *testing.T) {
	t.Parallel()
	settings := machine(t, "")
	write(t, settings, "one two three")
	c := newCollector(t, settings)
	c.killAfter(t, len("one t"))
	_, err := c.disk.WriteString("another program's")
	check(t, err)
	c.want(t, "\ntwo three ", "twice")

	write(t, settings, "four")
	c.killAfter(t, len("four "))
	rotated := newCollector(t, settings)
	rotated.Cursor = c.Cursor
	rotated.want(t, "four ", "twice")
}

// deserted is a pipe whose reader leaves once it has been written to.
type deserted struct {
	*os.File
	reader *os.File
}

func (d deserted) Write(data []byte) (int, error) {
	defer d.reader.Close()
	return d.File.Write(data)
}

func TestWhatAPipesReaderNeverReadIsWrittenAgain(t *testing.T) {
	t.Parallel()
	settings := machine(t, "")
	write(t, settings, "one two")
	c := newCollector(t, settings)
	reader, writer, err := os.Pipe()
	check(t, err)
	defer writer.Close()
	if c.Out = (deserted{writer, reader}); c.Run(t.Context()) == nil {
		t.Fatal("it did not fail")
	}
	c.Out = c.disk
	c.want(t, "one two ", "twice")
}
