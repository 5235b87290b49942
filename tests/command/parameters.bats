#!/usr/bin/env bats
# Words, parameters as constants, nested repeats, swept options, names and chosen addresses.
# shellcheck disable=SC2016 # $ marks an immediate in AT&T syntax
load ../support/common

measure() {
    barecount run --samples 3 --placements 2 --quiet-wait 0 -o out.json "$@"
}

# print_code ARGUMENT...: prints the listing of the kernels, with single spaces.
print_code() {
    barecount image --show-code -o code.efi "$@" 2>&1 | tr -s ' \t' ' '
}

# assert_code 'TEXT|TEXT...' ARGUMENT...: the listing of the kernels has each text.
assert_code() {
    local code text texts
    code=$(print_code "${@:2}")
    IFS='|' read -ra texts <<<"$1"
    for text in "${texts[@]}"; do assert_contains "$code" "$text" || return; done
}

@test "words are substituted in snippets, GNU as, NASM and preprocessed assembly" {
    assert_code 'op=sub reg=rcx|sub rax, rcx|add rax, rbx' -a 'op rax, reg' -p op=add,sub -p reg=rbx,rcx
    assert_code 'add rax, rbx|add rax, 0x07' -a 'add rax, source' -p source=rbx,7
    assert_code 'or rax, rdx' -a 'or %reg, %rax' -p reg=rdx
    printf '%s\n' 'bc_param type, inc,dec # type' '.type f, @function' 'f: type rax' \
        '.if type == dec' cld .endif '.ifc type,inc' std .endif >gas.s
    printf '%s\n' 'bc_param type, inc,dec' 'type rax' '%if type != inc' cld %else std %endif >nasm.asm
    printf '%s\n' 'bc_param type, inc,dec' 'type rax' '#if dec == type' cld '#else' std '#endif' >cpp.S
    for file in gas.s nasm.asm cpp.S; do
        [[ $(print_code "$file" | grep -ow 'inc rax\|dec rax\|cld\|std' | xargs) == 'inc rax std dec rax cld' ]]
    done
    assert_code 'type=neg|neg rax' gas.s -p TYPE=neg
}

@test "a parameter may stand wherever the assembler takes a constant" {
    assert_code 'shl rax, 0x05|add al, 0x05|mov eax, 0x05|push 0x05|rbx*4|pshufd xmm0, xmm0, 0x05' -p n=5 -p s=4 \
        -a 'shl rax, offset n' -a 'add al, n' -a 'mov eax, n' -a 'push n' -a 'lea rax, [rax + rbx*s]' \
        -a 'pshufd xmm0, xmm0, n'
    assert_code 'shr rax, 0x06' -a 'shr $n, %rax' -p n=6
    [[ $(print_code -a '.org n, 0x90; int3' -p n=9 | grep -cw nop) == 9 ]]
    [[ $(print_code -a '.byte n' -p n=0xf8,0xf9 | grep -ow 'clc\|stc' | xargs) == 'clc stc' ]]
    printf '%s\n' 'bc_param n, 5,6' 'shl rax, n' >shift.asm
    assert_code 'shl rax, 0x05|shl rax, 0x06' shift.asm
    # Each variant of the set-up keeps the body.
    [[ $(print_code --hex f8 --init 'shl rax, n' -p n=2,3 | grep -cw clc) == 2 ]]
}

@test "words and immediates assemble for AArch64" {
    command -v aarch64-linux-gnu-as >/dev/null || skip "run 'tools/install-packages cross'"
    require_aarch64
    assert_code 'sub x0, x0, #0x8|lsl x1, x1, #8|ldr x2, [x28, #8]|mov x3, #0x8|b.eq' --arch aarch64 \
        -a 'op x0, x0, #n; b.cond 1f; 1:' -a 'lsl x1, x1, n' -a 'ldr x2, [x28, #n]' -a 'mov x3, n' \
        -p op=sub -p n=8 -p cond=eq
}

@test "C gets its parameters in order, and as constant expressions where it needs them" {
    cat >sizes.c <<-'END'
		#include <barecount.h>
		BC_PARAM(n, "3,5");
		BC_PARAM(searched, "1..2?1");
		BC_OUTPUT(size, "byte");
		static char table[n];
		void bc_body(void) { size = sizeof(table) * 10 + searched; }
	END
    measure sizes.c
    assert_records out.json 'results | map(.outputs.size.value) == [31, 32, 51, 52]
        and (.[0].params | keys_unsorted) == ["n", "searched"]'
}

@test "a comparison of words that the preprocessor would take as true is an error" {
    printf '%s\n' '#include <barecount.h>' 'BC_PARAM(mode, "fast,slow");' '#define MODE mode' \
        '#if MODE == fast' '#endif' 'void bc_body(void) {}' >indirect.c
    assert_usage_error 'is not defined' run indirect.c
}

