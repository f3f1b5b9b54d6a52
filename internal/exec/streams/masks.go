package streams

import (
	"bytes"
	"fmt"
	"os"
	"strings"
	"sync"

	"github.com/guardexec/guardexec/internal/api"
	"github.com/guardexec/guardexec/internal/exec/terminal"
	"github.com/guardexec/guardexec/secrets"
)

// failureMasked is the Failure of a command whose output file holds masks.
const failureMasked = "output-masked"

// maskWatch notices masks on their way to a caller's file or pipe, which then
// does not get what the program wrote.
type maskWatch struct {
	file  *os.File
	names []string

	mutex sync.Mutex
	// tail is the end of the latest write, where a mask may have begun.
	tail []byte
	seen map[string]bool
}

// watchMasks puts a watch before standard output, unless a person or a program of the caller's reads it.
func (o *Output) watchMasks(names []string) {
	file, isFile := o.stdout.(*os.File)
	if !isFile || len(names) == 0 || terminal.Real(file) != nil {
		return
	}
	info, err := file.Stat()
	if err != nil || info.Mode()&os.ModeCharDevice != 0 {
		return
	}
	o.watch = &maskWatch{file: file, names: names, seen: map[string]bool{}}
	o.stdout, o.savesData = o.watch, info.Mode().IsRegular()
	if errors, isFile := o.stderr.(*os.File); isFile {
		if other, err := errors.Stat(); err == nil && os.SameFile(info, other) {
			// A file that also gets the errors is a log, and will hold the warning.
			o.stderr, o.savesData = o.watch, false
		}
	}
}

func (w *maskWatch) Write(data []byte) (int, error) {
	const longestMask = 256
	w.mutex.Lock()
	text := append(w.tail, data...)
	for _, name := range w.names {
		w.seen[name] = w.seen[name] || bytes.Contains(text, []byte(secrets.Mask(name)))
	}
	w.tail = text[:copy(text, text[max(0, len(text)-longestMask):])]
	w.mutex.Unlock()
	return w.file.Write(data)
}

// reportMasks says that output was changed, and fails a run that saved it as data.
func (o *Output) reportMasks(result *api.Result) {
	if o.watch == nil {
		return
	}
	o.watch.mutex.Lock()
	defer o.watch.mutex.Unlock()
	var masks []string
	for _, name := range o.watch.names {
		if o.watch.seen[name] {
			masks = append(masks, secrets.Mask(name))
		}
	}
	if len(masks) == 0 {
		return
	}
	message := fmt.Sprintf("the output is not what the program wrote: it has %s in place of a secret. "+
		"To save it unchanged, redirect inside the command, as in -c 'program > file'.", strings.Join(masks, " and "))
	if !o.savesData || result.Status != api.StatusCompleted || result.ExitStatus() != 0 {
		result.Warn(message)
		return
	}
	result.Status, result.Failure, result.Reason, result.ExitCode = api.StatusFailed, failureMasked, message, new(api.ExitError)
}
