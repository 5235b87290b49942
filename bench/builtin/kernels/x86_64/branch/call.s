bc_about "a call and its return"

bc_body
        call function

bc_text
function:
        ret
