# Chooses CPUs of this machine. Load it after `common`.
# shellcheck disable=SC2034 # the tests read CPU_A and CPU_B

# Sets CPU_A and CPU_B to two cores that this process may use.
select_two_cpus() {
    (($(nproc) >= 2)) || skip 'needs two cores'
    read -r CPU_A CPU_B _ < <(barecount run -a nop --samples 1 --cpus all --format json |
        jq -r 'select(.type == "machine") | [.cpus[].cpu] | @tsv')
}
