package story

import (
	"container/list"
	"iter"

	"github.com/guardexec/guardexec/audit"
)

// shelfLimit bounds each of a folder's shelves, in ids.
const shelfLimit = 30_000

// Fold tells the stories of records that come oldest first. It gives each to
// tell once, in no fixed order. A story that has lain idle behind tens of
// thousands of others is told then, and any more of it comes as a loose end.
func Fold(entries iter.Seq2[*audit.Entry, error], tell func(*Story)) error {
	f, place := newFolder(tell), uint64(0)
	for entry, err := range entries {
		if err != nil {
			return err
		}
		place++
		f.add(partOf(&entry.Record, place))
	}
	f.flush()
	return nil
}

// folder joins the parts of stories.
type folder struct {
	open map[key]*folded
	// logs has the log of each open request, and senders the stories that were sent to a node, by their id there.
	logs    map[string]string
	senders map[string]*Story
	// Those that involve a person or still run have their own shelf, where no flood of quick commands displaces them.
	quick, lasting shelf
	tell           func(*Story)
}

// shelf holds stories in the order of their last use.
type shelf struct {
	list.List
	weight int
}

type folded struct {
	*Story
	shelf   *shelf
	element *list.Element
	weight  int
}

func newFolder(tell func(*Story)) *folder {
	return &folder{open: map[key]*folded{}, logs: map[string]string{}, senders: map[string]*Story{}, tell: tell}
}

// add takes a part that comes after all that were added before.
func (f *folder) add(part *Story) {
	keys := part.keys
	whole := f.find(part)
	if whole == nil {
		whole, part.keys = &folded{Story: part}, nil
	} else {
		whole.unshelve()
		whole.absorb(part)
	}
	f.bind(whole, keys)
	if first := f.firstRun(whole); first != nil {
		first.unshelve()
		first.absorb(whole.Story)
		f.bind(first, whole.keys)
		whole = first
	}
	if whole.sentAs != "" {
		f.senders[whole.sentAs] = whole.Story
		f.pair(whole.sentAs)
	}
	on := &f.quick
	if len(whole.Prompts) > 0 && whole.Decision != LeftToHost || whole.Run.Started && !whole.Run.Ended {
		on = &f.lasting
	}
	whole.shelf, whole.element, whole.weight = on, on.PushBack(whole), max(1, len(whole.keys), len(whole.Prompts))
	for on.weight += whole.weight; on.weight > shelfLimit; {
		f.retire(on)
	}
}

func (f *folder) bind(whole *folded, keys []key) {
	for _, id := range keys {
		if f.open[id] != whole {
			f.open[id], whole.keys = whole, append(whole.keys, id)
		}
		if !id.approval {
			f.logs[id.id] = id.log
			f.pair(id.id)
		}
	}
}

// pair marks the sender of a node's request, once both are known. The two stay
// apart, or one machine's record could swallow another machine's story.
func (f *folder) pair(id string) {
	if sender := f.senders[id]; sender != nil {
		if log, known := f.logs[id]; known && log != sender.keys[0].log {
			sender.Relayed = true
		}
	}
}

// firstRun returns the story that run repeats, if the same command came to the same approval at the gate.
func (f *folder) firstRun(run *folded) *folded {
	asker := f.open[run.awaits]
	if asker == nil || asker != run && !asker.Begun {
		return nil
	}
	run.awaits = key{}
	if asker == run || !run.Begun || run.Command != asker.Command {
		return nil
	}
	return asker
}

// find returns the story that a part goes on with. Only a retry goes by its
// approval's id: a new request with a known one has merely drawn the same digits.
func (f *folder) find(part *Story) *folded {
	for _, id := range part.keys {
		if known := f.open[id]; known != nil && (!id.approval || part.isRetry()) {
			return known
		}
	}
	return nil
}

func (s *Story) isRetry() bool { return !s.Begun && s.Calls > 0 }

func (w *folded) unshelve() {
	w.shelf.Remove(w.element)
	w.shelf.weight -= w.weight
}

// retire tells the story that has been idle for longest.
func (f *folder) retire(from *shelf) {
	idle := from.Front().Value.(*folded)
	idle.unshelve()
	for _, id := range idle.keys {
		if f.open[id] == idle {
			delete(f.open, id)
			delete(f.logs, id.id)
		}
	}
	delete(f.senders, idle.sentAs)
	f.tell(idle.Story)
}

func (f *folder) flush() {
	for _, from := range []*shelf{&f.quick, &f.lasting} {
		for from.Len() > 0 {
			f.retire(from)
		}
	}
}
