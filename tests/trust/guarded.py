"""Runs commands in one process that may reach loopback alone. Reads them as JSON, and prints what each did."""

import ipaddress
import json
import sys
import traceback

refused = []


def is_loopback(host):
    try:
        return host in (None, "localhost") or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def guard(event, arguments):
    if event in ("socket.getaddrinfo", "socket.gethostbyname"):
        host = arguments[0]
    elif event in ("socket.connect", "socket.sendto") and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    else:
        return
    if not is_loopback(host := host.decode() if isinstance(host, bytes) else host):
        # Noted as well as stopped, since a library may swallow the error.
        refused.append(host)
        raise OSError("the test allows loopback alone")


def run(arguments):
    from click.testing import CliRunner

    from hima_dspy.cli.main import main

    result = CliRunner().invoke(main, arguments)
    has_crashed = result.exception and not isinstance(result.exception, SystemExit)
    crash = "".join(traceback.format_exception(result.exception)) if has_crashed else ""
    return {"status": result.exit_code, "stdout": result.stdout, "stderr": result.stderr + crash}


if __name__ == "__main__":
    sys.addaudithook(guard)
    try:
        # Only the event is raised, to show that the guard sees one. No socket is made.
        sys.audit("socket.getaddrinfo", "guard.invalid", 443, 0, 0, 0)
    except OSError:
        results = {name: run(arguments) for name, arguments in json.load(sys.stdin).items()}
        print(json.dumps({"refused": refused, "results": results}))
