"""HTTP clients for a server that the user hosts."""

import json
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import httpx
from litellm.llms.custom_httpx.http_handler import HTTPHandler
from pydantic_core import from_json

from hima_dspy.models.logprobs import keep_scores


class Connections:
    """A client for each call in flight. litellm's shared one stops at 100 connections, and keeps only 20 open."""

    def __init__(self) -> None:
        self._idle: deque[_Client] = deque()

    @contextmanager
    def borrow(self) -> Iterator[Any]:
        try:
            client = self._idle.pop()
        except IndexError:
            client = _Client()
        try:
            yield client
        finally:
            self._idle.append(client)


class _Client(HTTPHandler):  # type: ignore[misc]
    def post(self, *arguments: Any, **keywords: Any) -> Any:
        """Thins the log-probabilities of a JSON reply. Converting them all would be most of the cost of a call."""
        response = super().post(*arguments, **keywords)
        if b'"json_schema"' not in response.request.content:
            return response
        try:
            body = from_json(response.content)
            (choice,) = body["choices"]
            choice["logprobs"]["content"] = keep_scores(choice["logprobs"]["content"])
        except (ValueError, LookupError, TypeError, AttributeError):
            # There are none, or the reply is malformed, which litellm will report.
            return response
        return httpx.Response(response.status_code, content=json.dumps(body), request=response.request)
