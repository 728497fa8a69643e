# Reflection for Tcl, in the part of the language that Jim and tclsh share. Every value is a string,
# so its type is what it looks like. A command says what it takes only when it is called wrongly.

# The commands that exist before any script.
set specular_commands {}
foreach specular_name [lsort [info commands]] {
    if {![string match specular* $specular_name] && ![string match {* *} $specular_name]} {
        dict set specular_commands $specular_name 1
    }
}
unset specular_name

# No command with a limit takes this many arguments. One without may define the command `_`.
proc specular.complaint {command} {
    catch {apply {{command} { {*}$command _ _ _ _ _ _ _ _ _ _ _ _ }} $command} message
    catch {rename _ {}}
    return $message
}

# The fields MIN and MAX, from a usage such as "lrange list first ?last?"; or none.
proc specular.arity {command} {
    if {![regexp {should be "([^"]*)"} [specular.complaint $command] - usage]} {
        return ""
    }
    regsub -all {\?[^?]*\?} $usage {} needed
    set least [expr {[regexp -all {[^ ?.]+[^ ]*} $needed] - [llength $command]}]
    set most [expr {[regexp -all {[^ ]+} $usage] - [llength $command]}]
    if {[regexp {\.\.\.|options|switch} $usage]} {
        set most -1
    }
    return "\t[expr {$least < 0 ? 0 : $least}]\t$most"
}

proc specular.subcommands {command} {
    set message [specular.complaint [list $command]]
    if {![regexp {"_": (?:must|should) be ([a-z][-a-zA-Z0-9, ]*)$} $message - listed]} {
        return {}
    }
    return [split [string map {", or " , " or " , ", " ,} $listed] ,]
}

# Only a description calls a command, so one that crashes costs no more than its own arity.
proc specular.globals {} {
    return "global\t\t[join [dict keys $::specular_commands] \nglobal\t\t]"
}

proc specular.type_of {value} {
    if {$value eq ""} {
        return list
    }
    if {[string is integer -strict $value]} {
        return int
    }
    if {[string is double -strict $value]} {
        return double
    }
    if {$value eq "true" || $value eq "false"} {
        return boolean
    }
    if {[dict exists $::specular_commands $value]} {
        return Command#$value
    }
    if {[regexp {^[:a-zA-Z0-9_.]+$} $value] && [info commands $value] ne ""} {
        # A native command makes others, such as channels, and numbers them.
        return [expr {[info procs $value] ne "" ? "proc" : [string trim $value :0123456789]}]
    }
    if {[catch {llength $value} length] || $length < 2} {
        return string
    }
    return [expr {$length % 2 ? "list" : "dict"}]
}

# The words come as text, since a variable that is unset could not be read.
proc specular.types {words} {
    if {[catch {uplevel 1 "list $words"} values]} {
        foreach {- name} [regexp -all -inline {\$([a-z0-9]+)} $words] {
            uplevel 1 [list append $name ""]
        }
        set values [uplevel 1 "list $words"]
    }
    set answer ""
    foreach value $values {
        append answer [specular.type_of $value] \n
    }
    return $answer
}

proc specular.outline {value} {
    return [if {[dict exists $::specular_commands $value]} {format "function\t\t%s" $value}]
}

proc specular.describe {value} {
    set owner [specular.type_of $value]
    if {$owner eq "proc"} {
        return "call\tproc\tcall"
    }
    if {$owner in {list int double boolean string dict}} {
        return ""
    }
    set is_global [string match Command#* $owner]
    set kind [expr {$is_global ? "static_method" : "method"}]
    set lines {}
    foreach name [specular.subcommands $value] {
        lappend lines "$kind\t$owner\t$name[specular.arity [list $value $name]]"
    }
    if {$is_global && [llength $lines] < 2} {
        return [specular.outline $value][specular.arity [list $value]]
    }
    return [join $lines \n]
}
