# shellcheck shell=bash
# What is known of each entry, which is "PART DEVICE ITEM", and the table at the end.
#
# results.tsv has a line "ENTRY<tab>STATE<tab>DETAIL" for each change, and an entry's last line counts.

entries=()
declare -A state_of=() detail_of=()

remember() {
    [[ -v state_of[$1] ]] || entries+=("$1")
    state_of[$1]=$2
    detail_of[$1]=${3:-}
}

load_ledger() {
    local entry state detail
    [[ -f ${out:?}/results.tsv ]] || return 0
    while IFS=$'\t' read -r entry state detail; do remember "$entry" "$state" "$detail"; done <"$out/results.tsv"
}

# record ENTRY STATE [DETAIL]
record() {
    local detail=${3:-}
    detail=${detail//[$'\t\n']/ }
    remember "$1" "$2" "$detail"
    printf '%s\t%s\t%s\n' "$1" "$2" "$detail" >>"$out/results.tsv"
}

is_good() { [[ $1 == passed || $1 == met ]]; }
is_bad() { [[ $1 == FAILED || $1 == MISSED ]]; }

# Results hold for one build, set of devices and set of options, and must not be mixed with others.
claim_folder() {
    if [[ -s $out/setting.txt && $(<"$out/setting.txt") != "$1" ]]; then
        refuse "$out holds the results of another build, other devices or other options; choose another --out"
    fi
    echo "$1" >"$out/setting.txt"
}

# Prints the lines of the table as in results.tsv, with one for each part that has no entry.
summary_lines() {
    local part entry lines
    for part in "${all_parts[@]:?}" targets; do
        lines=0
        for entry in "${entries[@]}"; do
            [[ $entry == "$part "* ]] || continue
            printf '%s\t%s\t%s\n' "$entry" "${state_of[$entry]}" "${detail_of[$entry]}"
            lines=$((lines + 1))
        done
        if ((lines == 0)); then printf '%s - -\t%s\n' "$part" "$(state_of_empty_part "$part")"; fi
    done
}

state_of_empty_part() {
    if [[ -v state_of[$1] ]]; then printf '%s\t%s' "${state_of[$1]}" "${detail_of[$1]}"; else echo "not run"; fi
}

summary_exit_code() {
    local state code=0
    while IFS=$'\t' read -r _ state _; do
        if is_bad "$state"; then code=1; elif ! is_good "$state" && ((code == 0)); then code=3; fi
    done <<<"$(summary_lines)"
    echo "$code"
}

print_row() {
    local row
    printf -v row '%-11s  %-8s  %-8s  %-10s  %s' "$@"
    echo "${row%"${row##*[! ]}"}"
}

print_summary() {
    local entry state detail part device item
    echo
    [[ ! -f $out/setting.txt ]] || cat "$out/setting.txt"
    echo
    print_row Part Device Item Result Details
    while IFS=$'\t' read -r entry state detail; do
        read -r part device item <<<"$entry"
        print_row "$part" "$device" "$item" "$state" "$detail"
    done <<<"$(summary_lines)"
    echo
    case $(summary_exit_code) in
    0) echo "All parts passed." ;;
    1) echo "NOT PASSED: something failed or missed its target. See $out/log.txt." ;;
    3) echo "INCOMPLETE: not everything has been checked. Run it again to go on." ;;
    esac
}
