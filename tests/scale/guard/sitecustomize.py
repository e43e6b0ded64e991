"""On PYTHONPATH, ends a process before it can name any host but this one to a socket."""

import os
import sys

_HERE = ("127.0.0.1", "localhost", "::1", None, "")


def _refuse_other_hosts(event, arguments):
    if event in ("socket.connect", "socket.bind", "socket.sendto"):
        host = arguments[1][0] if type(arguments[1]) is tuple else None
    elif event in ("socket.getaddrinfo", "socket.gethostbyname"):
        host = arguments[0]
    else:
        return
    if host not in _HERE or (event == "socket.bind" and host == ""):
        os.write(2, f"Traceback: {event} to {host!r}\n".encode())
        os._exit(70)


sys.addaudithook(_refuse_other_hosts)
