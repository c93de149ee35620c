# What both bats files share.

# prepare ROOT MODULE: builds and installs what is missing.
prepare() {
  cd "$1" || return
  if [ -z "${KWCTL:-}" ]; then
    make "$2" >&2
    KWCTL=$(command -v kwctl || echo "${CARGO_TARGET_DIR:-$PWD/target}/debug/testhost")
  fi
  command -v jq >/dev/null || make .tools/e2e/installed >&2
  export KWCTL PATH=$PATH:$PWD/.tools/e2e/bin
}

# shellcheck disable=SC2154 # bats sets $output
response_has() { jq -e "$1" <<<"$output"; }
