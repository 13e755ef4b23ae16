#!/usr/bin/env bash
# Runs a command on the host alpha, from which mpirun reaches the host beta. Both are network namespaces with their own
# host names, joined by the links near0 and far0 and to nothing else. It needs root, or user namespaces.
#   BETA_RUNNER=FILE, REAL_RUNNER=FILE   on beta, the first takes the place of the second
set -euo pipefail

case $1 in
--be-alpha)
    mount -t tmpfs none /run
    printf '127.0.0.1 localhost\n10.1.0.1 alpha\n10.1.0.2 beta\n' >/run/hosts
    mount --bind /run/hosts /etc/hosts
    hostname alpha
    for host in alpha beta; do
        ip netns add $host
        ip -n $host link set lo up
    done
    network=0
    for link in near0 far0; do
        network=$((network + 1))
        ip link add $link netns alpha type veth peer $link netns beta
        ip -n alpha address add 10.$network.0.1/24 dev $link
        ip -n beta address add 10.$network.0.2/24 dev $link
        for host in alpha beta; do ip -n $host link set $link up; done
    done
    export OMPI_MCA_plm_rsh_agent="$0 --like-ssh"
    exec ip netns exec alpha "${@:2}"
    ;;
--like-ssh)
    [[ $2 == beta ]] || { echo "ssh: Could not resolve hostname $2" >&2 && exit 255; }
    exec ip netns exec beta unshare --uts "$0" --be-beta "${*:3}"
    ;;
--be-beta)
    hostname beta
    [[ -z ${BETA_RUNNER:-} ]] || mount --bind "$BETA_RUNNER" "${REAL_RUNNER:?}"
    exec env -u TENSORDYNO_LIBRARY_PATH -u VK_ADD_DRIVER_FILES sh -c "$2" # ssh passes on no settings
    ;;
*)
    user=()
    ((EUID == 0)) || user=(--map-root-user)
    PATH=$PATH:/usr/sbin:/sbin exec unshare "${user[@]}" --net --mount --uts "$0" --be-alpha "$@"
    ;;
esac
