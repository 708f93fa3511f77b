"""What the fuzzers share."""


def mutated(data, random, head=0):
    """Return `data` with one to three changes, over half of them in its first `head` bytes."""
    data = bytearray(data)
    for _ in range(random.integers(1, 4)):
        at = random.integers(min(head if head and random.random() < 0.6 else len(data), len(data)))
        how = random.integers(11)
        if how < 5:
            data[at] ^= 1 << random.integers(8)
        elif how < 8:
            data[at] = (0, 1, 0x11, 0x22, 0xD0, 0xFF, random.integers(256))[random.integers(7)]
        elif how < 9:
            data[at : at + 12] = [255 * random.integers(2)] * 12
        elif how < 10:
            data[at:at] = random.bytes(random.integers(1, 4))
        else:
            del data[max(at, 1) : at + random.integers(1, 2000)]
    return bytes(data)
