; The directives of a NASM kernel. The command includes this before the kernel's own text.
; They leave the same notes, marks and sections as those of barecount.s.

bits 64
[section .bc.notes noalloc]
[section .bc.marks noalloc]
section .text align=1
..@bc.start:
%assign bc.pieces 0

%macro bc.note 1+
        [section .bc.notes]
        db %1, 0
        __SECT__
%endmacro

; A keyword, then arguments that the target evaluates.
%macro bc.say 2+
        %defstr bc.arguments %2
        bc.note %1, " ", bc.arguments
%endmacro

%macro bc.piece 0
        [section .text]
%%mark:
        [section .bc.marks]
        dd %%mark - ..@bc.start
        %assign bc.pieces bc.pieces + 1
        section .bc.piece.%[bc.pieces] progbits alloc exec nowrite align=1
%endmacro

%macro bc.shape 0
..@bc.shape.%[bc.pieces]:
        bc.piece
%endmacro

; The command puts these before statements whose size or position must not change.
%assign bc.marked 0
%macro bc.near 1+
        %assign bc.marked bc.marked + 1
..@bc.near.%[bc.marked]:
        %1
%endmacro
%macro bc.pin 1+
        %assign bc.marked bc.marked + 1
..@bc.pin.%[bc.marked]:
        %1
%endmacro

; The command defines bc.value.NAME where the source needs NAME as a constant.
%macro bc.number 1
        %ifdef bc.value.%1
                %xdefine %1 bc.value.%1
        %else
                extern %1
        %endif
%endmacro

%macro bc.stage 1
        bc.note %1
        bc.piece
%endmacro

%idefine bc_once bc.stage "once"
%idefine bc_init bc.stage "init"
%idefine bc_late_init bc.stage "late_init"
%idefine bc_body bc.stage "body"
%idefine bc_finish bc.stage "finish"
%idefine bc_check bc.stage "check"
%idefine bc_text bc.stage "text"
%idefine bc_single bc.note "single"
%idefine bc_block bc.note "block"
%idefine bc_survey bc.note "survey"
%idefine bc_pause dq 0xf0b513b1c2813f04
%idefine bc_resume dq 0xe0b513b1c2813f04

%imacro bc_at 1+
        bc.say "at", %1
        bc.piece
%endmacro
%imacro bc_address 2+
        bc.say "address", %1, %2
%endmacro
%imacro bc_executable 1
        bc.say "executable", %1
%endmacro
%imacro bc_alias 2
        extern %1
        bc.say "alias", %1, %2
%endmacro
%imacro bc_physical 2
        extern %1
        bc.say "physical", %1, %2
%endmacro

%imacro bc_repeat 1+
        bc.say "repeat", %1
        bc.shape
%endmacro
%imacro bc_end 0
        bc.note "end"
        bc.shape
%endmacro
%imacro bc_align 1+
        bc.say "align", %1
        bc.shape
%endmacro

%imacro bc_param 2+
        bc.say "param", %1, %2
        bc.number %1
%endmacro
%imacro bc_buffer 2+
        extern %1
        bc.say "buffer", %1, %2
%endmacro
%imacro bc_shared 2+
        extern %1
        bc.say "shared", %1, %2
%endmacro
%imacro bc_vector 1
        bc.say "vector", %1
        bc.number %1
%endmacro
%imacro bc_device 2
        extern %1
        bc.say "device", %1, %2
%endmacro
%imacro bc_rank 1
        bc.say "rank", %1
        bc.number %1
%endmacro
%imacro bc_rank 2
        bc.say "rank", %1, %2
        bc.number %1
        bc.number %2
%endmacro
%imacro bc_team 1
        bc.say "team", %1
%endmacro
%imacro bc_output 1
        extern %1
        bc.say "output", %1
%endmacro
%imacro bc_output 2
        extern %1
        bc.say "output", %1, %2
%endmacro
%imacro bc_output_array 2+
        extern %1
        bc.say "output_array", %1, %2
%endmacro
%imacro bc_append 1
        bc.say "append", %1
        dd 0xb5841f0f, %1
%endmacro
%imacro bc_input 2
        extern %1
        bc.number %1_size
        %defstr bc.arguments %1
        bc.note "input ", bc.arguments, ",", %2
%endmacro

%imacro bc_about 1
        bc.note "about ", %1
%endmacro
%imacro bc_skip 1
        bc.note "skip ", %1
%endmacro
%imacro bc_figure 3-4 ""
        bc.note "figure ", %1, "|", %2, "|", %4, "|", %3
%endmacro
%imacro bc_confirm 2
        %ifstr %2
                bc.note "confirm ", %1, "|", %2
        %else
                %defstr bc.event %2
                bc.note "confirm ", %1, "|", bc.event
        %endif
%endmacro
%imacro bc_rise 1
        bc.say "rise", %1
%endmacro
%imacro bc_work 1+
        bc.say "work", %1
%endmacro
%imacro bc_requires 1+
        bc.say "requires", %1
%endmacro
%imacro bc_expect 3
        %defstr bc.arguments %2,%3,
        %ifstr %1
                bc.note "expect ", bc.arguments, %1
        %else
                %defstr bc.event %1
                bc.note "expect ", bc.arguments, bc.event
        %endif
%endmacro

%imacro bc_set 2
        mov %1, strict qword %2
%endmacro

; The harness reads the time from the NOP. No interrupt is taken between sti and what follows it.
%imacro bc_sleep 1-2 hlt
        bc_requires ring0
        db 0xcd, 0x81, 0x0f, 0x1f, 0x80
        dd %1
        sti
        %2
        cli
%endmacro
