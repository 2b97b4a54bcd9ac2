"""Puts the molf command in the wheel, and its Go source in the sdist."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface
from packaging.tags import platform_tags

# The binary is static, so it needs no C library. The macOS version is the oldest that Go supports.
RELEASE_PLATFORM_TAGS = {
    "linux/amd64": "manylinux_2_17_x86_64.musllinux_1_1_x86_64",
    "linux/arm64": "manylinux_2_17_aarch64.musllinux_1_1_aarch64",
    "darwin/amd64": "macosx_13_0_x86_64",
    "darwin/arm64": "macosx_13_0_arm64",
    "windows/amd64": "win_amd64",
    "windows/arm64": "win_arm64",
}
GO_FILE_LISTS = ["GoFiles", "IgnoredGoFiles", "SFiles", "HFiles", "IgnoredOtherFiles", "EmbedFiles"]


def get_version() -> str:
    return os.environ.get("MOLF_VERSION", "0.0.0.dev0").removeprefix("v")


class GoBuildHook(BuildHookInterface):  # type: ignore[type-arg, unused-ignore]
    temporary_directory: tempfile.TemporaryDirectory[str] | None = None

    @property
    def module_directory(self) -> Path:
        """The Go module: a directory of an sdist, or else the root of the repository."""
        root = Path(self.root).resolve()
        return root / "go" if (root / "go" / "go.mod").exists() else root.parent

    def run_go(self, *arguments: str) -> str:
        if not (self.module_directory / "go.mod").exists():
            raise RuntimeError(f"molf's Go source is not in {self.module_directory}; build from the whole repository")
        if not (go := shutil.which("go")):
            raise RuntimeError("building molf from source needs Go on PATH: install it, or install a wheel of molf")
        # GOOS and GOARCH default to this machine's.
        environment = {**os.environ, "CGO_ENABLED": "0", "GOWORK": "off", "GOOS": "", "GOARCH": ""}
        return subprocess.check_output([go, *arguments], cwd=self.module_directory, env=environment, encoding="utf-8")

    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if self.target_name == "sdist":
            for path in self.list_go_files():
                build_data["force_include"][str(path)] = f"go/{path.relative_to(self.module_directory).as_posix()}"
            return
        build_data["pure_python"] = False
        build_data["extra_metadata"][str(self.module_directory / "LICENSE")] = "LICENSE"
        if release_directory := os.environ.get("MOLF_RELEASE_DIRECTORY"):  # with GOOS and GOARCH, from scripts/release
            platform_tag = RELEASE_PLATFORM_TAGS[f"{os.environ['GOOS']}/{os.environ['GOARCH']}"]
            binary = Path(release_directory, "molf.exe" if os.environ["GOOS"] == "windows" else "molf")
            build_data["extra_metadata"][str(binary.with_name("THIRD_PARTY_LICENSES"))] = "THIRD_PARTY_LICENSES"
        else:
            platform_tag, binary = next(iter(platform_tags())), self.build_binary(is_editable=version == "editable")
        build_data["tag"] = f"py3-none-{platform_tag}"
        if version != "editable":
            build_data["force_include"][str(binary)] = f"molf/bin/{binary.name}"

    def build_binary(self, is_editable: bool) -> Path:
        directory = Path(self.root, "src", "molf", "bin")
        if not is_editable:
            self.temporary_directory = tempfile.TemporaryDirectory()
            directory = Path(self.temporary_directory.name)
        binary = directory / ("molf.exe" if sys.platform == "win32" else "molf")
        linker_flags = f"-ldflags=-s -w -X main.version=v{self.metadata.version}"
        self.run_go("build", "-buildvcs=false", linker_flags, "-o", str(binary), "./cmd/molf")
        return binary

    def list_go_files(self) -> list[Path]:
        """Returns the files that a build of the module needs on any platform."""
        paths = [self.module_directory / name for name in ("go.mod", "go.sum", "LICENSE")]
        output, decoder = self.run_go("list", f"-json=Dir,{','.join(GO_FILE_LISTS)}", "./..."), json.JSONDecoder()
        while output := output.lstrip():
            package, end = decoder.raw_decode(output)
            paths += [Path(package["Dir"], name) for key in GO_FILE_LISTS for name in package.get(key, [])]
            output = output[end:]
        return [path for path in paths if not path.name.endswith("_test.go")]

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        if self.temporary_directory:
            self.temporary_directory.cleanup()
