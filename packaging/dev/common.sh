# shellcheck shell=bash
# What all parts of ./dev share.

deps=${root:?}/.deps
package_lists=$root/packaging/dependencies

say() { printf 'dev: %s\n' "$*" >&2; }
fail() { say "$@" && exit 1; }
refuse() { say "$@" && exit 2; }
have() { command -v "$1" >/dev/null; }

# Prints the packages of a list in packaging/dependencies, one a line.
packages_in() { grep -Ev '^(#|$)' "$package_lists/$1.txt"; }

# A stamp file holds the inputs of a finished step, so that the step is repeated only when they change.
stamp_is() { [[ -f $1 && $(<"$1") == "$2" ]]; }

# Runs a set-up step in the checkout. Standard input and output are left to the program that follows, and a second
# ./dev waits for its turn.
prepare() (
    cd "$root" || exit
    mkdir -p "$deps"
    exec </dev/null >&2 9>"$deps/lock"
    flock --timeout 1 9 || { say "Waiting for another ./dev in this checkout." && flock 9; }
    "$@" 9>&-
)
