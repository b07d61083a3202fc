# shellcheck shell=bash
# Sourced by the scripts beside it, and by .ci/run.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
build=${BUILD_DIR:-$root/build}

# Debian's and Ubuntu's names.
build_packages=(
   g++ meson ninja-build pkg-config python3-mako libvulkan-dev libdrm-dev libxcb1-dev libfmt-dev
   nlohmann-json3-dev libprotozero-dev robin-map-dev libcli11-dev libzstd-dev
   zlib1g-dev
)
demo_packages=(vulkan-tools mesa-vulkan-drivers xvfb xauth)
test_packages=(
   "${demo_packages[@]}" libcmocka-dev python3-pytest glslang-tools vulkan-validationlayers xdotool
)

as_root() {
   if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

# Installs whichever of these packages are missing, from the sources that the system already has.
install_packages() {
   if ! command -v apt-get > /dev/null; then
      echo "Not Debian or Ubuntu: if the build fails, install your system's form of: $*" >&2
      return
   fi
   local package missing=()
   for package; do
      dpkg-query -W -f '${Status}\n' "$package" 2> /dev/null | grep -q ' installed$' || missing+=("$package")
   done
   [ ${#missing[@]} = 0 ] && return
   echo "Installing ${missing[*]}" >&2
   as_root apt-get update -qq || true # one broken source need not stop us
   as_root env DEBIAN_FRONTEND=noninteractive \
      apt-get install -y -qq --no-install-recommends "${missing[@]}" > /dev/null
}

# Debian 13 has no gfxreconstruct, and its one test then says that it is skipped.
# shellcheck disable=SC2120
install_test_packages() {
   install_packages "${build_packages[@]}" "${test_packages[@]}" "$@"
   if apt-cache show gfxreconstruct > /dev/null 2>&1; then
      install_packages gfxreconstruct
   fi
}

# Sets up $build, or changes its options.
configure() {
   local again=()
   [ -f "$build/build.ninja" ] && again=(--reconfigure)
   local log
   log=$(meson setup "${again[@]}" "$@" "$build" "$root" 2>&1) || { echo "$log" >&2; return 1; }
}

# Builds these targets, or all, and prints only what the tools have to say.
# shellcheck disable=SC2120
build_quietly() {
   ninja -C "$build" "$@" | sed '/^\[[0-9]*\/[0-9]*\] /d'
}
