//go:build linux && amd64

package tracer

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/relapse-project/relapse/internal/agent/protocol"
)

// stubMark, as a sixth argument, tells the filter that a reading of the time will have its offset added by the stubs.
const stubMark = 0x52454c41

// stubs replace the vDSO's three ways to read the time. The table of offsets follows them, at tableAt.
var stubs = []byte{
	// clock_gettime(clock, *timespec)
	0xb8, 0xe4, 0, 0, 0, //                mov  eax, SYS_clock_gettime
	0x41, 0xb9, 0x41, 0x4c, 0x45, 0x52, // mov  r9d, stubMark
	0x0f, 0x05, //                         syscall
	0x45, 0x31, 0xc9, //                   xor  r9d, r9d
	0x85, 0xc0, 0x75, 0x30, //             if it has failed, return
	0x83, 0xff, 0x0b, 0x77, 0x2b, //       if the clock is not in the table, return
	0x89, 0xff, //                         mov  edi, edi
	0x48, 0x8d, 0x0d, 0x7e, 0, 0, 0, //    lea  rcx, table
	0x48, 0x69, 0x06, 0, 0xca, 0x9a, 0x3b, // imul rax, [rsi], 1e9
	0x48, 0x03, 0x46, 0x08, //             add  rax, [rsi+8]
	0x48, 0x03, 0x04, 0xf9, //             add  rax, [rcx+rdi*8]
	0x31, 0xd2, //                         xor  edx, edx
	0xb9, 0, 0xca, 0x9a, 0x3b, //          mov  ecx, 1e9
	0x48, 0xf7, 0xf1, //                   div  rcx
	0x48, 0x89, 0x06, //                   mov  [rsi], rax
	0x48, 0x89, 0x56, 0x08, //             mov  [rsi+8], rdx
	0x31, 0xc0, 0xc3, //                   return 0

	// gettimeofday(*timeval, *timezone)
	0x48, 0x85, 0xf6, 0x74, 0x04, //       if there is a timezone,
	0x48, 0x83, 0x26, 0, //                clear it
	0x48, 0x85, 0xff, 0x74, 0x1a, //       if there is no timeval, return 0
	0x48, 0x89, 0xfe, 0x31, 0xff, //       mov  rsi, rdi; xor edi, edi
	0xe8, 0xa3, 0xff, 0xff, 0xff, //       call clock_gettime
	0x8b, 0x46, 0x08, 0x31, 0xd2, //       mov  eax, [rsi+8]; xor edx, edx
	0xb9, 0xe8, 0x03, 0, 0, 0xf7, 0xf1, // mov  ecx, 1000; div ecx
	0x48, 0x89, 0x46, 0x08, //             mov  [rsi+8], rax
	0x31, 0xc0, 0xc3, //                   return 0

	// time(*seconds)
	0x57, 0x50, 0x50, //                   push rdi, and room for a timespec
	0x48, 0x89, 0xe6, 0x31, 0xff, //       mov  rsi, rsp; xor edi, edi
	0xe8, 0x83, 0xff, 0xff, 0xff, //       call clock_gettime
	0x58, 0x59, 0x5f, //                   pop  rax; pop rcx; pop rdi
	0x48, 0x85, 0xff, 0x74, 0x03, //       if there is a pointer,
	0x48, 0x89, 0x07, //                   mov  [rdi], rax
	0xc3, //                               return the seconds
}

// stubAt says where in stubs each function starts.
var stubAt = map[string]uint64{"clock_gettime": 0, "gettimeofday": 0x45, "time": 0x70}

const (
	tableAt, stubsSize = 160, 256
	// clockCount is how many of the kernel's clocks are in the table.
	clockCount = unix.CLOCK_TAI + 1
)

// offsetOf is what is added to one of the kernel's clocks. Those that count processor time have none.
func offsetOf(clock int32, offsets protocol.ClockOffsets) time.Duration {
	switch clock {
	case unix.CLOCK_REALTIME, unix.CLOCK_REALTIME_COARSE, unix.CLOCK_REALTIME_ALARM, unix.CLOCK_TAI:
		return offsets.Skipped + offsets.Skew
	case unix.CLOCK_MONOTONIC, unix.CLOCK_MONOTONIC_RAW, unix.CLOCK_MONOTONIC_COARSE, unix.CLOCK_BOOTTIME,
		unix.CLOCK_BOOTTIME_ALARM:
		return offsets.Skipped
	}
	return 0
}

func offsetTable(offsets protocol.ClockOffsets) (table []byte) {
	for clock := range int32(clockCount) {
		table = binary.LittleEndian.AppendUint64(table, uint64(offsetOf(clock, offsets)))
	}
	return table
}

// vdso is the kernel's, with the stubs in its unused end and its symbols pointing at them.
// A program looks those symbols up as it starts.
type vdso struct {
	// image ends where the table of offsets starts.
	image []byte
}

var ownVDSO = regexp.MustCompile(`(?m)^([0-9a-f]+)-([0-9a-f]+) .*\[vdso\]$`)

func newVDSO() (*vdso, error) {
	maps, err := os.ReadFile("/proc/self/maps")
	found := ownVDSO.FindStringSubmatch(string(maps))
	if found == nil {
		return nil, errors.Join(errors.New("there is none"), err)
	}
	start, _ := strconv.ParseInt(found[1], 16, 64) // the pattern has only digits
	end, _ := strconv.ParseInt(found[2], 16, 64)
	memory, err := os.Open("/proc/self/mem")
	if err != nil {
		return nil, err
	}
	defer memory.Close()
	image := make([]byte, end-start)
	if _, err := memory.ReadAt(image, start); err != nil {
		return nil, err
	}
	return withStubs(image)
}

func withStubs(image []byte) (*vdso, error) {
	file, err := elf.NewFile(bytes.NewReader(slices.Clone(image)))
	if err != nil {
		return nil, err
	}
	symbols, err := file.DynamicSymbols()
	if err != nil {
		return nil, err
	}
	place := uint64(len(image) - stubsSize)
	at := slices.IndexFunc(file.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_LOAD })
	if at < 0 || file.Progs[at].Off+file.Progs[at].Memsz > place {
		return nil, errors.New("it has no room")
	}
	copy(image[place:], stubs)
	base, table := file.Progs[at].Vaddr-file.Progs[at].Off, file.SectionByType(elf.SHT_DYNSYM).Offset
	replaced := map[string]bool{}
	for i, symbol := range symbols {
		name := strings.TrimPrefix(symbol.Name, "__vdso_")
		if stub, readsTime := stubAt[name]; readsTime {
			const valueField = 8
			entry := table + uint64(i+1)*elf.Sym64Size // the list leaves out the first, which is empty
			binary.LittleEndian.PutUint64(image[entry+valueField:], base+place+stub)
			replaced[name] = true
		}
	}
	if len(replaced) != len(stubAt) {
		return nil, fmt.Errorf("it has only %d of the %d functions that read the time", len(replaced), len(stubAt))
	}
	return &vdso{image: image[:place+tableAt]}, nil
}

// findVDSO returns its address in the process of a thread.
func findVDSO(tid int) (uint64, error) {
	const sysinfoEhdr = 33
	vector, err := os.ReadFile(fmt.Sprintf("/proc/%d/auxv", tid))
	if err != nil {
		return 0, err
	}
	for pair := range slices.Chunk(vector, 16) {
		if len(pair) == 16 && binary.LittleEndian.Uint64(pair) == sysinfoEhdr {
			return binary.LittleEndian.Uint64(pair[8:]), nil
		}
	}
	return 0, errors.New("it is not a 64-bit program")
}
