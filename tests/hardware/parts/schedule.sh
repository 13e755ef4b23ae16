# shellcheck shell=bash
# Runs a part's entries, each in a process of its own, until the time is up.
#
# A part has two functions. plan_PART prints "DEVICE ITEM" for each entry. check_PART DEVICE ITEM does the work, prints
# its log, and calls conclude. An entry that does not conclude has failed.

declare -A state_of detail_of entry_of_job=()
grace_s=10
cut_off="then time ran out" # ends the details of an entry that has failed, but can go on

# Runs a command until the part's deadline. Like Ctrl-C, SIGINT lets the programs leave their caches in order.
limited() {
    local left=$((${deadline:?} - SECONDS))
    env --default-signal=INT timeout --signal INT --kill-after "$grace_s" "$((left < 1 ? 1 : left))" "$@" </dev/null &
    trap 'kill -INT $! && wait $!; exit 130' TERM
    wait $!
}

# A program that was killed before the deadline ends with 137 too.
ran_out_of_time() { (($1 == 124 || ($1 == 137 && SECONDS >= deadline))); }

# conclude STATE [DETAIL]. Each entry has a folder, $work.
conclude() { printf '%s\t%s\n' "$1" "${2:-}" >"${work:?}/status"; }

start_entry() {
    local part device item work=${scratch:?}/$1
    read -r part device item <<<"$1"
    rm -rf "$work" && mkdir "$work"
    record "$1" unfinished
    say "$1"
    "check_$part" "$device" "$item" >"$work/log" 2>&1 &
    entry_of_job[$!]=$1
}

finish_entry() {
    local entry=${entry_of_job[$1]} state=FAILED detail="it ended without a result"
    unset "entry_of_job[$1]"
    [[ ! -s $scratch/$entry/status ]] || IFS=$'\t' read -r state detail <"$scratch/$entry/status"
    record "$entry" "$state" "$detail"
    { printf '\n==== %s: %s\n' "$entry" "$state" && cat "$scratch/$entry/log"; } >"$scratch/report"
    cat "$scratch/report" >>"${out:?}/log.txt"
    head -n 40 "$scratch/report"
}

# wait_for_entries N: until at most N are running.
wait_for_entries() {
    local job
    while ((${#entry_of_job[@]} > $1)); do
        sleep 0.05
        for job in "${!entry_of_job[@]}"; do kill -0 "$job" 2>/dev/null || finish_entry "$job"; done
    done
}

stop_entries() {
    ((${#entry_of_job[@]} == 0)) || kill "${!entry_of_job[@]}" 2>/dev/null
    wait
}

is_settled() {
    local state=${state_of[$1]}
    if [[ $1 == "devices "* || ${detail_of[$1]} == *"$cut_off" ]]; then
        is_good "$state"
    else
        is_good "$state" || is_bad "$state" || [[ $state == "not judged" ]]
    fi
}

# Fills the array `pending`. What was cut off comes last, so that an entry that hangs cannot starve the others.
plan_entries() {
    local entry state retries=()
    pending=()
    while read -r entry; do
        [[ -n $entry ]] || continue
        entry="$1 $entry"
        state=${state_of[$entry]:-}
        if [[ -z $state || $state == "not run" ]]; then
            record "$entry" "not run"
            pending+=("$entry")
        elif ! is_settled "$entry"; then
            retries+=("$entry")
        fi
    done <<<"$("plan_$1")"
    pending+=("${retries[@]}")
}

run_part() {
    local entry pending at_a_time=1 need=GPU
    [[ $1 != operators ]] || at_a_time=${job_limit:?} # the other parts measure speed
    plan_entries "$1"
    [[ $1 != pytorch && $1 != compiled ]] || need="CUDA or HIP device"
    [[ -n $("plan_$1") ]] || record "$1" skipped "there is no $need"
    for entry in "${pending[@]}"; do
        wait_for_entries $((at_a_time - 1))
        ((SECONDS < deadline)) || break
        start_entry "$entry"
    done
    wait_for_entries 0
}
