# shellcheck shell=bash
# `tools/run lint` and `tools/run format`. Runs in the checkout's root, after toolchains.sh.

# Pinned, because each release formats and warns a little differently.
clang_format='clang-format-19'
clang_tidy='clang-tidy-19'
ruff_version=0.16

# Prints the files that match the given patterns, NUL-separated: new ones too, but not ignored or deleted ones.
sources() {
  local file
  git ls-files -z --cached --others --exclude-standard -- "$@" | while IFS= read -r -d '' file; do
    if [[ -f $file ]]; then printf '%s\0' "$file"; fi
  done
}

format() {
  need_programs git "$clang_format"
  sources '*.cpp' '*.hpp' | xargs -0 -r "$clang_format" -i
}

lint_format() {
  need_programs "$clang_format"
  say "clang-format"
  sources '*.cpp' '*.hpp' | xargs -0 -r "$clang_format" --dry-run --Werror ||
    die "the formatting is off; tools/run format mends it"
}

lint_shell() {
  need_programs shellcheck
  say "shellcheck"
  sources '*.sh' tools/run .ci/run | xargs -0 -r shellcheck --external-sources
}

# Debian 12 has no package of ruff, so it comes from conda-forge, into the build folder.
need_ruff() {
  have ruff || PATH=$(conda_environment "ruff-$ruff_version" "ruff=$ruff_version")/bin:$PATH
}

lint_python() {
  local files
  mapfile -d '' files < <(sources '*.py')
  ((${#files[@]})) || return 0
  need_programs mypy
  need_ruff
  say "ruff and mypy"
  ruff check --no-cache --line-length 130 --select E,F,W,B "${files[@]}"
  mypy --cache-dir build/mypy --check-untyped-defs "${files[@]}"
}

# Most of clang-tidy's time goes to system headers, so it reads each target as one translation unit. Headers are checked
# through the sources that include them.
lint_tidy() {
  need_programs "$clang_tidy"
  need_build_tools libtbb-dev
  rm -rf build/lint
  cmake --preset release -B build/lint -DCMAKE_UNITY_BUILD=ON -DCMAKE_UNITY_BUILD_BATCH_SIZE=0 >/dev/null
  say "clang-tidy"
  local units file
  # Not the manual's snippets, nor the second copies of the library.
  mapfile -d '' units < <(find build/lint -name 'unity_*.cxx' -not -path '*/page_*' \
    -not -path '*/weft_checked_copy.dir/*' -not -path '*_with_race_points.dir/*' -print0)
  {
    printf '%s\0' "${units[@]}"
    sources '*.cpp' | while IFS= read -r -d '' file; do
      grep -qF "/$file\"" "${units[@]}" || printf '%s\0' "$file"
    done
    # Without carets Clang does not count the warnings it hid in system headers; clang-tidy still prints its own.
  } | xargs -0 -n 1 -P "$(cpu_count)" "$clang_tidy" -p build/lint --quiet --extra-arg=-fno-caret-diagnostics
}

# The quick checks come first, so that a slip is reported early.
lint() {
  need_programs git
  lint_format
  lint_shell
  lint_python
  lint_tidy
  say "lint passed"
}
