package story

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/guardexec/guardexec/audit"
)

// Archive is a history that can be read from any place in it. Places count from 1.
type Archive interface {
	// Bounds returns the first place that may hold a record from since on, and the last place of all.
	Bounds(ctx context.Context, since time.Time) (first, last uint64, err error)
	// After returns the lines after a place.
	After(ctx context.Context, place uint64) audit.Lines
	Place(*audit.Entry) uint64
	// InOrder reports whether records lie in the order of their times.
	InOrder() bool
}

const (
	// A walk begins with a small stretch of records, so that its first stories come at once.
	firstStretch, longestStretch = 512, 8192
	// margin is how near the start of a stretch a story may seem to begin and yet go on with one before it.
	margin = 64
)

// Walk tells an archive's stories, the one that began last first. It folds one
// stretch of records after another from the end, and carries the stories whose
// beginning it has not met into the stretch before.
type Walk struct {
	Query Query
	// End is the last place to read. If it is zero, the first step sets it.
	End uint64
	// Counting leaves undecoded the records that can change no count: the start and good end of
	// a command that was simply allowed. Its story then lacks them.
	Counting bool
	// Reached is the time of the oldest stretch so far, and Damaged counts the lines that were no records.
	Reached time.Time
	Damaged int
	Done    bool

	// The places from first to unread are yet to be read.
	first, unread, stretch uint64
	carried                []*Story
}

// Step reads one more stretch, and returns the stories that match. After an error the walk is of no more use.
func (w *Walk) Step(ctx context.Context, archive Archive) ([]*Story, error) {
	if w.stretch == 0 {
		first, last, err := archive.Bounds(ctx, w.Query.Since)
		if err != nil {
			return nil, err
		}
		w.End = min(cmp.Or(w.End, last), last)
		w.first, w.unread, w.stretch = max(first, 1), w.End, firstStretch
	}
	if w.Done = w.Done || w.unread < w.first; w.Done {
		return nil, nil
	}
	after := max(w.first-1, w.unread-min(w.unread, w.stretch))
	var stories []*Story
	f := newFolder(func(s *Story) { stories = append(stories, s) })
	newest, err := w.read(ctx, archive, after, f)
	if err != nil {
		return nil, err
	}
	for _, part := range slices.Backward(w.carried) {
		f.add(part)
	}
	f.flush()
	w.unread, w.stretch = after, min(2*w.stretch, longestStretch)
	// One record from a clock that was wrong must not end the walk, so it takes a whole stretch.
	w.Done = after < w.first || archive.InOrder() && !newest.IsZero() && newest.Before(w.Query.Since)
	return w.sift(stories), nil
}

// read folds the unread records after a place, and returns the latest of their times.
func (w *Walk) read(ctx context.Context, archive Archive, after uint64, f *folder) (newest time.Time, _ error) {
	lines := archive.After(ctx, after)
	if w.Counting && len(w.Query.Words) == 0 {
		lines = f.withoutRoutine(lines)
	}
	for entry, err := range (audit.Filter{}).Select(WithoutInput(lines)) {
		if _, damaged := errors.AsType[*audit.BadRecord](err); damaged {
			w.Damaged++
			continue
		} else if err := cmp.Or(err, ctx.Err()); err != nil {
			return newest, err
		}
		place := archive.Place(entry)
		if place > w.unread {
			break
		}
		if newest.IsZero() {
			w.Reached = entry.Time
		}
		if entry.Time.After(newest) {
			newest = entry.Time
		}
		part := partOf(&entry.Record, place)
		part.found = w.Query.search(&entry.Record)
		f.add(part)
	}
	return newest, nil
}

// sift carries on the stories that may begin earlier, as many as there is room for, and returns the matches among the rest.
func (w *Walk) sift(stories []*Story) (matches []*Story) {
	slices.SortFunc(stories, func(a, b *Story) int { return cmp.Compare(b.Places[0], a.Places[0]) })
	var unfinished []*Story
	weight := 0
	for _, s := range stories {
		if !w.Done && (!s.Begun || s.awaits != key{} || s.Places[0] <= w.unread+margin) {
			unfinished, weight = append(unfinished, s), weight+len(s.keys)
		} else {
			matches = append(matches, s)
		}
	}
	for ; weight > shelfLimit/2; unfinished = unfinished[1:] {
		matches, weight = append(matches, unfinished[0]), weight-len(unfinished[0].keys)
	}
	w.carried = unfinished
	return slices.DeleteFunc(matches, func(s *Story) bool {
		saysNothing := !s.Begun && s.Command == "" && s.Gate.Stopped == 0 && len(s.Prompts) == 0
		return saysNothing || !w.Query.matches(s)
	})
}

// Records returns the records at a story's places.
func Records(ctx context.Context, archive Archive, places []uint64) (records []audit.Record, _ error) {
	for len(places) > 0 {
		wanted := len(places)
		for entry, err := range (audit.Filter{}).Select(WithoutInput(archive.After(ctx, max(places[0], 1)-1))) {
			if _, damaged := errors.AsType[*audit.BadRecord](err); damaged {
				continue
			} else if err != nil {
				return nil, err
			}
			at := archive.Place(entry)
			for ; len(places) > 0 && places[0] <= at; places = places[1:] {
				if places[0] == at {
					records = append(records, entry.Record)
				}
			}
			if len(places) == 0 || places[0] > at+firstStretch { // seeking is quicker than reading on
				break
			}
		}
		if len(places) == wanted {
			break // the archive ends before them
		}
	}
	return records, nil
}
