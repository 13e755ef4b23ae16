#!/usr/bin/env bash
# DOCTOR is what doctor prints. A history holds one document: RUN, or STOPPED_RUN if it is set and the run is cut off.
# Each run is noted in the file RUNS.
history=${*: -1}
[[ $1 != run && $1 != resume ]] || echo "${*:1:$#-2}" >>"${RUNS:?}"
case $1 in
doctor) echo "${DOCTOR:-No problems were found.}" ;;
run | resume)
    echo "${STOPPED_RUN:-${RUN:-}}" >"$history"
    [[ -z ${STOPPED_RUN:-} ]] || sleep 60
    ;;
export) cp "$history" "$4" ;;
esac
