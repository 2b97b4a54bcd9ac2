package mpi

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
)

// A library's name carries the version of its ABI. MPICH's is also that of Intel
// MPI, MVAPICH and Cray MPICH. libmpi_abi is the standard ABI of MPI 5.0.
var (
	openMPINames = []string{formatLibraryName("mpi", "40")}
	mpichNames   = []string{formatLibraryName("mpich", "12"), formatLibraryName("mpi", "12")}
	abiNames     = []string{formatLibraryName("mpi_abi", "1")}
)

// launcherPrefixes start the file names of launchers and of their per-node daemons.
var launcherPrefixes = []string{"mpiexec", "mpirun", "prte", "orte", "hydra_"}

func formatLibraryName(stem, version string) string {
	if runtime.GOOS == "darwin" {
		return "lib" + stem + "." + version + ".dylib"
	}
	return "lib" + stem + ".so." + version
}

// listLibraryPaths lists the files to try. Environment modules and conda often
// leave an installation's libraries off the loader's path, so they are found from
// its executables: the launcher that started this process if it is known, and
// otherwise those on PATH.
func (l launchInfo) listLibraryPaths() []string {
	if path := os.Getenv(libraryVariable); path != "" {
		return []string{path}
	}
	var besidePath []string
	for _, program := range []string{"mpiexec", "mpirun", "prterun"} {
		if path, err := exec.LookPath(program); err == nil {
			besidePath = append(besidePath, l.listLibrariesBeside(path)...)
		}
	}
	if launcher := findAncestorLauncher(); launcher != "" {
		// A system launcher's library is on the loader's path, and PATH may name another installation.
		return slices.Concat(l.listLibrariesBeside(launcher), l.libraryNames, besidePath)
	}
	return append(besidePath, l.libraryNames...)
}

// listLibrariesBeside lists the existing libraries under an executable's
// installation prefix: that of the link's target first, if it is a symbolic link.
func (l launchInfo) listLibrariesBeside(executable string) (paths []string) {
	resolved, err := filepath.EvalSymlinks(executable)
	if err != nil {
		return nil
	}
	for _, program := range slices.Compact([]string{resolved, executable}) {
		for _, name := range l.libraryNames {
			for _, directory := range []string{"lib", "lib64"} {
				path := filepath.Join(filepath.Dir(program), "..", directory, name)
				if _, err := os.Stat(path); err == nil {
					paths = append(paths, path)
				}
			}
		}
	}
	return paths
}

// findAncestorLauncher returns the executable of the nearest ancestor process that
// is a launcher. It returns "" if there is none, or no /proc.
func findAncestorLauncher() string {
	for pid := os.Getppid(); pid > 0; {
		executable, _ := os.Readlink(fmt.Sprintf("/proc/%d/exe", pid))
		if slices.ContainsFunc(launcherPrefixes, func(prefix string) bool { return strings.HasPrefix(filepath.Base(executable), prefix) }) {
			return executable
		}
		// The format is "pid (name) state ppid ...", where name may hold any character.
		status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
		_, afterName, _ := strings.CutLast(string(status), ")")
		fields := strings.Fields(afterName)
		if len(fields) < 2 {
			break
		}
		pid, _ = strconv.Atoi(fields[1])
	}
	return ""
}
