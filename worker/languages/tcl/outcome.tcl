# Records values in a form that Jim and tclsh print alike. Every value is a string.
set specular_lines {}
set specular_turns 0

proc specular.show {value} {
    set text ""
    foreach letter [split [string range $value 0 199] ""] {
        set code [scan $letter %c]
        if {$code eq "" || $code eq "{}"} {
            set code 0
        }
        if {$code < 32 || $code > 126 || $code == 34 || $code == 63 || $code == 92} {
            set letter [format {\u%04x} $code]
        }
        append text $letter
    }
    set size [string length $value]
    return "string \"$text\"[expr {$size > 200 ? "...$size" : ""}]"
}

proc specular.note {number args} {
    global specular_lines specular_turns
    set specular_turns [expr {$number < 0 ? -$number : $specular_turns - ($number == 0)}]
    if {$specular_turns <= 0} {
        lappend specular_lines $number
        foreach value $args {
            lappend specular_lines [specular.show $value]
        }
    }
}

proc specular.trace {} {
    global specular_lines specular_turns
    set text [join $specular_lines \n]
    set specular_lines {}
    set specular_turns 0
    return $text
}
