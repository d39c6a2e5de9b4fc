"""The first program in a new network namespace: `inside.py FD PORT COMMAND...`.

It brings loopback up, listens on PORT, sends the listening socket to the tests over FD, and runs the command.
"""

import fcntl
import socket
import struct
import subprocess
import sys

SET_FLAGS = 0x8914  # SIOCSIFFLAGS
UP = 0x1


def main(descriptor, port, *command):
    with socket.socket(fileno=int(descriptor)) as channel:
        fcntl.ioctl(socket.socket(), SET_FLAGS, struct.pack("16sH22x", b"lo", UP))
        if (interfaces := [name for _, name in socket.if_nameindex()]) != ["lo"]:
            sys.exit(f"The namespace has more than loopback: {interfaces}")
        with socket.create_server(("127.0.0.1", int(port))) as listener:
            socket.send_fds(channel, [b"."], [listener.fileno()])
    sys.exit(subprocess.call(command))


if __name__ == "__main__":
    main(*sys.argv[1:])
