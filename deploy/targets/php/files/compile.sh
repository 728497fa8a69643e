#!/bin/sh
# Stands in for libtool, which takes longer than the compiler on most files. The .lo is the object.
shift 2
case $* in
*/zend_execute.c\ * | */zend_jit.c\ * | */ir_emit.c\ * | */parse_date.c\ *)
    exec "$@" "$GENERATED_CODE_LEVEL"
    ;;
*) exec "$@" ;;
esac
