#!/usr/bin/env bats
# The manual's internal links.
load ../support/common

# Prints the anchor of each heading in a Markdown file, as GitHub derives it.
list_anchors() {
    sed -n 's/^#\+ //p' "$1" | tr '[:upper:]' '[:lower:]' | tr -cd '[:alnum:] \n-' | tr ' ' -
}

@test "every link in the manual names an existing page and heading" {
    local page link file link_count=0
    for page in "$ROOT"/*.md "$ROOT"/docs/*.md; do
        while read -r link; do
            file=${link%#*}
            file=${file:+${page%/*}/$file}
            echo "$page: $link"
            [[ -f ${file:=$page} ]]
            [[ $link != *#* ]] || list_anchors "$file" | grep -x "${link#*#}" >/dev/null
            link_count=$((link_count + 1))
        done < <(grep -oP '\]\(\K(?!https:)[^)]+' "$page")
    done
    ((link_count > 100))
}
