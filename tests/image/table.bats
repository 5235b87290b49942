#!/usr/bin/env bats
# The table's pictures on a booted image's console, which has its own printf().
load ../support/common
load ../support/boot

@test "an image draws a sweep's rows, its heat map and the chart of ratios" {
    printf '%s\n' 'bc_param y, 1..7+1' 'bc_param x, 1..7+1' 'bc_repeat x * y' nop bc_end >grid.s
    barecount image grid.s --samples 1 --warm-up 0 --unroll 1 --loop 1 --then shutdown -o grid.efi
    boot_machine -icount shift=7,sleep=off -kernel "$ROOT/build/sim.efi" -initrd grid.efi
    [[ $(grep -Ec '^ +[1-7] +[1-7] +\([0-9.]+\) +[0-9]+\.00$' serial.txt) == 49 ]]
    assert_contains "$(<serial.txt)" 'grid.s: cycles against y (across) and x (down)'
    grep -Eq '^ +1 \|\.{6}.{36}$' serial.txt
    grep -Eq '^ +7 \|.{36}@{6}$' serial.txt

    barecount image -a 'mov ecx, edx; 1: dec ecx; jnz 1b' --variant "few=--init 'mov edx, 9'" \
        --variant "many=--init 'mov edx, 18'" --samples 1 --then shutdown -o builds.efi
    boot_machine -icount shift=7,sleep=off -kernel "$ROOT/build/sim.efi" -initrd builds.efi
    grep -Eq '^  many +\| +\*$' serial.txt
    grep -Eq '^ +0\.980 +1\.947$' serial.txt
}
