#!/usr/bin/env bash
# Debian's llama-bench, which ./dev unpacks with its own glibc. It looks for its backends in the current folder.
root=$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")/../../.deps/llama-bench
libraries=$root/usr/lib/x86_64-linux-gnu
cd "$libraries/ggml/backends0" || exit
exec "$libraries/ld-linux-x86-64.so.2" --library-path "$libraries:$libraries/llama" "$root/usr/bin/llama-bench" "$@"
