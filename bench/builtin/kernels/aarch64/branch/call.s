bc_about "a call and its return"

bc_body
        bl function

bc_text
function:
        ret
