"""A name server, in the place of a cluster's: a service's name gives the addresses of its replicas."""

import socket
import struct
import threading
from collections import defaultdict
from socketserver import BaseRequestHandler, UDPServer

HEADER_BYTES, IPV4 = 12, 1


class NameServer(UDPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Answer)
        self.hosts = defaultdict(list)
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()

    def close(self):
        self.shutdown()
        self.server_close()


class _Answer(BaseRequestHandler):
    def handle(self):
        query, connection = self.request
        question = query[HEADER_BYTES : query.index(0, HEADER_BYTES) + 5]
        name, (kind, _) = question[1 : 1 + question[0]].decode(), struct.unpack("!HH", question[-4:])
        hosts = list(self.server.hosts[name]) if kind == IPV4 else []
        header = query[:2] + struct.pack("!5H", 0x8580, 1, len(hosts), 0, 0)
        records = [struct.pack("!3HIH", 0xC00C, IPV4, 1, 0, 4) + socket.inet_aton(host) for host in hosts]
        connection.sendto(b"".join([header, question, *records]), self.client_address)
