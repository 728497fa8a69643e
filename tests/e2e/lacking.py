"""Runs a command as on a machine that lacks some things, by a seccomp filter on that command alone:

    python3 lacking.py namespaces,landlock COMMAND...
"""

import ctypes
import errno
import os
import sys

ALLOW, ERRNO, MASKED_EQUALS = 0x7FFF0000, 0x50000, 7
CLONE_NEWUSER, ADDR_NO_RANDOMIZE, ALL = 0x10000000, 0x40000, 0xFFFFFFFF
MFD_EXEC, NEW_LISTENER, SYSCALL_USER_DISPATCH, PTRACE_SEIZE = 0x10, 8, 59, 0x4206
LANDLOCK = range(444, 447)

# A call, its error, and perhaps which argument must have which value under which mask.
REFUSALS = {
    "namespaces": [("clone3", errno.ENOSYS), ("unshare", errno.EPERM),
                   ("clone", errno.EPERM, 0, CLONE_NEWUSER, CLONE_NEWUSER)],
    "landlock": [(call, errno.ENOSYS) for call in LANDLOCK],
    "fixed-addresses": [("personality", errno.EPERM, 0, ALL, ADDR_NO_RANDOMIZE)],
    "ptrace": [("ptrace", errno.EPERM, 0, ALL, PTRACE_SEIZE)],
    # All that is newer than Linux 4.18, but for Landlock.
    "newer-calls": [*((call, errno.ENOSYS) for call in range(424, 512) if call not in LANDLOCK),
                    ("memfd_create", errno.EINVAL, 1, MFD_EXEC, MFD_EXEC),
                    ("seccomp", errno.EINVAL, 1, NEW_LISTENER, NEW_LISTENER),
                    ("prctl", errno.EINVAL, 0, ALL, SYSCALL_USER_DISPATCH)],
}
DOCKER = "namespaces,landlock,fixed-addresses"
OLD_CLUSTER = "namespaces,landlock,newer-calls"


class Comparison(ctypes.Structure):
    _fields_ = [("argument", ctypes.c_uint), ("operator", ctypes.c_int),
                ("mask", ctypes.c_uint64), ("value", ctypes.c_uint64)]


def refuse(lacks):
    seccomp = ctypes.CDLL("libseccomp.so.2")
    seccomp.seccomp_init.restype = ctypes.c_void_p
    rules = ctypes.c_void_p(seccomp.seccomp_init(ALLOW))
    for call, error, *condition in [each for lack in lacks for each in REFUSALS[lack]]:
        if isinstance(call, str):
            call = seccomp.seccomp_syscall_resolve_name(call.encode())
        test = condition and Comparison(condition[0], MASKED_EQUALS, *condition[1:])
        assert seccomp.seccomp_rule_add_array(rules, ERRNO | error, call, bool(test),
                                              ctypes.byref(test) if test else None) == 0
    assert seccomp.seccomp_load(rules) == 0


if __name__ == "__main__":
    refuse(filter(None, sys.argv[1].split(",")))
    os.execvp(sys.argv[2], sys.argv[2:])
