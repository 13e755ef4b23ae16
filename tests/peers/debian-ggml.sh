#!/usr/bin/env bash
# Runs Debian's llama-bench or whisper-bench, by the name of the link to this script. ./dev unpacks them with their own
# glibc. They look for their backends in the current folder.
program=$(basename "$0")
root=$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")/../../.deps/ggml
libraries=$root/usr/lib/x86_64-linux-gnu
cd "$libraries/ggml/backends0" || exit
exec "$libraries/ld-linux-x86-64.so.2" --library-path "$libraries:$libraries/llama" "$root/usr/bin/$program" "$@"
