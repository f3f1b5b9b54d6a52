package console

import (
	"errors"
	"net/http"

	"github.com/guardexec/guardexec/internal/config/secretconf"
	"github.com/guardexec/guardexec/internal/scope"
	"github.com/guardexec/guardexec/internal/text/safetext"
	"github.com/guardexec/guardexec/internal/undo"
)

// maxFilesShown bounds one request's files on the page.
const maxFilesShown = 200

type changesPage struct {
	// Files holds the first of the Total that the request changed.
	Files []undo.File `json:"files"`
	Total int         `json:"total"`
	State string      `json:"state"`
}

func (c *Console) showChanges(r *http.Request) (changesPage, error) {
	settings := c.Approver.Config()
	entries, _, err := undo.Open(settings).List(r.Context(), undo.Query{ID: r.PathValue("id")},
		undo.ListOptions{Diffs: &undo.Diffs{Masker: secretconf.Masks(settings, nil, nil)()}})
	if err != nil || len(entries) == 0 {
		return changesPage{Files: []undo.File{}}, err
	}
	return changesPage{Files: shownFiles(entries[0].Files), Total: len(entries[0].Files), State: entries[0].State}, nil
}

func shownFiles(files []undo.File) []undo.File {
	shown := []undo.File{}
	for _, file := range files[:min(len(files), maxFilesShown)] {
		file.Path, file.Note, file.Diff = safetext.Line(file.Path), safetext.Line(file.Note), safetext.Block(file.Diff, "")
		shown = append(shown, file)
	}
	return shown
}

type undoReply struct {
	// Restored counts the paths that were put back.
	Restored int         `json:"restored"`
	Left     []undo.File `json:"left"`
	// Conflicts is the later work for which nothing was done.
	Conflicts []undo.File `json:"conflicts"`
}

func (c *Console) undoChanges(r *http.Request) (undoReply, error) {
	body, err := readBody[struct {
		Force bool `json:"force"`
	}](r)
	if err != nil {
		return undoReply{}, err
	}
	settings := c.Approver.Config()
	outcome, err := undo.Open(settings).Undo(r.Context(), undo.Query{ID: r.PathValue("id"), By: []string{c.Approver.Name()}},
		undo.Options{Force: body.Force, Protected: scope.View{Config: settings}.GuardFiles()})
	if conflict, ok := errors.AsType[*undo.ConflictError](err); ok {
		return undoReply{Left: []undo.File{}, Conflicts: shownFiles(conflict.Files)}, nil
	}
	return undoReply{Restored: len(outcome.Files), Left: shownFiles(outcome.Left), Conflicts: []undo.File{}}, err
}
