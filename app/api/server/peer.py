"""Which operating-system user holds the other end of a loopback connection.

Linux says so through sock_diag(7). Elsewhere it cannot be told, and the answer is always no.
"""

import os
import socket
import struct
from contextlib import closing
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
        user = _socket_user(self.client, self.server)
        return user is not None and user == os.geteuid()


def can_tell_users_apart(host: str) -> bool:
    """Whether a trial connection to this loopback address is found to be our own."""
    family, *_, address = socket.getaddrinfo(host, 0, type=socket.SOCK_STREAM)[0]
    with (
        closing(socket.create_server(address[:2], family=family)) as listener,
        socket.create_connection(listener.getsockname()[:2]) as trial,
    ):
        return Peer(trial.getsockname()[:2], trial.getpeername()[:2]).is_own_user


def _socket_user(local: Address, remote: Address) -> int | None:
    """The owner of the open TCP socket that connects `local` to `remote`."""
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
    return user if inode and state != TCP_LISTEN else None
