#!/usr/bin/env bats
# Chosen addresses, aliases, executable buffers, physical addresses and words, in the booted image.
# shellcheck disable=SC2016 # jq expands its own variables
load ../support/common
load ../support/boot

# bats test_tags=both
@test "kernels get the addresses that they choose in both rings, and load options select compiled words" {
    barecount image "$ROOT"/tests/kernels/addresses.{c,S} "$ROOT/examples/btb.S" -p spacing=8,256 -p branches=32 \
        --samples 3 --format json --then shutdown -o job.efi
    boot_efi job.efi ''
    assert_records serial.jsl 'results | length == 6 and all(.passes > 0 and .ring == 0)
        and map(.outputs.element_size.value)[:2] == [1, 4] and map(.work)[4:] == [32, 32]'
    assert_records serial.jsl 'results[2] | .buffers.page.physical == .buffers.again.physical
        and .outputs.reported.value == (.buffers.page.physical[2:] | explode
            | reduce .[] as $digit (0; 16 * . + $digit - if $digit > 96 then 87 else 48 end))'
    boot_efi job.efi '--ring 3 -p element=uint32_t -p step=3 -p spacing=8 --unroll 2,3'
    assert_records serial.jsl 'results | length == 6 and all(.passes > 0 and .ring == 3 and .unroll == .params.unroll)
        and .[0].params.element == "uint32_t" and .[0].outputs.element_size.value == 4'
}
