# Serves Specular's requests in an interpreter without a driver: Jim and tclsh. Scripts run at the
# top level, and the prelude passes over all names that begin with "specular".

proc specular.reply {line text} {
    puts -nonewline stdout "\x3cspecular:$line>$text\x3cspecular:end>\n"
    flush stdout
}

# Jim lists files and lines, innermost first. tclsh has the line by itself.
proc specular.line {options} {
    if {[dict exists $options -errorline]} {
        return [dict get $options -errorline]
    }
    if {![dict exists $options -errorinfo]} {
        return 0
    }
    set frames [dict get $options -errorinfo]
    set found [lindex [lsearch -exact -all $frames specular.script] end]
    return [expr {$found eq "" ? 0 : [lindex $frames $found+1]}]
}

# A `return` counts as an error, or the statements after it would seem to have succeeded.
proc specular.evaluate {source is_query} {
    set code [uplevel #0 [list catch $source specular_result specular_options]]
    if {$code == 0} {
        specular.reply "" [if {$is_query} {set ::specular_result}]
    } elseif {[info complete $source]} {
        specular.reply [specular.line $::specular_options] "Error: $::specular_result"
    } else {
        specular.reply 0 "cannot parse: $::specular_result"
    }
}

proc specular.forget {commands globals} {
    foreach name [info commands] {
        if {$name ni $commands} {
            catch {rename $name {}}
        }
    }
    foreach name [info globals] {
        if {$name ni $globals} {
            catch {unset ::$name}
        }
    }
    specular.reply "" ""
    # A command that a script has deleted cannot be brought back.
    if {[llength [info commands]] != [llength $commands]} {
        exit
    }
}

proc specular.serve {} {
    # Jim keeps text as UTF-8, and lets a script be given a file name.
    set is_jim [expr {![catch {info source {} specular.script 1}]}]
    if {!$is_jim} {
        fconfigure stdin -translation binary
        fconfigure stdout -translation lf -encoding utf-8
    }
    specular.reply "" sized
    set commands [info commands]
    set globals [info globals]
    while {[scan [read stdin 9] %1s%d kind size] == 2} {
        set source ""
        if {$size > 0} {
            set source [read stdin $size]
        }
        if {$kind eq "f"} {
            specular.forget $commands $globals
        } elseif {$is_jim} {
            specular.evaluate [info source $source specular.script 1] [string equal $kind q]
        } else {
            specular.evaluate [encoding convertfrom utf-8 $source] [string equal $kind q]
        }
        if {$kind eq "l"} {
            set commands [info commands]
            set globals [info globals]
        }
    }
}

specular.serve
