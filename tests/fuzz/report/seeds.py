"""Writes a starting corpus for each fuzzer: seeds.py PFTRACE_FOLDER RDF_FOLDER"""

import struct
import sys
import zlib
from pathlib import Path

sys.path.append(str(Path(__file__).parents[2] / "support"))
from pftrace import encode  # noqa: E402


def packet(*fields):
    return encode((1, encode((10, 1), *fields)))


def pftraces():
    names = [(table, encode((1, i), (2, f"n{i}"))) for table in (2, 24) for i in (1, 2)]
    trace = packet((13, 1), (12, encode(*names)))
    for uuid, name in (1, "Frames"), (2, "Gaps and notes"):
        trace += packet((60, encode((1, uuid), (2, name))))
    count = encode((10, "count"), (3, 2))
    for uuid, kind in (1, 1), (1, 2), (2, 3):
        trace += packet((8, kind), (11, encode((9, kind), (11, uuid), (23, "Dropped"), (4, count))))
    for start, duration, name in (0, 50, (14, 2)), (5, 9, (17, "é")), (90, 1, (20, 1)):
        trace += packet((8, start), (53, encode((2, duration), (13, 1), name)))
    return [trace, encode((1, encode((50, zlib.compress(trace)))))]


def rdfs():
    # A zstd frame that holds one raw block.
    packed = b"\x28\xb5\x2f\xfd\x20\x05\x29\x00\x00hello"
    entries = [(b"a", 0, 1, 32, 4, 32, 4, 0), (b"b", 1, 1, 32, 0, 36, len(packed), 5)]
    index = b"".join(struct.pack("<16sB3xI5q", *entry) for entry in entries)
    header = struct.pack("<8sI4x2q", b"AMD_RDF ", 3, 36 + len(packed), len(index))
    return [header + b"data" + packed + index]


for folder, seeds in zip(map(Path, sys.argv[1:]), (pftraces(), rdfs()), strict=True):
    folder.mkdir(exist_ok=True)
    for number, seed in enumerate(seeds):
        (folder / f"seed{number}").write_bytes(seed)
