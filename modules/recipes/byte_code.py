"""byte_code.py SOURCE OUT: copies Python's modules and compiles them, which no later build could do in the store."""

import compileall
import py_compile
import shutil
import sys
from pathlib import Path

source, out = map(Path, sys.argv[1:])
shutil.copytree(source, out)
for folder, _, _ in out.walk():
    folder.chmod(0o755)
unchecked = py_compile.PycInvalidationMode.UNCHECKED_HASH
sys.exit(not compileall.compile_dir(out, quiet=1, stripdir=out, invalidation_mode=unchecked))
