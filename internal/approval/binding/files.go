package binding

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"unicode/utf8"

	"github.com/guardexec/guardexec/broker"
	"github.com/guardexec/guardexec/internal/text/textfile"
	"github.com/guardexec/guardexec/internal/text/tokenmask"
	"github.com/guardexec/guardexec/parse"
)

const (
	// maxShown bounds the text of one script or stdin.
	maxShown = 256 << 10
	// maxTreeEntries bounds a directory that is named as an input.
	maxTreeEntries = 10_000
)

// State is a file's digest, or what stands in its place.
func State(file broker.File) string {
	if file.Content.SHA256 != "" {
		return "sha256:" + file.Content.SHA256
	}
	return file.Content.Note
}

func readFiles(ctx context.Context, named []parse.File) ([]broker.File, error) {
	files := []broker.File{}
	at := map[string]int{}
	for _, file := range named {
		i, seen := at[file.Path]
		if seen && (files[i].Role == string(parse.FileScript) || file.Role != parse.FileScript) {
			continue
		}
		content, err := read(ctx, file)
		if err != nil {
			return nil, fmt.Errorf("binding the approval to %s: %w", file.Path, err)
		}
		if !seen {
			i, at[file.Path], files = len(files), len(files), append(files, broker.File{})
		}
		files[i] = broker.File{Path: file.Path, Role: string(file.Role), Content: content}
	}
	slices.SortFunc(files, func(a, b broker.File) int { return strings.Compare(a.Path, b.Path) })
	return files, nil
}

func read(ctx context.Context, file parse.File) (broker.Content, error) {
	version, remembers := versionOf(file)
	if known, ok := programs.Load(version); ok && remembers {
		return known.(broker.Content), nil
	}
	content, head, err := digestPath(ctx, file.Path, true)
	isProgram := bytes.HasPrefix(head, []byte("#!"))
	switch {
	case err != nil || content.SHA256 == "":
	case file.SHA256 != "" && file.SHA256 != content.SHA256:
		err = errors.New("it changed while the command was being judged; try again")
	case content.Note != "":
	case file.Role == parse.FileInput:
		content.Note = "input files are not shown"
	case holdsSettings(file.Path) && !isProgram:
		content.Note = "not shown, as it may hold credentials"
	case file.Role == parse.FileExecutable && !isProgram:
		content.Note = "not text"
		if now, _ := versionOf(file); remembers && now == version {
			programs.Store(version, content)
		}
	default:
		content.Text, content.Note = show(head, content.Size)
	}
	return content, err
}

// holdsSettings recognises the files that are sourced for their variables.
func holdsSettings(path string) bool {
	name := strings.ToLower(filepath.Base(path))
	if slices.Contains([]string{".sh", ".bash", ".zsh", ".ksh", ".py", ".js", ".mjs", ".cjs", ".ts", ".rb", ".pl"}, filepath.Ext(name)) {
		return strings.HasPrefix(name, ".env")
	}
	return strings.HasPrefix(name, ".env") || strings.HasSuffix(name, ".env") ||
		strings.Contains(name, "secret") || strings.Contains(name, "credential")
}

// digestPath also returns the first bytes of a regular file.
func digestPath(ctx context.Context, path string, enterDir bool) (content broker.Content, head []byte, err error) {
	// Opening a device or a named pipe could itself have an effect.
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, syscall.ENOTDIR):
		return broker.Content{Note: "does not exist"}, nil, nil
	case err != nil:
		return broker.Content{Note: "cannot be reached, so its content is not bound"}, nil, nil // the note says it
	case info.IsDir() && enterDir:
		content, err = digestTree(ctx, path)
		return content, nil, err
	case !info.Mode().IsRegular():
		return broker.Content{Note: "not a regular file, so its content is not bound"}, nil, nil
	}
	file, err := textfile.Open(path)
	if errors.Is(err, fs.ErrPermission) {
		return broker.Content{Note: fmt.Sprintf("cannot be read; %d bytes, modified at %d", info.Size(), info.ModTime().UnixNano())}, nil, nil
	} else if err != nil {
		return broker.Content{}, nil, err
	}
	defer file.Close()
	if head, err = io.ReadAll(io.LimitReader(file, maxShown)); err != nil {
		return broker.Content{}, nil, err
	}
	// A file that grows as it is read would never end.
	rest := io.LimitReader(interruptible{ctx, file}, info.Size())
	sum := sha256.New()
	size, err := io.Copy(sum, io.MultiReader(bytes.NewReader(head), rest))
	return broker.Content{SHA256: hex.EncodeToString(sum.Sum(nil)), Size: size}, head, err
}

// digestTree binds a directory of manifests or plans by all that is in it.
func digestTree(ctx context.Context, root string) (broker.Content, error) {
	sum, entries, size := sha256.New(), 0, int64(0)
	err := filepath.WalkDir(root+string(filepath.Separator), func(path string, entry fs.DirEntry, err error) error {
		if entries++; entries > maxTreeEntries {
			return fmt.Errorf("it holds more than the limit of %d files; name the files that the command needs", maxTreeEntries)
		}
		switch {
		case errors.Is(err, fs.ErrPermission):
			write(sum, path, "cannot be read")
			return nil
		case err != nil:
			return err
		case entry.IsDir() && entry.Name() == ".git":
			return filepath.SkipDir
		case entry.IsDir():
			return ctx.Err()
		}
		content, _, err := digestPath(ctx, path, false)
		write(sum, path, content.SHA256, content.Note)
		size += content.Size
		return err
	})
	return broker.Content{SHA256: hex.EncodeToString(sum.Sum(nil)), Size: size, Note: "a directory, bound with all that is in it"}, err
}

type interruptible struct {
	ctx    context.Context
	reader io.Reader
}

func (r interruptible) Read(buffer []byte) (int, error) {
	if err := r.ctx.Err(); err != nil {
		return 0, err
	}
	return r.reader.Read(buffer)
}

// Describe returns text as an approver may see it, with its digest and size.
func Describe(text string) broker.Content {
	sum := sha256.Sum256([]byte(text))
	content := broker.Content{SHA256: hex.EncodeToString(sum[:]), Size: int64(len(text))}
	content.Text, content.Note = show([]byte(text[:min(len(text), maxShown)]), content.Size)
	return content
}

func show(head []byte, size int64) (text, note string) {
	var notes []string
	if size > int64(len(head)) {
		for cut := 1; cut < utf8.UTFMax && !utf8.Valid(head); cut++ {
			head = head[:len(head)-1]
		}
		notes = append(notes, fmt.Sprintf("only the first %d of %d bytes are shown", len(head), size))
	}
	// A stray byte must not be a way to keep a script from being shown. Like
	// bash, this takes a file for binary only if its first line has a NUL.
	if firstLine, _, _ := bytes.Cut(head, []byte("\n")); bytes.IndexByte(firstLine, 0) >= 0 {
		return "", "not text"
	}
	if text = strings.ToValidUTF8(string(head), "\uFFFD"); text != string(head) {
		notes = append(notes, "bytes that are not UTF-8 are replaced")
	}
	if masked := tokenmask.Text(text); masked != text {
		text, notes = masked, append(notes, "what looks like a credential is masked")
	}
	return text, strings.Join(notes, "; ")
}
