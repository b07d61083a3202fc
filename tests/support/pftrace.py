"""Decodes a .pftrace for tests, sharing no code with the product.

    trace = pftrace.load(path)
    [s.name for s in trace.spans if s.queue == "Graphics"]

Loading fails on what Perfetto's trace processor would drop in silence.
"""

from collections import defaultdict, namedtuple
from dataclasses import dataclass, field
from pathlib import Path


class Interval:
    @property
    def end(self):
        return self.start + self.duration


@dataclass
class Span(Interval):
    queue: str
    name: str
    start: int
    duration: int
    args: dict
    submission: int
    command_buffer: int
    render_pass: int
    event_id: int


@dataclass
class Slice(Interval):
    """A CPU call, or a frame, whose number is args["frame"]."""

    name: str
    start: int
    duration: int
    args: dict
    thread: int
    submitted: list


Flow = namedtuple("Flow", "slice span")
# kind is "dropped", "untimed" or "unfinished"; args may hold queue, span and submission_id.
Gap = namedtuple("Gap", "kind reason count time args")
Mark = namedtuple("Mark", "time args")


@dataclass
class Trace:
    """Spans, slices and frames are sorted by start, and otherwise keep the file's order."""

    spans: list = field(default_factory=list)
    slices: list = field(default_factory=list)
    flows: list = field(default_factory=list)
    frames: list = field(default_factory=list)  # the submits, if there is no other kind
    counters: dict = field(default_factory=dict)  # name: [(time, value)]
    gaps: list = field(default_factory=list)
    notes: list = field(default_factory=list)
    last_finished: list = field(default_factory=list)  # a Mark for each queue that stopped
    first_unfinished: list = field(default_factory=list)
    queues: dict = field(default_factory=dict)  # name: device
    process: str = ""
    pid: int = 0
    cut: bool = False

    def named(self, name):
        return [span for span in self.spans if span.name == name]


def read_varint(data, at):
    value = shift = 0
    while True:
        byte = data[at]
        at += 1
        value |= (byte & 0x7F) << shift
        shift += 7
        if byte < 0x80:
            return value, at


def fields(data):
    """Yields (number, value). Raises IndexError if the data is cut."""
    at = 0
    while at < len(data):
        key, at = read_varint(data, at)
        if key & 7 == 0:
            value, at = read_varint(data, at)
        else:
            size, at = read_varint(data, at) if key & 7 == 2 else ({1: 8, 5: 4}[key & 7], at)
            if at + size > len(data):
                raise IndexError("cut field")
            value, at = data[at : at + size], at + size
        yield key >> 3, value


class Message:
    def __init__(self, data):
        self.all = defaultdict(list)
        for number, value in fields(data):
            self.all[number].append(value)

    def has(self, number):
        return bool(self.all[number])

    def int(self, number):
        return self.all[number][-1] if self.has(number) else 0

    def text(self, number):
        return self.all[number][-1].decode(errors="surrogateescape") if self.has(number) else ""

    def each(self, number):
        return [Message(data) for data in self.all[number]]


def encode(*pairs):
    """Makes a message from (number, int, str or bytes) pairs."""

    def varint(value):
        return bytes([value]) if value < 0x80 else bytes([value & 0x7F | 0x80]) + varint(value >> 7)

    out = b""
    for number, value in pairs:
        data = value.encode() if isinstance(value, str) else value
        if isinstance(data, int):
            out += varint(number << 3) + varint(data)
        else:
            out += varint(number << 3 | 2) + varint(len(data)) + data
    return out


class Decoder:
    def __init__(self):
        self.trace = Trace()
        self.specifications = {}  # by sequence, once its state has been cleared
        self.tracks = {}
        self.open = defaultdict(list)
        self.frames = defaultdict(list)

    def packet(self, packet):
        sequence = packet.int(10)
        if packet.int(13) & 1:
            self.specifications[sequence] = {}
        if any(packet.has(number) for number in (11, 12, 53)):
            assert sequence and sequence in self.specifications, "no incremental state"
        for data in packet.each(12):
            for entry in data.each(24):
                self.specifications[sequence].setdefault(entry.int(1), entry)
        for track in packet.each(60):
            self.tracks[track.int(1)] = track
            for process in track.each(3):
                self.trace.pid, self.trace.process = process.int(1), process.text(6)
        for stage in packet.each(53):
            self.span(packet.int(8), stage, self.specifications[sequence])
        for event in packet.each(11):
            self.event(packet.int(8), event)

    def span(self, start, stage, specifications):
        assert stage.has(1), "no event id"
        assert stage.int(2) < 1 << 63, "negative duration"
        queue, name = specifications[stage.int(13)], specifications[stage.int(14)].text(2)
        self.trace.queues[queue.text(2)] = queue.text(3)
        args = {extra.text(1): extra.text(2) for extra in stage.each(6)}
        ids = [stage.int(number) for number in (10, 12, 9, 1)]
        self.trace.spans.append(Span(queue.text(2), name, start, stage.int(2), args, *ids))

    def event(self, time, event):
        uuid, kind, name = event.int(11), event.int(9), event.text(23)
        track = self.tracks[uuid]
        args = {a.text(10): a.text(6) if a.has(6) else a.int(3) for a in event.each(4)}
        if kind == 1:
            thread = track.each(4)[0].int(2) if track.has(4) else 0
            submitted = [id for link in event.each(3000) for id in link.all[1]]
            self.open[uuid].append(Slice(name, time, 0, args, thread, submitted))
        elif kind == 2:
            ended = self.open[uuid].pop()
            ended.duration = time - ended.start
            assert ended.duration >= 0
            (self.trace.slices if ended.thread else self.frames[track.text(2)]).append(ended)
        elif kind == 4:
            assert track.has(8), "not a counter track"
            self.trace.counters.setdefault(track.text(2), []).append((time, event.int(30)))
        elif name == "Note":
            self.trace.notes.append(args["reason"])
        elif name == "Last finished work":
            self.trace.last_finished.append(Mark(time, args))
        elif name == "First unfinished work":
            self.trace.first_unfinished.append(Mark(time, args))
        else:
            self.trace.gaps.append(Gap(name.lower(), args["reason"], args["count"], time, args))

    def finish(self):
        trace = self.trace
        trace.frames = self.frames["Frames"] or self.frames["Frames (one for each submit)"]
        for intervals in (trace.spans, trace.slices, trace.frames):
            intervals.sort(key=lambda interval: interval.start)
        by_id = {span.event_id: span for span in trace.spans}
        trace.flows = [
            Flow(s, by_id[id]) for s in trace.slices for id in s.submitted if id in by_id
        ]
        return trace


def decode(data):
    decoder = Decoder()
    packets = []
    try:
        for number, packet in fields(data):
            assert number == 1, "not a packet"
            packets.append(packet)
    except IndexError:
        decoder.trace.cut = True
    for packet in packets:
        decoder.packet(Message(packet))
    return decoder.finish()


def load(path):
    return decode(Path(path).read_bytes())
