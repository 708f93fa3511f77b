"""What the image decoders share: the facts of a file's header, and the job of making a window."""

import numpy as np

from feedline._compiler.kernel import DONE, record
from feedline._compiler.language import Record, Span, copy, inline, span_at

# Which kernel takes a file. Other codecs number theirs by three or four letters of their name.
LIBRARY, BASELINE, PROGRESSIVE = range(3)

MAX_COMPONENTS = 3
"""Of a JPEG that we decode."""

CODE_NUMBERS = 4

HEADER = record(
    most_pixels=np.int64,  # given to the header's kernel, which leaves larger images to a library
    decoder=np.int32,
    is_jpeg=np.int32,  # if so, the next four are known even if the decoder is LIBRARY
    height=np.int32,
    width=np.int32,
    components=np.int32,
    orientation=np.int32,  # from EXIF, 1 to 8
    has_palette=np.int32,
    pages=np.int32,  # 0 stands for 1
    # The rest is only for JPEG.
    has_litter=np.int32,  # between its segments
    blocks_across=np.int32,  # of luma in one MCU; each chroma component has one block
    blocks_down=np.int32,
    restart_interval=np.int32,  # in MCUs, or 0
    frame_start=np.int32,
    scan_start=np.int32,  # of the coded data or, if it is progressive, of the first scan's marker
    # Where each component's tables lie in the file. Progressive ones' codes are listed by number.
    quantizers=(np.int32, MAX_COMPONENTS),
    dc_codes=(np.int32, CODE_NUMBERS),
    ac_codes=(np.int32, CODE_NUMBERS),
)

JOB = record(
    header=HEADER,
    reduction=np.int64,  # 1, or 4 or 8 for an image with that many times fewer rows and columns
    # The window, in that image as it is stored.
    top=np.int64,
    left=np.int64,
    height=np.int64,
    width=np.int64,
    # Where its pixels go, in bytes.
    target_start=np.int64,
    row_stride=np.int64,
    pixel_stride=np.int64,
    pixel_size=np.int64,
    as_bgr=np.int64,
    checks_rest=np.int64,  # whether a pass without an index reads on to the end, to find damage
    suspicion=np.int64,  # see `finish`
    indexes=np.int64,  # the address of what jobs share of the seek indexes, or 0
    number=np.int64,  # the file's, in its dataset
    # If a library has decoded the image already, the window is copied from here.
    decoded=np.int64,
    decoded_size=np.int64,
)

IRREGULAR = 1
"""The status of a stream that breaks a rule. A library must decode it, or say what is wrong."""

# Why an image that has all its pixels is suspect.
REPORTED, SPARE_BYTES, NO_END = -1, 1, 2
SUSPICIONS = {
    SPARE_BYTES: "it is a JPEG with spare bytes before a marker",
    NO_END: "it is a JPEG with no end marker",
}


@inline
def finish(job: Record, suspicion: int) -> int:
    """Return the status of a job that is done. A suspect one fails until it has been reported."""
    if suspicion == 0 or job.suspicion == REPORTED:
        return DONE
    job.suspicion = suspicion
    return IRREGULAR


@inline
def place_row(job: Record, pixels: Span, y: int, target: Span) -> None:
    """Copy the window's row `y` to the target, which may be mirrored or turned."""
    at, size = job.target_start + y * job.row_stride, job.pixel_size
    if job.pixel_stride == size:
        copy(target[at:], pixels, job.width * size)
        return
    for x in range(job.width):
        for byte in range(size):
            target[at + x * job.pixel_stride + byte] = pixels[x * size + byte]


@inline
def _copy_decoded(job: Record, target: Span) -> None:
    image = span_at(job.decoded, job.decoded_size)
    for y in range(job.height):
        start = (
            (job.top + y) * ((job.header.width - 1) // job.reduction + 1) + job.left
        ) * job.pixel_size
        place_row(job, image[start:], y, target)


@inline
def is_settled(job: Record, decoder: int, target: Span) -> bool:
    """Return whether a decoder can pass over a job. A batch of mixed files has a stage for each."""
    if max(job.header.decoder, BASELINE) != decoder or job.height == 0 or job.width == 0:
        return True
    if job.decoded:
        _copy_decoded(job, target)
    return job.decoded != 0
