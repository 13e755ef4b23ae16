# shellcheck shell=bash
# The parts that run a suite. Each entry has a history of its own, whose last run is resumed if it was cut off.

declare -a suite_options
declare -A precisions_of

# Sets `options` for the standard suite on a device: the user's, and no precision that it lacks.
choose_standard_options() {
    options=("${suite_options[@]}")
    [[ ${precisions_of[$1]} == *fp16* || ${options[*]} == *--precision* ]] || options+=(--precision fp32)
}

# Counts in a result document, which has one value a line. It prints the rejected candidates.
count_results() {
    local line list=false
    while read -r line; do
        case $line in
        '"status": "ok"'*) verified=$((verified + 1)) tests=$((tests + 1)) ;;
        '"status": "unsupported"'*) unsupported=$((unsupported + 1)) tests=$((tests + 1)) ;;
        '"status": "cancelled"'*) cancelled=$((cancelled + 1)) tests=$((tests + 1)) ;;
        '"status": '*) tests=$((tests + 1)) ;;
        '"rejected": []'*) clean=$((clean + 1)) ;;
        '"rejected": [') list=true ;;
        ']'*) list=false ;;
        *) if $list; then echo "Rejected: ${line%,}" && rejected=$((rejected + 1)); fi ;;
        esac
    done < <(sed -n '/"status": /p; /"rejected": \[\]/p; /"rejected": \[$/,/^ *\]/p' "$1") # a profile is long
}

# export_run FILE [OPTION...]. It has its own time, since it keeps what was measured until the deadline.
export_run() {
    rm -f "$1"
    [[ -f $history ]] && deadline=$((SECONDS + 20)) cli export last --out "$@" >/dev/null
}

# run_or_resume OPTION...
run_or_resume() {
    if ! export_run "$stem.json"; then
        cli run "$@"
    elif [[ $(head -n 20 "$stem.json") != *'"state": "finished"'* ]]; then
        cli resume last
    fi
}

# judge_suite SUITE EXIT_CODE. All but `quick` and `standard` have tests that a device may lack.
judge_suite() {
    local tests=0 verified=0 unsupported=0 cancelled=0 clean=0 rejected=0 detail
    [[ ! -f $stem.json ]] || count_results "$stem.json"
    [[ $1 == quick || $1 == standard ]] || tests=$((tests - unsupported)) clean=$((clean - unsupported))
    detail="$verified of $tests tests verified, $rejected candidates rejected"
    if ran_out_of_time "$2"; then
        if ((rejected == 0 && verified + cancelled == tests)); then
            conclude unfinished "$detail"
        else
            conclude FAILED "$detail, ${cut_off:?}"
        fi
    elif (($2 || tests == 0 || verified != tests || clean != tests)); then
        conclude FAILED "$detail"
    elif [[ $1 == standard ]] && ((${#suite_options[@]})); then
        conclude "not judged" "$detail"
    else
        conclude passed "$detail"
    fi
}

# check_suite SUITE DEVICE [OPTION...]
check_suite() {
    local code=0 stem=${out:?}/runs/${part:?}-${2/:/-}
    local history=$stem.db
    run_or_resume --suite "$1" --device "$2" "${@:3}" 2>"${work:?}/progress" || code=$?
    export_run "$stem.json"
    [[ $part != repeat ]] || export_run "$stem-profile.csv" --table profile
    judge_suite "$1" "$code"
    cat "$work/progress"
}

plan_suite() {
    local id
    for id in $(devices_to_time); do echo "$id -"; done
}

plan_standard() { plan_suite; }

check_standard() {
    local options
    choose_standard_options "$1"
    check_suite standard "$1" "${options[@]}" "${@:3}"
}

plan_repeat() { plan_suite; }
check_repeat() { check_standard "$@" --profile; }

plan_checkup() { plan_suite; }
check_checkup() { check_suite checkup "$1"; }

plan_language() { plan_suite; }
check_language() { check_suite language "$1"; }

plan_generative() { plan_suite; }
check_generative() { check_suite generative "$1"; }

plan_peak() { plan_suite; }
check_peak() { check_suite peak "$1"; }

plan_quick() { plan_suite; }
check_quick() { check_suite quick "$1"; }

plan_conv-layers() { plan_suite; }
check_conv-layers() { check_suite conv-layers "$1" --duration 0.3; }
