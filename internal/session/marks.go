package session

import (
	"fmt"
	"slices"
	"strings"

	"github.com/guardexec/guardexec/internal/scope"
	"github.com/guardexec/guardexec/policy"
)

// Batch is marks that were set at one time.
type Batch struct {
	Time  string
	Marks []policy.Mark
}

func (s *Session) layerOf(mark policy.Mark) int {
	return slices.IndexFunc(s.Layers, func(l Layer) bool { return l.Name == mark.Layer && l.Dir == mark.Dir })
}

// Add sets marks. Too many names is an error, since making room would let a session shed one.
func (s *Session) Add(batch Batch) error {
	for _, mark := range batch.Marks {
		at := s.layerOf(mark)
		if at < 0 {
			at, s.Layers = len(s.Layers), append(s.Layers, Layer{Name: mark.Layer, Dir: mark.Dir, Marks: policy.Marks{}})
		}
		marks := s.Layers[at].Marks
		if marks[mark.Name] == nil && len(marks) >= MaxNames {
			return fmt.Errorf("the %s policy is past the limit of %d different marks in a session (%s); %s", mark.Layer, MaxNames, mark.Source, remedy(s.ID))
		}
		// The clock may have been set back. In UTC, the texts sort as the times do.
		place, _ := slices.BinarySearch(marks[mark.Name], batch.Time)
		times := slices.Insert(marks[mark.Name], place, batch.Time)
		marks[mark.Name] = times[max(0, len(times)-MaxTimes):]
	}
	return nil
}

// remove is the inverse of Add, as far as the marks are still there.
func (s *Session) remove(batch Batch) {
	for _, mark := range batch.Marks {
		at := s.layerOf(mark)
		if at < 0 {
			continue
		}
		marks := s.Layers[at].Marks
		if i := slices.Index(marks[mark.Name], batch.Time); i >= 0 {
			marks[mark.Name] = slices.Delete(marks[mark.Name], i, i+1)
		}
		if len(marks[mark.Name]) == 0 {
			delete(marks, mark.Name)
		}
	}
}

// Viewer is one view's access to the marks, which the operator's home keeps for all views.
type Viewer struct{ Operator, View scope.View }

// dirOf tells a view's layer from others of that name: another project's, or that of a nested guardexec's own home.
func (v Viewer) dirOf(layer string) string {
	switch {
	case strings.HasPrefix(layer, "project"):
		return v.View.Project
	case layer == "system" || v.View.Config.Dirs.User == v.Operator.Config.Dirs.User:
		return ""
	}
	return v.View.Config.Dirs.User
}

// Recall returns the marks of the view's layers, less those that were stored ahead of their command.
func (v Viewer) Recall(ahead Batch) (*policy.Memory, error) {
	session, err := Store{Config: v.Operator.Config}.Load(v.Operator.Session)
	if err != nil {
		return nil, err
	}
	session.remove(ahead)
	memory := &policy.Memory{ID: session.ID, Layers: map[string]policy.Marks{}}
	for _, layer := range session.Layers {
		if layer.Dir == v.dirOf(layer.Name) && len(layer.Marks) > 0 {
			memory.Layers[layer.Name] = layer.Marks
		}
	}
	return memory, nil
}

// Own returns a decision's marks as those of the view's layers.
func (v Viewer) Own(marks []policy.Mark) []policy.Mark {
	marks = slices.Clone(marks)
	for i := range marks {
		marks[i].Dir = v.dirOf(marks[i].Layer)
	}
	return marks
}
