"""Which operating-system user holds the other end of a loopback connection.

Linux says so through sock_diag(7). Elsewhere it cannot be told, and the answer is always no.
"""

import os
import socket
import struct
from dataclasses import dataclass
from functools import cached_property
from ipaddress import ip_address

Address = tuple[str, int]

NETLINK_SOCK_DIAG, SOCK_DIAG_BY_FAMILY, NLM_F_REQUEST = 4, 20, 1
ANY = 0xFFFFFFFF
TCP_LISTEN = 10
HEADER = struct.Struct("=IHHII")  # nlmsghdr
FOUND = struct.Struct("=xB62xII")  # inet_diag_msg: the state, the user and the inode


@dataclass
class Peer:
    """The caller's end of one connection. The kernel is asked at most once."""

    client: Address
    server: Address

    @cached_property
    def is_own_user(self) -> bool:
        user = _socket_user(self.client, self.server, listening=False)
        return user is not None and user == os.geteuid()


def can_tell_users_apart(host: str) -> bool:
    """Whether the kernel names the owner of a trial socket on this loopback address."""
    family, *_, address = socket.getaddrinfo(host, 0, type=socket.SOCK_STREAM)[0]
    with socket.create_server(address[:2], family=family) as trial:
        local = trial.getsockname()[:2]
        return _socket_user(local, (local[0], 0), listening=True) is not None


def _socket_user(local: Address, remote: Address, *, listening: bool) -> int | None:
    """The owner of the open TCP socket that connects `local` to `remote`, or that listens there."""
    if not hasattr(socket, "AF_NETLINK"):
        return None
    source, destination = ip_address(local[0]).packed, ip_address(remote[0]).packed
    family = socket.AF_INET if len(source) == 4 else socket.AF_INET6
    query = (
        struct.pack("=BBxxI", family, socket.IPPROTO_TCP, ANY)
        + struct.pack("!HH16s16s", local[1], remote[1], source, destination)
        + struct.pack("=III", 0, ANY, ANY)
    )
    header = HEADER.pack(HEADER.size + len(query), SOCK_DIAG_BY_FAMILY, NLM_F_REQUEST, 0, 0)
    try:
        with socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, NETLINK_SOCK_DIAG) as kernel:
            kernel.send(header + query)
            reply = kernel.recv(4096, socket.MSG_DONTWAIT)
    except OSError:
        return None
    if HEADER.unpack_from(reply)[1] != SOCK_DIAG_BY_FAMILY:
        return None
    state, user, inode = FOUND.unpack_from(reply, HEADER.size)
    # A socket that its program has closed has no inode, and reads as root's.
    return user if inode and (state == TCP_LISTEN) == listening else None
