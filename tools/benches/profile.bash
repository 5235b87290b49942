# A profile on host, against perf; and the accuracy of its shares.
# shellcheck disable=SC2154 # tools/bench sets $barecount

profile_split=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../../tests/kernels/split.c")

bench_profile() {
    echo "The 70/20/10 kernel on host, in 10 profiles:"
    for _ in {1..10}; do "$barecount" profile "$profile_split" -p n=4000 --format json; done |
        jq -rs 'map(select(.type == "profile") | .samples as $all | .functions[] |
            {seventy: 70, twenty: 20, ten: 10}[.name] as $true | select($true) |
            .samples / $all * 100 - $true | fabs) |
            "  the worst share is off by \(max * 10 | round / 10) points, the mean by \(add / length * 10 | round / 10)"'

    echo "From its source to 10,000 samples with stacks and lines, against gcc and perf at the same rate:"
    cat >main.c <<'C'
#include <time.h>
void bc_body(void);
int main(void) { while (clock() < CLOCKS_PER_SEC) bc_body(); }
C
    sed 's/^BC_PARAM.*/static const int64_t n = 4000;/' "$profile_split" >split.c
    cat >peer <<SH
gcc -O2 -g -I '$(dirname "$profile_split")/../../include' split.c main.c -o split
perf record -q -F 10000 --call-graph dwarf -o perf.data ./split
perf report --stdio --no-children --sort symbol,srcline -i perf.data
SH
    compare_times 3 "$barecount profile split.c" 'bash -e peer'
}
