# shellcheck shell=bash
# The parts. schedule.sh says what their functions do.

declare -a named_devices bench_options # from the command line
device_ids=() chosen_devices=() unlisted_apis=()
declare -A kind_of=() precisions_of=() name_of=()
cache=${XDG_CACHE_HOME:-${HOME:-/tmp}/.cache}/tensordyno-gpu-check

# Each API has its own process and its own minute, so that a broken driver costs only its devices.
list_devices() {
    local api
    for api in cpu cuda hip vulkan; do
        (deadline=$((SECONDS + 60)) limited "${here:?}/tensordyno-operators" --list "$api") && continue
        if [[ $api == cpu ]]; then
            say "The programs do not start on this machine. $(<"$here/build.txt")."
            exit 1
        fi
        say "The devices of $api could not be listed."
        unlisted_apis+=("$api")
    done
}

find_devices() {
    local id kind precisions name setting
    ((${#device_ids[@]} == 0)) || return 0
    setting=$(<"${here:?}/build.txt")
    list_devices >"${scratch:?}/devices"
    while IFS=$'\t' read -r id kind precisions name; do
        [[ $id =~ ^[a-z]+:[0-9]+$ ]] || continue # drivers print too
        device_ids+=("$id")
        kind_of[$id]=$kind precisions_of[$id]=$precisions name_of[$id]=$name
        setting+=$'\n'"$id: $name ($kind)"
        [[ $kind != gpu ]] || chosen_devices+=("$id")
    done <"$scratch/devices"
    gpu_count=${#chosen_devices[@]}
    for id in "${named_devices[@]}"; do
        [[ " ${device_ids[*]} " == *" $id "* ]] || refuse "there is no device '$id'; this machine has: ${device_ids[*]}"
    done
    ((${#named_devices[@]} == 0)) || chosen_devices=("${named_devices[@]}")
    ((gpu_count)) || say "NO GPU WAS FOUND. The part 'devices' says why. Other devices run only if --device names them."
    claim_folder "$setting"
}

# Of equal cards on one API, the first stands for all, unless they were named.
devices_to_time() {
    local id model
    local -A seen=()
    for id in "${chosen_devices[@]}"; do
        model="${id%:*} ${name_of[$id]}"
        [[ -v seen[$model] && ${#named_devices[@]} == 0 ]] || echo "$id"
        seen[$model]=1
    done
}

cli() { XDG_CACHE_HOME=$cache limited "$here/tensordyno-cli" "$@" --db "${out:?}/history.db"; }

plan_devices() { echo "- -"; }

check_devices() {
    local code=0
    cli doctor >"${work:?}/doctor" || code=$?
    cat "$work/doctor"
    echo
    cli devices || code=$?
    if ((${#unlisted_apis[@]})); then
        conclude FAILED "listing the devices crashed or hung for: ${unlisted_apis[*]}"
    elif ran_out_of_time "$code"; then
        conclude unfinished
    elif ((code)); then
        conclude FAILED "doctor or devices ended with an error"
    elif ((gpu_count == 0)); then
        conclude FAILED "no GPU was found"
    elif [[ $(<"$work/doctor") != *"No problems were found."* ]]; then
        conclude incomplete "doctor names what is missing"
    else
        conclude passed
    fi
}

plan_operators() {
    local id precision ids=("${chosen_devices[@]}")
    ((${#named_devices[@]} || gpu_count == 0)) || ids+=(cpu:0)
    for id in "${ids[@]}"; do
        for precision in ${precisions_of[$id]:-}; do echo "$id $precision"; done
    done
}

check_operators() {
    local line code=0 failures=0 checked=
    TENSORDYNO_KERNEL_CACHE=$cache/operators GOMP_SPINCOUNT=1000 GTEST_BRIEF=1 \
        limited "$here/tensordyno-operators" "$2" "$1" >"${work:?}/output" 2>&1 || code=$?
    cat "$work/output"
    while IFS= read -r line; do
        [[ $line != *": Failure" ]] || failures=$((failures + 1))
        [[ $line != "Checked on "* ]] || checked="launches: ${line#*: }"
    done <"$work/output"
    if ((failures)); then
        conclude FAILED "$failures failures"
    elif ran_out_of_time "$code"; then
        conclude unfinished
    elif ((code)) || [[ -z $checked ]]; then
        conclude FAILED "it ended early, with exit code $code"
    else
        conclude passed "$checked"
    fi
}

plan_quick() {
    local id
    for id in $(devices_to_time); do echo "$id fp32"; done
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
    done <"$1"
}

# check_suite SUITE DEVICE [OPTION...]. Only the quick suite has nothing that a device may lack.
check_suite() {
    local code=0 tests=0 verified=0 unsupported=0 cancelled=0 clean=0 rejected=0 detail
    cli run --suite "$1" --device "$2" "${@:3}" --json >"$work/run.json" 2>"$work/progress" || code=$?
    count_results "$work/run.json"
    if ((tests)); then deadline=$((SECONDS + 5)) cli show last; else tail "$work/progress"; fi
    [[ $1 == quick ]] || tests=$((tests - unsupported)) clean=$((clean - unsupported))
    detail="$verified of $tests tests verified, $rejected candidates rejected"
    if ran_out_of_time "$code" && ((rejected == 0 && verified + cancelled == tests)); then
        conclude unfinished "$detail"
    elif ((code == 0 && tests > 0 && verified == tests && clean == tests)); then
        conclude passed "$detail"
    else
        conclude FAILED "$detail"
    fi
}

check_quick() { check_suite quick "$1"; }

plan_peak() {
    local id
    for id in $(devices_to_time); do echo "$id all"; done
}

check_peak() { check_suite peak "$1"; }

plan_conv-layers() { plan_quick; }
check_conv-layers() { check_suite conv-layers "$1" --duration 0.3; }

# The targets are for CUDA and HIP. Another device is compared only if it is named, and is not judged.
plan_comparisons() {
    local id
    for id in $(devices_to_time); do
        if [[ $id == cuda:* || $id == hip:* ]] || [[ ${#named_devices[@]} != 0 && ${kind_of[$id]} != gpu ]]; then
            printf '%s\n' "$id "{inference,training}-fp16 "$id "{inference,training}-fp32
        fi
    done
}

# compare KIND DEVICE ITEM. The benchmark keeps its verdict up to date, so that one is there if it is cut off.
compare() {
    local code=0 state='' detail=''
    if ! "${python:?}" -c 'import sys, numpy; sys.exit(sys.version_info < (3, 10))'; then
        conclude skipped "it needs Python 3.10 or later with NumPy; name one with --python"
        return
    fi
    TMPDIR=$work limited "$python" -B "$here/peers/bench.py" --cli "$here/tensordyno-cli" --comparisons "gpu-$1-$3" \
        --gpu-device "$2" --rounds 3 --duration 1 --cache "$cache" --journal "$out/speeds.jsonl" \
        --status "$work/verdict" "${bench_options[@]}" || code=$?
    [[ ! -s $work/verdict ]] || IFS=$'\t' read -r state detail <"$work/verdict"
    if [[ ${state:-unfinished} != unfinished ]]; then
        conclude "$state" "$detail"
    elif ran_out_of_time "$code"; then
        conclude unfinished "$detail"
    elif ((code == 2)) && [[ -z $state ]]; then
        conclude skipped "the options after -- were refused"
    else
        conclude FAILED "it ended early, with exit code $code"
    fi
}

plan_pytorch() { plan_comparisons; }
check_pytorch() { compare pytorch "$@"; }

plan_vulkan() { plan_comparisons; }
check_vulkan() { compare vulkan "$@"; }
