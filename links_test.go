package guardexec_test

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

var (
	fencedCode   = regexp.MustCompile("(?ms)^ *```.*?^ *```")
	inlineCode   = regexp.MustCompile("``.*?``|`[^`\n]*`")
	markdownLink = regexp.MustCompile(`\]\(([^)\s]+)\)`)
	heading      = regexp.MustCompile(`(?m)^#+ +(.*)$`)
	notInAnchor  = regexp.MustCompile(`[^\p{L}\p{N} _-]`)
	pageMention  = regexp.MustCompile(`\bdocs/[a-z-]+\.md\b`)
)

func TestLinksInTheManualResolve(t *testing.T) {
	t.Parallel()
	for _, page := range markdownPages(t) {
		for _, link := range relativeLinks(t, page) {
			file, anchor, hasAnchor := strings.Cut(link, "#")
			target := page
			if file != "" {
				target = path.Join(path.Dir(page), file)
			}
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s links to %s, which does not exist", page, link)
			} else if hasAnchor && !slices.Contains(anchors(t, target), anchor) {
				t.Errorf("%s links to %s, which has no such heading", page, link)
			}
		}
	}
}

func TestEveryPageIsInTheIndex(t *testing.T) {
	t.Parallel()
	const index = "docs/README.md"
	listed := relativeLinks(t, index)
	for _, page := range markdownPages(t) {
		if name, inManual := strings.CutPrefix(page, "docs/"); inManual && page != index && !slices.Contains(listed, name) {
			t.Errorf("%s does not list %s", index, name)
		}
	}
}

// Tests are left out, since their made-up projects have pages too.
func TestPagesThatTheSourceNamesExist(t *testing.T) {
	t.Parallel()
	for _, file := range filesBelow(t, ".", ".go", ".sh", ".py", ".js", ".ts", ".service") {
		if strings.HasSuffix(file, "_test.go") {
			continue
		}
		for _, page := range pageMention.FindAllString(readText(t, file), -1) {
			if _, err := os.Stat(page); err != nil {
				t.Errorf("%s names %s, which does not exist", file, page)
			}
		}
	}
}

func markdownPages(t *testing.T) []string {
	t.Helper()
	atRoot, _ := fs.Glob(os.DirFS("."), "*.md") // the pattern is well-formed
	return slices.Concat(atRoot, filesBelow(t, "docs", ".md"), filesBelow(t, "examples", ".md"), filesBelow(t, "clients", ".md"))
}

func filesBelow(t *testing.T, dir string, extensions ...string) (files []string) {
	t.Helper()
	err := fs.WalkDir(os.DirFS("."), dir, func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || name == dir:
			return err
		case entry.IsDir() && (entry.Name() == "testdata" || entry.Name() == "node_modules" || entry.Name()[0] == '.'):
			return fs.SkipDir
		case !entry.IsDir() && slices.Contains(extensions, path.Ext(name)):
			files = append(files, name)
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return files
}

func readText(t *testing.T, file string) string {
	t.Helper()
	text, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func relativeLinks(t *testing.T, page string) (links []string) {
	t.Helper()
	prose := inlineCode.ReplaceAllString(fencedCode.ReplaceAllString(readText(t, page), ""), "code")
	for _, match := range markdownLink.FindAllStringSubmatch(prose, -1) {
		if !strings.Contains(match[1], ":") {
			links = append(links, match[1])
		}
	}
	return links
}

// anchors names a page's headings as GitHub does, which numbers those that repeat.
func anchors(t *testing.T, page string) (names []string) {
	t.Helper()
	seen := map[string]int{}
	for _, match := range heading.FindAllStringSubmatch(fencedCode.ReplaceAllString(readText(t, page), ""), -1) {
		name := strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-")
		if seen[name]++; seen[name] > 1 {
			name += "-" + strconv.Itoa(seen[name]-1)
		}
		names = append(names, name)
	}
	return names
}
