package export

import (
	"bytes"
	"io"
	"os"
	"syscall"
)

// leftover is what a killed run wrote to the output past its cursor.
type leftover struct {
	// file is open while the bytes from at to end have yet to be matched with records.
	file    *os.File
	at, end int64
	// torn is set while the output ends in the start of a record.
	torn bool
}

func (l *leftover) close() {
	if l.file != nil {
		_ = l.file.Close() // it was only read
		l.file = nil
	}
}

func markOf(out Output) (*mark, error) {
	info, err := out.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return &mark{}, err
	}
	return &mark{Inode: info.Sys().(*syscall.Stat_t).Ino, Size: info.Size()}, nil
}

// takeUp looks for what an unfinished run left, and returns where in the output the records after the cursor begin.
func (r *run) takeUp(unfinished *mark) (begins int64, err error) {
	now, err := markOf(r.Out)
	if err != nil || unfinished == nil {
		return now.Size, err
	}
	if r.toFile && now.Inode == unfinished.Inode && now.Size >= unfinished.Size {
		if now.Size == unfinished.Size {
			return now.Size, nil
		}
		if file := reopen(r.Out); file != nil {
			r.left, r.marked = leftover{file: file, at: unfinished.Size, end: now.Size}, true
			return unfinished.Size, nil
		}
	}
	r.warnOfRepeats()
	if r.toFile && now.Inode == unfinished.Inode && now.Size > 0 {
		_, err = io.WriteString(r.Out, "\n") // Its last line may be torn.
	}
	return now.Size, err
}

func (r *run) warnOfRepeats() {
	r.Warn("the last export was cut off, and how much of it arrived cannot be told, so some records may come twice; a record's hash shows a repeat")
}

// dropWritten takes out of the batch, which holds one record, as much as the leftover has of it.
// Nothing is cut from the output, since a collector may have read it, or another program written it.
func (r *run) dropWritten() error {
	left := &r.left
	held := make([]byte, min(int64(r.batch.Len()), left.end-left.at))
	if _, err := left.file.ReadAt(held, left.at); err != nil {
		r.batch.Reset()
		return err
	}
	if !bytes.HasPrefix(r.batch.Bytes(), held) {
		return r.giveUpLeftover()
	}
	r.batch.Next(len(held))
	if left.torn = r.batch.Len() > 0; !left.torn {
		r.written = r.read
	}
	if left.at += int64(len(held)); left.at == left.end {
		left.close()
	}
	return nil
}

// giveUpLeftover goes on after bytes that are not the next record, on a line of its own.
func (r *run) giveUpLeftover() error {
	defer r.left.close()
	r.warnOfRepeats()
	r.marked = false
	last := make([]byte, 1)
	_, err := r.left.file.ReadAt(last, r.left.end-1)
	if err == nil && last[0] != '\n' {
		_, err = io.WriteString(r.Out, "\n")
	}
	return err
}
