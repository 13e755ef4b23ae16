#!/usr/bin/env bash
# Plays the report, whose verdict is VERDICT, and the peers, which are noted in RUNS and end with the shell command ENDING.
case ${2##*/} in
gpu_report.py) printf 'cuda:0 eager\t%s\tmean 1.25\n' "${VERDICT:-met}" ;;
gpu_peer.py) echo "peer ${*:9}" >>"${RUNS:?}" && eval "${ENDING:-}" ;;
bench_language.py) echo "llama $6" >>"${RUNS:?}" && eval "${ENDING:-}" ;;
bench_generative.py) echo "diffusers $6" >>"${RUNS:?}" && eval "${ENDING:-}" ;;
esac
