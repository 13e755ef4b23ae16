# shellcheck shell=bash
# The parts that time PyTorch and llama.cpp, and the targets, which are judged anew at the end of every run.

no_python="it needs Python 3.10 or later; name one with --python"

has_python() { "${python:?}" -c 'import sys; sys.exit(sys.version_info < (3, 10))' 2>/dev/null; }

# The CPU is there only if it was named.
plan_pytorch() {
    local id
    for id in $(devices_to_time); do [[ $id == vulkan:* ]] || echo "$id -"; done
}

# Sets `options` to those of the standard suite's that say what work is done, or for how long.
choose_peer_options() {
    choose_standard_options "$1"
    set -- "${options[@]}"
    options=()
    while (($#)); do
        if [[ $1 =~ ^--(model|mode|precision|batch|size|duration)(=|$) ]]; then
            options+=("$1")
            [[ $1 == *=* ]] || options+=("${2:-}")
        fi
        shift
    done
}

# check_pytorch DEVICE ITEM [OPTION...]. A test that PyTorch fails is no fault of ours, and is tried again.
check_pytorch() {
    local code=0 options detail
    has_python || { conclude skipped "$no_python" && return; }
    choose_peer_options "$1"
    TMPDIR=$work TORCHINDUCTOR_CACHE_DIR=${cache:?}/inductor limited "$python" -B "${here:?}/peers/gpu_peer.py" \
        --cli "$here/tensordyno-cli" --device "$1" --out "${out:?}/pytorch.jsonl" "${options[@]}" "${@:3}" \
        >"${work:?}/output" 2>"$work/errors" || code=$?
    cat "$work/output" "$work/errors"
    detail=$(cat "$work/errors" "$work/output" | tail -n 1)
    if ran_out_of_time "$code"; then
        conclude unfinished
    elif ((code == 0)); then
        conclude passed "$detail"
    elif ((code == 3)); then
        conclude skipped "$detail"
    else
        conclude incomplete "$detail"
    fi
}

plan_compiled() { plan_pytorch; }
check_compiled() { check_pytorch "$@" --compiled; }

plan_llama() { plan_suite; }

check_llama() { check_contest bench_language numpy "$1" --llama-bench "$here/llama-bench"; }

plan_diffusers() { plan_pytorch; }
check_diffusers() { check_contest bench_generative "torch, diffusers, transformers" "$1"; }

# check_contest SCRIPT "PACKAGE, ..." DEVICE [OPTION...]
check_contest() {
    local code=0 detail
    "$python" -c "import sys, $2; sys.exit(sys.version_info < (3, 10))" 2>/dev/null ||
        { conclude skipped "it needs Python 3.10 or later with $2; name one with --python" && return; }
    TMPDIR=$work limited "$python" -B "$here/peers/$1.py" --cli "$here/tensordyno-cli" --device "$3" \
        --cache "$cache" "${@:4}" >"$work/output" 2>"$work/errors" || code=$?
    cat "$work/output" "$work/errors"
    detail=$(cat "$work/errors" "$work/output" | tail -n 1)
    if ran_out_of_time "$code"; then conclude unfinished && return; fi
    case $code in
    0) conclude met "$detail" ;;
    3) conclude "not judged" "$detail" ;;
    4) conclude MISSED "$detail" ;;
    *) conclude FAILED "$detail" ;;
    esac
}

judge_targets() {
    local entry state detail
    if ! has_python; then
        remember targets skipped "$no_python"
    elif "$python" -B "$here/peers/gpu_report.py" "$out" >"${scratch:?}/targets"; then
        while IFS=$'\t' read -r entry state detail; do remember "targets $entry" "$state" "$detail"; done <"$scratch/targets"
        [[ ! -f $out/report.md ]] || { echo && cat "$out/report.md"; }
    else
        remember targets FAILED "the report could not be made"
    fi
}
