# shellcheck shell=bash
# Configures the presets, installing what each needs beyond the usual tools. Runs in the checkout's root, after setup.sh.

# conda_environment <folder under build> <package>...: for what this release has no package of. Prints its prefix.
conda_environment() {
  local prefix=$PWD/build/$1
  shift
  if [[ ! -f $prefix/.complete ]]; then
    have micromamba || die "this needs $1: install it, or micromamba so that tools/run can get it from conda-forge"
    say "installing $* from conda-forge into $prefix"
    rm -rf "$prefix"
    micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "$@" >&2 || exit
    touch "$prefix/.complete"
  fi
  echo "$prefix"
}

configure_gcc_asan() {
  if on_debian && ! have g++-14; then
    apt_update
    if [[ -n $(apt-cache madison g++-14) ]]; then need_packages g++-14; fi
  fi
  if have g++-14; then
    cmake --preset gcc-asan
    return
  fi
  # This compiler has a sysroot of its own, so the tests' libraries come from the same place.
  # It gets Boost.Asio and not Asio, so that the adapter is tested with both.
  local prefix machine
  machine=$(uname -m)
  prefix=$(conda_environment gcc-14 "gxx_linux-${machine/x86_64/64}=14" gtest gmock nlohmann_json libboost-headers)
  cmake --preset gcc-asan "-DCMAKE_CXX_COMPILER=$prefix/bin/$machine-conda-linux-gnu-g++" \
    "-DCMAKE_PREFIX_PATH=$prefix" "-DCMAKE_BUILD_RPATH=$prefix/lib"
}

# Debian's GoogleTest is built for the host and libstdc++, so these presets compile its sources.
need_platform_packages() {
  on_debian || die "this preset expects Debian's or Ubuntu's packages: googletest $*"
  need_packages googletest "$@"
}

# Debian 12's MinGW is GCC 12. Wine gets a folder of its own, and no offer to download Mono or Gecko.
prepare_windows() {
  need_platform_packages wine wine64
  PATH=$PATH:$(conda_environment mingw-14 gxx_win-64=14)/bin
  export WINEPREFIX=$PWD/build/wine WINEDEBUG=-all WINEDLLOVERRIDES='mscoree=;mshtml='
  # Debian's server stops whenever no program runs, and drops one that starts just then. So this one stays, and its
  # services start here, where they hold no test's output open.
  mkdir -p "$WINEPREFIX"
  wineserver --kill || true
  wineserver --wait
  wineserver --persistent >"$WINEPREFIX/log" 2>&1
  trap 'wineserver --kill' EXIT
  wineboot >>"$WINEPREFIX/log" 2>&1 || die "Wine did not start: see $WINEPREFIX/log"
}

# Installs what the preset needs, and configures it.
configure() {
  case $1 in
    gcc-asan)
      configure_gcc_asan
      return
      ;;
    asan | qt-asan | tsan) need_sanitizer_runtime ;;
    libcxx) need_platform_packages clang-19 libc++-19-dev libc++abi-19-dev ;;
    windows) prepare_windows ;;
    # GCC's package brings the C++ library and the linker; Clang compiles.
    aarch64) need_platform_packages clang-19 g++-aarch64-linux-gnu qemu-user ;;
    i686) need_platform_packages clang-19 g++-i686-linux-gnu ;;
  esac
  cmake --preset "$1"
}
