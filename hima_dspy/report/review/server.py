"""The review pages over HTTP: on loopback, under a secret path, and closed to other sites."""

import json
import logging
import secrets
from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, urlencode, urlsplit

from pydantic import AwareDatetime, ValidationError

from hima_dspy.core.errors import HimaError, InputError, UsageError, cause_of
from hima_dspy.core.records import explain, fingerprint
from hima_dspy.report.pages import render
from hima_dspy.report.records import Stored, now
from hima_dspy.report.review.desk import Desk, Rater, Submission
from hima_dspy.report.wording import encodable
from hima_dspy.storage.places import state_folder

logger = logging.getLogger(__name__)

LOOPBACK = "127.0.0.1"
ADDRESS_LASTS = timedelta(days=3)
MAX_BODY_BYTES = 200_000
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "frame-ancestors 'none'",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class _RefusalError(Exception):
    def __init__(self, status: HTTPStatus, message: str) -> None:
        self.status, self.message = status, message


class _Address(Stored):
    port: int
    token: str
    at: AwareDatetime


def _last_address(file: Path) -> _Address | None:
    with suppress(InputError):
        if (last := _Address.load(file)) and now() - last.at < ADDRESS_LASTS:
            return last
    return None


class ReviewServer(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self, desk: Desk, port: int = 0) -> None:
        super().__init__((LOOPBACK, port), _Handler, bind_and_activate=False)
        # A page that is still open can save again after a restart only if the address is the same.
        file = state_folder() / "reviews" / f"{fingerprint(ascii(desk.folder.path.resolve()))}.json"
        last = _last_address(file)
        if not (last and port in (0, last.port) and self._listens_on(last.port)):
            last = None
            if not self._listens_on(port):
                self.server_close()
                raise UsageError(f"Cannot listen on port {port}, which is taken or not allowed. Choose another --port.")
        # In the path, since a cookie would also go to every other port of this machine.
        self.desk, self.token = desk, last.token if last else secrets.token_urlsafe(24)
        with suppress(OSError):
            _Address(port=self.server_port, token=self.token, at=now()).save(file)
        self.hosts = {f"{name}:{self.server_port}" for name in (LOOPBACK, "localhost")}

    def _listens_on(self, port: int) -> bool:
        self.server_address = (LOOPBACK, port)
        try:
            self.server_bind()
        except OSError:
            return False
        self.server_activate()
        return True

    def address(self, rater: str | None = None) -> str:
        return f"http://{LOOPBACK}:{self.server_port}/{self.token}/" + (f"?{urlencode({'rater': rater})}" * bool(rater))


class _Handler(BaseHTTPRequestHandler):
    server: ReviewServer
    timeout = 30

    def do_GET(self) -> None:
        self._answer(
            "text/html", self._page, lambda message: render("message.html", message=message, way_back=self._way_back())
        )

    def do_POST(self) -> None:
        self._answer("application/json", self._save, lambda message: json.dumps({"error": message}))

    def log_message(self, format: str, *args: Any) -> None:
        """An address holds the token."""

    def _answer(self, kind: str, work: Callable[[str, dict[str, str]], str], on_error: Callable[[str], str]) -> None:
        status = HTTPStatus.OK
        try:
            body = work(*self._admitted())
        except _RefusalError as refusal:
            status, body = refusal.status, on_error(refusal.message)
        except HimaError as error:
            status, body = HTTPStatus.BAD_REQUEST, on_error(str(error))
        except Exception as error:
            is_disk = isinstance(error, OSError) and error.strerror
            cause = f"Cannot write in {self.server.desk.folder.path}: {is_disk}." if is_disk else cause_of(error)
            logger.warning(f"Error: {cause}")
            status, body = HTTPStatus.INTERNAL_SERVER_ERROR, on_error(cause)
        content = encodable(body).encode()
        # The browser may have moved on.
        with suppress(ConnectionError):
            self.send_response(status)
            headers = {"Content-Type": f"{kind}; charset=utf-8", "Content-Length": str(len(content)), **_HEADERS}
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(content)

    def _admitted(self) -> tuple[str, dict[str, str]]:
        """The page's name and the query, for a request that has the token and comes from no other site."""
        host, address = self.headers.get("Host"), urlsplit(self.path)
        token, slash, page = address.path.removeprefix("/").partition("/")
        is_own = (
            host in self.server.hosts
            and self.headers.get("Origin", f"http://{host}") == f"http://{host}"
            and self.headers.get("Sec-Fetch-Site", "none") in ("none", "same-origin")
        )
        if not (is_own and slash and secrets.compare_digest(token.encode(), self.server.token.encode())):
            message = "Paste the whole address that 'hima-dspy review' printed into a new tab."
            raise _RefusalError(HTTPStatus.FORBIDDEN, message)
        return page, dict(parse_qsl(address.query, errors="surrogateescape"))

    def _page(self, page: str, query: dict[str, str]) -> str:
        desk = self.server.desk
        try:
            rater = self._rater(query)
        except InputError as error:
            return desk.welcome_page(str(error) if "rater" in query else "")
        if page == "":
            return desk.queue_page(rater, "end" in query)
        if page == "agreement":
            return desk.agreement_page(rater)
        return desk.interview_page(rater, self._person(page, query), query.get("saved", ""))

    def _save(self, page: str, query: dict[str, str]) -> str:
        length = self.headers.get("Content-Length", "")
        is_small = length.isdecimal() and len(length) < 10 and int(length) <= MAX_BODY_BYTES
        if not is_small or self.headers.get_content_type() != "application/json":
            raise InputError(f"Ratings are sent as JSON of at most {MAX_BODY_BYTES} bytes.")
        try:
            submission = Submission.model_validate_json(self.rfile.read(int(length)))
        except ValidationError as error:
            raise InputError(f"These ratings are not valid: {explain(error)}.") from None
        return self.server.desk.save(self._rater(query), self._person(page, query), submission).model_dump_json()

    def _way_back(self) -> str | None:
        """Only for someone who already has the address."""
        with suppress(_RefusalError):
            query = self._admitted()[1]
            kept: dict[str, str] = {name: query[name] for name in ("rater", "blind") if name in query}
            return f"/{self.server.token}/?{urlencode(kept, errors='replace')}"
        return None

    def _rater(self, query: dict[str, str]) -> Rater:
        return self.server.desk.rater(query.get("rater", ""), "blind" in query)

    def _person(self, page: str, query: dict[str, str]) -> str:
        if page != "interview" or query.get("id") not in self.server.desk.folder.ids():
            raise _RefusalError(HTTPStatus.NOT_FOUND, "There is no such page or interview in this folder.")
        return query["id"]
