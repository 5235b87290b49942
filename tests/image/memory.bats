#!/usr/bin/env bats
# Buffers: page sizes, memory types, physical addresses and limits, in the booted image.

load ../support/common
load ../support/boot
load ../support/quiet

# Writes ends.s, which faults unless the buffer's first and last words are zero, and then sets them.
write_kernel() {
    cat >ends.s <<-'END'
		bc_param size, 4K
		bc_buffer data, size
		bc_once
		        bc_set rdi, data
		        bc_set rcx, size
		        mov rax, [rdi]
		        or rax, [rdi + rcx - 8]
		        jz 1f
		        ud2
		1:      mov [rdi], rdi
		        mov [rdi + rcx - 8], rdi
		bc_init
		        bc_set rax, data
		bc_body
		        mov rax, [rax]
	END
}

@test "buffers start as zeros, on pages that suit their size, at recorded addresses" {
    write_kernel
    run_sim_job cpu=icelake ends.s -p size=4K,4K,2044K,2M,33M
    assert_all_results '.status == "ok" and .counts.instructions.value == 1'
    assert_records serial.jsl 'results | map(.buffers.data.page_size / 1024) == [4, 4, 4, 2048, 2048]'
    assert_records serial.jsl 'results[3:] | all(.buffers.data.physical | test("[02468ace]00000$"))'
}

@test "an oversized buffer is rejected with the largest size, and that size can be allocated" {
    write_kernel
    run_sim_job cpu=icelake ends.s --pages 4K --memory wc -p size=512G,8K -- -m 128
    assert_result 0 '.status == "error" and (.message | test("512G.*largest free range holds [0-9]+M$"))'
    assert_result 1 '.status == "ok" and .buffers.data.memory == "wc"'
    local largest
    largest=$(grep -o 'holds [0-9]*' serial.jsl | cut -d' ' -f2)
    ((largest > 20))
    run_sim_job cpu=icelake ends.s --pages 4K --memory uc -p size="${largest}M,${largest}M" -- -m 128
    assert_all_results '.status == "ok" and .buffers.data.page_size == 4096 and .buffers.data.memory == "uc"'
}

@test "1G pages work above 4 GiB and in ring 3" {
    write_kernel
    run_sim_job cpu=icelake ends.s --pages 1G --ring 3 -- -m 3G
    assert_all_results '.status == "ok" and .buffers.data.page_size == 1073741824
        and .buffers.data.physical == "0x100000000"'
}
