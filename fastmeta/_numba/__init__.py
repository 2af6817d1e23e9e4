"""Every use of Numba's and llvmlite's internals. Run tests/_numba first after a Numba upgrade."""

import functools

from numba.core import serialize

# A kernel that returns a named tuple gets its class from this Python function, and crashes if that raises, as
# it does when Ctrl-C arrived during the kernel. A hit in this cache runs no bytecode, so it cannot raise.
serialize._numba_unpickle = functools.cache(serialize._numba_unpickle)
