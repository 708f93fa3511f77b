import numpy as np

from feedline._compiler.kernel import record
from feedline._cuda.kernel import EXTENT, device_kernel, elements


@device_kernel(record(threads=np.int64, source=EXTENT, target=EXTENT, level=np.int64))
def zero_under_level(job, index):
    value = elements(job.source, np.uint8)[index]
    elements(job.target, np.uint8)[index] = value if value >= job.level else 0