@test "words, names and swept options reach records, tables, CSV and compare" {
    measure -a 'op rax, rbx' --name first -a 'shl rax, cpu' --name 'second, shifted' -p op=add,sub -p cpu=2 \
        --unroll 10,20 --align-offset 0..8+8 --loop 3
    assert_records out.json 'machine.param_names == ["op", "unroll", "align_offset", "cpu"] and (results
        | length == 12 and all(.unroll == .params.unroll and .align_offset == .params.align_offset)
        and (.[6] | .kernel == "first" and .params == {op: "sub", unroll: 20, align_offset: 0}))'
    assert_contains "$(barecount report out.json | tr -s ' ')" ' sub 20 8 '
    assert_contains "$(barecount report out.json --format gbench)" 'first/op:sub/unroll:20/'
    barecount compare --all --format json out.json out.json >changes.json
    assert_records changes.json 'map(select(.type == "change" and .what == "cycles").params) | unique | length == 12'

    # A later run adds a column to the one heading.
    cp out.json first.json
    measure -a 'bc_repeat n; nop; bc_end' -p n=-0,4K
    barecount report first.json out.json --format csv >all.csv
    [[ $(head -n1 all.csv) == run,target,cpu,kernel,params,*,op,unroll,align_offset,params.cpu,n ]]
    [[ $(grep -c '^run,' all.csv) == 1 && $(sed -n 2p all.csv) == *,add,10,0,, && $(tail -n1 all.csv) == *,,,,,4096 ]]
    barecount run --samples 3 --format csv -a nop -a 'op rax' -p op=inc >live.csv
    [[ $(grep -c '^run,' live.csv) == 1 && $(head -n1 live.csv) == *,op && $(tail -n1 live.csv) == *,inc ]]
}

@test "nested repeats multiply" {
    cat >nested.s <<-'END'
		bc_param outer, 0,2
		bc_param inner, 0,3
		bc_output count
		bc_body
		        nop
		bc_check
		bc_repeat outer
		        add rbx, 100
		bc_repeat inner
		        inc rbx
		bc_end
		bc_end
		        mov [rip + count], rbx
	END
    measure nested.s
    assert_records out.json 'results | map(.outputs.count.value) == [0, 0, 200, 206]'
    run -1 measure -a 'bc_repeat 1M; bc_repeat 1M; bc_end; bc_end; nop' -o oversized.json
    assert_contains "$(<oversized.json)" 'the product of nested repeat counts'
}

@test "invalid words, sweeps and names are usage errors" {
    assert_usage_error "parameter size: expected integers such as 100 or 16K, not '16Q'" run memory/latency -p size=16Q
    assert_usage_error 'expected a word' run -a 'op rax' -p op=inc,,dec
    assert_usage_error "';ud2' is unexpected" run -a 'op rax' -p 'op=inc;ud2'
    assert_usage_error 'with op=bogus' run -a 'op rax' -p op=inc,bogus
    assert_usage_error 'does not use it' run -a 'bc_param op, inc,dec; nop # op'
    assert_usage_error 'not a range' run -a 'bc_param op, inc; op rax' -p op=1..3
    assert_usage_error 'a searched parameter cannot be a constant' run -a 'add al, offset n' -p 'n=1..9?1'
    assert_usage_error 'from 1 to 1000000' run -a nop --unroll 0..4
    assert_usage_error 'only a parameter can be searched' run -a nop --unroll '1..9?1'
    assert_usage_error 'has the name of a swept option' run -a 'push unroll' -p unroll=1 --unroll 1,2
    assert_usage_error 'at most 100000 results' run -a nop --unroll 1..1000 --align-offset 0..999
    assert_usage_error 'put each name after' run --name a -a nop
    assert_usage_error 'two kernels are named' run -a nop --name a -a cld --name a
    assert_usage_error 'expected a snippet' run latency/add --name a
    assert_usage_error 'nested at most 8 deep' run -a "$(printf 'bc_repeat 1; %.0s' {1..9})"
    assert_usage_error "no buffer 'b'" run -a 'bc_alias a, b; nop'
}

@test "code and buffers are at their chosen addresses, and the BTB example runs" {
    measure "$ROOT"/tests/kernels/addresses.{c,S} "$ROOT/examples/btb.S" -p spacing=8,256 -p branches=32,1K
    assert_records out.json 'results[:2] | all(.passes > 0 and (.buffers.code | .executable
        and .alias_of == "data" and .address == "0x200000000")) and map(.outputs.element_size.value) == [1, 4]'
    # Only a privileged process is given physical addresses.
    assert_records out.json 'results[2:4] | all(if .status == "skipped" then .message | test("CAP_SYS_ADMIN")
        else .outputs.reported.value | . > 0 and . % 4096 == 0 end)'
    assert_records out.json 'results[4:] | all(.passes > 0) and map(.work) == [32, 1024, 32, 1024]'
}

@test "an unusable address fails only its result" {
    run -1 measure -a 'nop; bc_at 256M; ret' -a 'nop; bc_at 2M; nop; ret; bc_at 2M + 1; ret' \
        -a 'nop; bc_at 2M + 8; .balign 16; ret' -a 'call f; bc_at 4G; f: ret' \
        -a 'bc_buffer b, 4K; bc_address b, 2M + 8; nop' -a 'bc_buffer b, 8K; bc_address b, 2M; nop; bc_at 2M + 4K; ret' \
        -a 'call f; bc_at 2M; f: nop; hlt' -a 'call f; bc_at 2M; f: nop; bc_at 2M + 64; ret' \
        -a 'bc_buffer b, 4K; bc_set rax, b; mov byte ptr [rax], 0xc3; call rax' \
        -a 'call f; bc_at 2M; f: jmp g; bc_at 2M + 2; g: ret'
    assert_records out.json 'results | .[9].passes > 0 and ([.[:9], ["may choose: 0x10000 to 0xfffffff", "overlap the code",
        "multiple of 16", "with bc_set", "multiple of 4096", "overlap at 0x201000", "offset 0x1 of the text",
        "invalid opcode", "page fault"]] | transpose | all(.[1] as $text | .[0].message | contains($text)))'
}

@test "a profile attributes the samples in code at a chosen address" {
    barecount profile -a 'call f; bc_at 2M; f: mov ecx, 999; 1: imul rax, rax; dec ecx; jnz 1b; ret' \
        --samples 50 --quiet-wait 0 --format json -o out.json
    assert_records out.json 'map(select(.type == "profile"))[0] | any(.functions[]; .name == "f" and .samples > 0)'
}
