package gate

import (
	"debug/elf"
	"encoding/binary"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"testing"

	"github.com/guardexec/guardexec/runner"
)

// Where the parts of a 32-bit program lie: headers, strings, argv, code.
const (
	base32    = 0x8048000
	strings32 = base32 + 52 + 32
	text32    = "/bin/echo\x00through\x00"
	argv32    = strings32 + uint32(len(text32))
	code32    = argv32 + 3*4
)

// write32BitProgram makes an i386 program of one system call, given as its
// number and arguments. Cross-compiling one would rebuild Go's runtime.
func write32BitProgram(t *testing.T, call [6]uint32) string {
	var code []byte
	for i, move := range []byte{0xb8, 0xbb, 0xb9, 0xba, 0xbe, 0xbf} { // to eax, ebx, ecx, edx, esi, edi
		code = binary.LittleEndian.AppendUint32(append(code, move), call[i])
	}
	code = append(code, 0xcd, 0x80, 0xb8, 1, 0, 0, 0, 0xcd, 0x80) // the call, then exit
	size := code32 - base32 + uint32(len(code))
	var image []byte
	for _, part := range []any{
		elf.Header32{
			Ident: [16]byte{0x7f, 'E', 'L', 'F', byte(elf.ELFCLASS32), byte(elf.ELFDATA2LSB), 1}, Type: uint16(elf.ET_EXEC),
			Machine: uint16(elf.EM_386), Version: 1, Entry: code32, Phoff: 52, Ehsize: 52, Phentsize: 32, Phnum: 1,
		},
		elf.Prog32{Type: uint32(elf.PT_LOAD), Vaddr: base32, Filesz: size, Memsz: size, Flags: uint32(elf.PF_R | elf.PF_X), Align: 4096},
		[]byte(text32), []uint32{strings32, strings32 + uint32(len("/bin/echo\x00")), 0}, code,
	} {
		image, _ = binary.Append(image, binary.LittleEndian, part) // fixed-size values always encode
	}
	path := filepath.Join(t.TempDir(), "caller")
	if err := os.WriteFile(path, image, 0o700); err != nil {
		t.Fatal(err)
	}
	return path
}

// It is not parallel: a fork while the program is being written would keep it busy.
func TestA32BitProgramIsJudgedToo(t *testing.T) {
	const currentDir = 1<<32 - 100
	for way, call := range map[string][6]uint32{"execve": {11, strings32, argv32}, "execveat": {358, currentDir, strings32, argv32}} {
		program := write32BitProgram(t, call)
		if err := exec.Command(program).Run(); errors.Is(err, syscall.ENOEXEC) {
			t.Skip("this kernel runs no 32-bit programs")
		}
		for answer, want := range map[Answer]string{Allow: "through\n", Refuse: ""} {
			var seen []string
			got := gated(t, judgeFunc{judge: func(e *Exec) Answer {
				seen = e.Argv
				return answer
			}}, runner.Command{Argv: []string{program}})
			if got != want || !slices.Equal(seen, []string{"/bin/echo", "through"}) {
				t.Errorf("%s: saw %q and got %q, want %q", way, seen, got, want)
			}
		}
	}
}
