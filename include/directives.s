# The directives of a GNU as kernel. The command assembles this before the kernel's own text.
#
# Each directive leaves a line in .bc.notes. One that starts a piece also opens a section, so that
# the assembler leaves references between pieces to the linker, and records in .bc.marks how much
# of .text there was by then.

        .text
.Lbc.start:

.macro bc.note line
        .pushsection .bc.notes, ""
        .asciz "\line"
        .popsection
.endm

.macro bc.piece line
        .pushsection .text
.Lbc.mark\@:
        .section .bc.marks, ""
        .long .Lbc.mark\@ - .Lbc.start
        .popsection
        bc.note "\line"
        .section .bc.piece.\@, "ax", @progbits
.endm

# The symbol shows whether the directive stood in code.
.macro bc.shape line
bc.shape.\@:
        bc.piece "\line"
.endm

# The command puts these before statements whose size or position must not change.
.macro bc.near
bc.near.\@:
.endm
.macro bc.pin
bc.pin.\@:
.endm

.irp stage, once, init, late_init, body, finish, check, text
.macro bc_\stage
        bc.piece "\stage"
.endm
.endr

.macro bc_at address:vararg
        bc.piece "at \address"
.endm
.irp name, address, executable, alias, physical
.macro bc_\name arguments:vararg
        bc.note "\name \arguments"
.endm
.endr

.macro bc_repeat count:vararg
        bc.shape "repeat \count"
.endm
.macro bc_end
        bc.shape "end"
.endm
.macro bc_align boundary:vararg
        bc.shape "align \boundary"
.endm

.irp name, param, vector, buffer, shared, device, rank, team, work, output, output_array, requires, single, block, survey, rise
.macro bc_\name arguments:vararg
        bc.note "\name \arguments"
.endm
.endr

.macro bc_about text:req
        bc.note "about \text"
.endm
.macro bc_skip reason:req
        bc.note "skip \reason"
.endm
# Names and formulas may hold commas, so these two have bars between their fields.
.macro bc_figure name:req, unit, formula:req, claim
        .pushsection .bc.notes, ""
        .asciz "figure \name|\unit|\claim|\formula"
        .popsection
.endm
.macro bc_confirm name:req, event:req
        bc.note "confirm \name|\event"
.endm
.macro bc_input name:req, path:req
        bc.note "input \name,\path"
.endm
.macro bc_expect event:req, low:req, high:req
        bc.note "expect \low,\high,\event"
.endm
