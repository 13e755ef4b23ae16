# shellcheck shell=bash
# The devices, and the parts `devices` and `operators`. schedule.sh says what a part's functions do.

declare -a named_devices suite_options # from the command line
device_ids=() chosen_devices=() unlisted_apis=()
declare -A precisions_of=() name_of=()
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
        precisions_of[$id]=$precisions name_of[$id]=$name
        setting+=$'\n'"$id: $name ($kind)"
        [[ $kind != gpu ]] || chosen_devices+=("$id")
    done <"$scratch/devices"
    gpu_count=${#chosen_devices[@]}
    for id in "${named_devices[@]}"; do
        [[ " ${device_ids[*]} " == *" $id "* ]] || refuse "there is no device '$id'; this machine has: ${device_ids[*]}"
    done
    ((${#named_devices[@]} == 0)) || chosen_devices=("${named_devices[@]}")
    ((gpu_count)) || say "NO GPU WAS FOUND. The part 'devices' says why. Other devices run only if --device names them."
    ((${#suite_options[@]} == 0)) || setting+=$'\n'"Options: ${suite_options[*]}"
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

cli() { XDG_CACHE_HOME=$cache limited "$here/tensordyno-cli" "$@" --db "${history:-$scratch/history.db}"; }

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
