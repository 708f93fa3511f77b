"""Where DALI keeps its other front ends. Experimental operators are in `fn.experimental`."""
