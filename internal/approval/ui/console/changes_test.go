package console_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/guardexec/guardexec/internal/testing/testbin"
)

func theHistoryShowsADiffAndUndoesIt(t *testing.T, b browser, user *testbin.User) {
	const original = "<b>the only copy</b>\n"
	user.Write(t, "project/notes", original)
	user.Must(t, "run", "-c", "echo new > notes")
	user.Write(t, "project/notes", "later\n")

	b.do(chromedp.Click(`a[href="#history"]`))
	b.see(".changes button", "Changes")
	b.do(chromedp.Click(".changes button"))
	b.see(".changes .deny", "-"+original)
	b.look("changes")
	b.do(chromedp.Click(".changes button.danger"))
	b.see(".changes .notice", "notes: it has changed since")
	b.do(chromedp.Click(".changes button.danger"))
	b.see(".changes .notice", "Undone")
	if got, _ := os.ReadFile(filepath.Join(user.Project, "notes")); string(got) != original {
		t.Errorf("the file holds %q", got)
	}
}
