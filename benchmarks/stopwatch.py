"""Run a command under a time and memory cap, and print its seconds and its peak megabytes.

This is a process of its own because Linux counts the memory of a parent in the peak of its child.
"""

import subprocess
import sys
import threading
import time

_TIME_CAP_SECONDS = 1800
_MEMORY_CAP_BYTES = 2 << 30

command = sys.argv[1:]
if sys.platform != "win32":
    import resource

    # Node reserves more address space than this, so only Python is capped.
    if sys.platform == "linux" and command[0] == sys.executable:
        resource.setrlimit(resource.RLIMIT_AS, (_MEMORY_CAP_BYTES, _MEMORY_CAP_BYTES))

start = time.perf_counter()
process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
# A wait with a timeout polls, which would blur the time.
watchdog = threading.Timer(_TIME_CAP_SECONDS, process.kill)
watchdog.start()
status = process.wait()
seconds = time.perf_counter() - start
watchdog.cancel()
peak = 0 if sys.platform == "win32" else resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
print(seconds, peak / (1e6 if sys.platform == "darwin" else 1e6 / 1024))
sys.exit(status)
