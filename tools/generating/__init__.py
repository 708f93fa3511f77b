"""What `generate.py` writes: `stubs`, and the reference of `operators` and of `classes`.

`examples` has the programs in the former, and `../pictures.py` draws what they do.
"""

from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
NOTICE = "Written by tools/generate.py from the operators' declarations: edit those, not this."
