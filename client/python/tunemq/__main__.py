"""`python -m tunemq` is the command `tunemq`, for an install whose scripts are not on PATH."""

import os
import sys

from tunemq._transport.program import find_program

program = find_program()
os.execv(program, [program, *sys.argv[1:]])
