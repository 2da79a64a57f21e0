"""The cores that this process was given. Read at its start, since a thread may later keep to one."""

import os

CAN_CHOOSE = hasattr(os, "sched_setaffinity")  # Only on Linux.
CORES = frozenset(os.sched_getaffinity(0) if CAN_CHOOSE else range(os.cpu_count() or 1))
