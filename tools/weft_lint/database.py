"""Reads compile_commands.json, and turns each command, whichever compiler it is for, into Clang's flags."""

from __future__ import annotations

import functools
import json
import os
import re
import shlex
import shutil
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from . import LintError
from .query import run

CPP_SOURCE = re.compile(r".*\.(cpp|cc|cxx|c\+\+|C)")
LAUNCHERS = ("ccache", "sccache", "distcc", "icecc")
# Only the flags that change what the code means are kept: the rest may be unknown to Clang, or write files.
KEPT_WITH_VALUE = ("-I", "-D", "-U", "-isystem", "-iquote", "-idirafter", "-imacros", "-isysroot", "--sysroot", "-target")
KEPT = re.compile(
    r"(-[IDU]|-isystem|-iquote|-idirafter|-std=|-stdlib=|--sysroot=|--target=|--gcc-toolchain=|--gcc-install-dir=).+"
    r"|-nostdinc(\+\+)?|-pthread|-O[0-3s]?|-m(32|64|arch=.+|(sse|ssse|avx|fma|bmi|aes|pclmul|popcnt|f16c)[\w.]*)"
    r"|-f(no-)?(exceptions|rtti|char8_t|(un)?signed-char|openmp|pic|PIC|pie|PIE|ms-extensions|sized-deallocation)"
    r"|-f(template|constexpr|bracket)-depth=\d+|-fconstexpr-steps=\d+|-fexperimental-library")


@dataclass(frozen=True)
class Unit:
    """One entry of the database."""

    source: str
    directory: str
    command: tuple[str, ...]

    def sources(self) -> list[str]:
        """Its source, and those that it includes if it is a unity build."""
        included = re.findall(r'(?m)^\s*#\s*include\s*["<](.+?)[">]', read(self.source) if os.path.isfile(self.source) else "")
        folder = os.path.dirname(self.source)
        return [self.source, *(os.path.realpath(os.path.join(folder, name)) for name in included if CPP_SOURCE.fullmatch(name))]


def read(path: str) -> str:
    try:
        return Path(path).read_text(encoding="utf-8", errors="surrogateescape")
    except OSError as error:
        raise LintError(f"cannot read {path}: {error.strerror}") from error


def locate(named: str | None) -> str:
    """The database that the user named, by its path or its folder; or else the one in . or in build."""
    places = [named] if named else [".", "build"]
    for place in places:
        path = os.path.join(place, "compile_commands.json") if os.path.isdir(place) else place
        if os.path.isfile(path):
            return path
    raise LintError(f"there is no compile_commands.json in {' or in '.join(places)}. Configure with "
                    "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON, and name the build folder with -p")


def load(path: str) -> list[Unit]:
    """The C++ entries, but for those that only precompile a header."""
    units = []
    try:
        for entry in json.loads(read(path)):
            directory = os.path.join(os.path.dirname(os.path.abspath(path)), entry["directory"])
            source = os.path.realpath(os.path.join(directory, entry["file"]))
            command = tuple(entry.get("arguments") or shlex.split(entry["command"]))
            if CPP_SOURCE.fullmatch(source) and not os.path.basename(source).startswith("cmake_pch"):
                units.append(Unit(source, directory, command))
    except (ValueError, KeyError, TypeError) as error:
        raise LintError(f"{path} is not a compilation database: {type(error).__name__}: {error}") from error
    if not units:
        raise LintError(f"{path} lists no C++ source")
    return list(dict.fromkeys(units))


def clang_flags(unit: Unit, scratch: Path) -> list[str]:
    """Flags under which Clang reads the unit as its own compiler does. Files that they need are put in `scratch`."""
    words = (word for word in expanded(unit) if word != "-Xclang")
    compiler = next((word for word in words if os.path.basename(word) not in LAUNCHERS), "")
    flags = ["-std=gnu++20"]
    for word in words:
        if word in KEPT_WITH_VALUE:
            flags += [word, next(words, "")]
        elif word == "-include":
            # Past the driver, which would take a precompiled header that lies beside it.
            flags += ["-Xclang", "-include", "-Xclang", forced_header(next(words, ""), unit, scratch)]
        elif KEPT.fullmatch(word):
            flags.append(word)
    if "clang" not in os.path.basename(compiler):
        where = tuple(flag for flag in flags if re.match(r"--sysroot=|-nostdinc|-m32|-m64", flag))
        flags += gcc_headers(os.path.join(unit.directory, compiler) if os.sep in compiler else compiler, where)
    return flags


def expanded(unit: Unit) -> Iterator[str]:
    for word in unit.command:
        if not word.startswith("@"):
            yield word
        elif not word.endswith(".modmap"):  # CMake's list of modules, which exists only after a build.
            yield from shlex.split(read(os.path.join(unit.directory, word[1:])))


def forced_header(name: str, unit: Unit, scratch: Path) -> str:
    """CMake's precompiled header calls itself a system header, which would hide the user's headers in it."""
    if not os.path.basename(name).startswith("cmake_pch"):
        return name
    text = re.sub(r"#pragma \w+ system_header", "", read(os.path.join(unit.directory, name)))
    with tempfile.NamedTemporaryFile("w", encoding="utf-8", errors="surrogateescape", dir=scratch, delete=False) as copy:
        copy.write(text)
    return copy.name


@functools.lru_cache(maxsize=None)
def gcc_headers(compiler: str, flags: tuple[str, ...]) -> list[str]:
    """Flags for this GCC's standard library, which need not be the one that Clang finds. None if it is not here."""
    if not shutil.which(compiler):
        return []
    said = run([compiler, *flags, "-E", "-v", "-x", "c++", os.devnull]).stderr
    listed = re.search(r"<\.\.\.> search starts here:\n(.*)End of search list", said, re.DOTALL)
    if not listed or "gcc version" not in said:
        return []
    folders = [os.path.realpath(line.strip()) for line in listed[1].splitlines()]
    library = [folder for folder in folders if "/c++" in folder]
    # GCC's private headers come last. Clang has its own intrinsics, and its limits.h must lead to the C library's.
    private = [folder for folder in folders if re.search(r"/gcc/[^/]+/[^/]+/include(-fixed)?$", folder)]
    rest = [folder for folder in folders if folder not in library + private] + private
    return ["-nostdlibinc", *(f"-isystem{folder}" for folder in library), *(f"-idirafter{folder}" for folder in rest)]
