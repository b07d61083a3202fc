"""The producer side of Perfetto's system service, driven step by step by a test."""

import fcntl
import mmap
import os
import socket
import struct
from collections import defaultdict

import pftrace
from pftrace import Message, encode

METHODS = [
    "Sync",
    "CommitData",
    "InitializeConnection",
    "GetAsyncCommand",
    "RegisterDataSource",
    "RegisterTraceWriter",
    "UnregisterTraceWriter",
    "NotifyDataSourceStopped",
]
PAGE = 4096


class Service:
    def __init__(self, path):
        path.unlink(missing_ok=True)
        self.listener = socket.socket(socket.AF_UNIX)
        self.listener.settimeout(30)
        self.listener.bind(str(path))
        self.listener.listen()
        self.packets = defaultdict(list)  # by buffer
        self.writers = {}
        self.next_chunk = defaultdict(int)

    def accept(self):
        """Returns the data source's descriptor."""
        self.peer, _ = self.listener.accept()
        self.peer.settimeout(30)
        self.stream = self.peer.makefile("rb")
        frame = self.read_frame()
        assert frame.each(3)[0].text(1) == "ProducerPort"
        methods = [(3, encode((1, i + 1), (2, name))) for i, name in enumerate(METHODS)]
        self.send(frame.int(2), 4, encode((1, 1), (2, 7), *methods))
        descriptor = self.serve_until("RegisterDataSource").each(1)[0]
        self.serve_until("Sync")
        return descriptor

    def close(self):
        self.stream.close()
        self.peer.close()
        self.listener.close()

    def read_frame(self):
        return Message(self.stream.read(struct.unpack("<I", self.stream.read(4))[0]))

    def send(self, request, field, payload, fds=()):
        frame = encode((2, request), (field, payload))
        socket.send_fds(self.peer, [struct.pack("<I", len(frame)) + frame], fds)

    def command(self, field, *pairs, fds=()):
        self.send(
            self.commands, 6, encode((1, 1), (2, 1), (3, encode((field, encode(*pairs))))), fds
        )

    def share_memory(self, pages=64, sealed=True):
        fd = os.memfd_create("pages", os.MFD_ALLOW_SEALING)
        os.ftruncate(fd, pages * PAGE)
        fcntl.fcntl(fd, fcntl.F_ADD_SEALS, fcntl.F_SEAL_SHRINK if sealed else 0)
        self.memory = mmap.mmap(fd, 0)
        self.command(3, (1, PAGE // 1024), fds=[fd])
        os.close(fd)

    def start(self, instance):
        """Its buffer has the same number."""
        self.command(1, (1, instance), (2, encode((2, instance))))
        self.serve_until("RegisterTraceWriter")

    def flush(self, request):
        self.command(5, (2, request))
        while self.serve_until("CommitData").int(3) != request:
            pass

    def stop(self, instance):
        self.command(2, (1, instance))
        assert self.serve_until("NotifyDataSourceStopped").int(1) == instance

    def serve_until(self, wanted):
        while True:
            frame = self.read_frame()
            (call,) = frame.each(5)
            assert call.int(1) == 7
            method, arguments = METHODS[call.int(2) - 1], call.each(3)[0]
            if method == "GetAsyncCommand":
                self.commands = frame.int(2)
            elif not call.int(4):
                self.send(frame.int(2), 6, encode((1, 1)))
            if method == "RegisterTraceWriter":
                self.writers[arguments.int(1)] = arguments.int(2)
            if method == "CommitData":
                for chunk in arguments.each(1):
                    self.take(chunk.int(1) * PAGE, chunk.int(3))
            if method == wanted:
                return arguments

    def take(self, offset, buffer):
        page = self.memory[offset : offset + PAGE]
        self.memory[offset : offset + 4] = bytes(4)
        state, chunk_id, writer, packed = struct.unpack_from("<I4xIHH", page)
        assert (state, self.writers[writer]) == (0x10000003, buffer)
        assert chunk_id == self.next_chunk[writer]
        self.next_chunk[writer] += 1
        at, packets = 16, self.packets[buffer]
        for i in range(packed & 1023):
            size, at = pftrace.read_varint(page, at)
            assert at + size <= PAGE
            if i or not packed & 1 << 10:
                packets.append(b"")
            packets[-1] += page[at : at + size]
            at += size

    def trace(self, buffer):
        assert not any(Message(packet).has(10) for packet in self.packets[buffer])
        framed = [encode((1, packet + encode((10, 2)))) for packet in self.packets[buffer]]
        return pftrace.decode(b"".join(framed))
