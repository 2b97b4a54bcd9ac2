package export

import (
	"bytes"
	"debug/elf"
	"debug/macho"
	"debug/pe"
	_ "embed"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// fmiTypes stands in for the standard's headers, which an FMU does not contain.
//
//go:embed templates/fmi2_types.h
var fmiTypes []byte

// findCCompiler returns a command and its arguments, or nil.
func findCCompiler() []string {
	if command := strings.Fields(os.Getenv("CC")); len(command) > 0 {
		return command
	}
	for _, name := range []string{"cc", "gcc", "clang"} {
		if path, err := exec.LookPath(name); err == nil {
			return []string{path}
		}
	}
	return nil
}

// compileLibrary returns the shared library of the source at mainPath in files.
func compileLibrary(compiler []string, files map[string][]byte, mainPath string) ([]byte, error) {
	directory, err := os.MkdirTemp("", "molf-fmu-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(directory)
	files = maps.Clone(files)
	files["fmi2Functions.h"] = fmiTypes
	for name, contents := range files {
		if err := os.WriteFile(filepath.Join(directory, filepath.Base(name)), contents, 0o600); err != nil {
			return nil, err
		}
	}
	library := filepath.Join(directory, "library.bin")
	arguments := append(compiler[1:], "-O2", "-shared", "-fPIC", filepath.Join(directory, filepath.Base(mainPath)), "-o", library, "-lm")
	if output, err := exec.Command(compiler[0], arguments...).CombinedOutput(); err != nil {
		return nil, fmt.Errorf("the C compiler %s did not build the FMU's binary (%w); name another in the environment variable CC\n%.2000s", compiler[0], err, output)
	}
	return os.ReadFile(library)
}

// detectPlatform returns the FMI 2.0 platform of a shared library, which may be cross-compiled, and its file extension.
func detectPlatform(library []byte) (platform, extension string, err error) {
	reader, bitCounts := bytes.NewReader(library), map[bool]string{false: "32", true: "64"}
	if file, err := elf.NewFile(reader); err == nil {
		return "linux" + bitCounts[file.Class == elf.ELFCLASS64], ".so", nil
	}
	if file, err := pe.NewFile(reader); err == nil {
		_, is64Bit := file.OptionalHeader.(*pe.OptionalHeader64)
		return "win" + bitCounts[is64Bit], ".dll", nil
	}
	if _, err := macho.NewFile(reader); err == nil {
		return "darwin64", ".dylib", nil
	}
	return "", "", fmt.Errorf("the C compiler's output starts with %.8q, expected an ELF, PE or Mach-O library", library)
}
