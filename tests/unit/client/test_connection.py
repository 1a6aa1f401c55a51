import io
import json
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from blocktag_services.cli.remote import save
from blocktag_services.client.connection import Connection, RefusedError, ServiceError


@contextmanager
def answering(*answers):
    """A server that gives these (status, headers, body) in turn, then the last for ever."""
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            status, headers, body = answers[min(len(requests), len(answers) - 1)]
            requests.append(
                (time.monotonic(), self.rfile.read(int(self.headers["content-length"])))
            )
            if status is None:
                return
            self.send_response(status)
            for name, value in ({"content-length": len(body)} | headers).items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(body.encode())

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield f"127.0.0.1:{server.server_port}", requests
        finally:
            server.shutdown()


def refusal(status, cause, **headers):
    return status, {"retry-after": 0, **headers}, json.dumps({"detail": cause})


def test_a_file_is_sent_whole_again_after_overload_and_outages():
    answers = [
        (429, {"retry-after": 1}, ""),
        refusal(503, "down"),
        (None, {}, ""),
        (202, {}, '{"a": 1}'),
    ]
    with answering(*answers) as (url, requests), Connection(url) as service:
        assert service.call("POST", "/v1/tracks", content=io.BytesIO(b"audio")) == {"a": 1}
    assert [body for _, body in requests] == [b"audio"] * 4
    assert requests[1][0] - requests[0][0] >= 1


def test_an_outage_that_lasts_is_reported_but_overload_is_waited_out():
    answers = [refusal(429, "busy")] * 4 + [refusal(503, "Redis is down")]
    with (
        answering(*answers) as (url, requests),
        Connection(url, patience=0.1) as service,
        pytest.raises(ServiceError, match="Redis is down"),
    ):
        service.call("POST", "/v1/tracks")
    assert len(requests) > 5


def test_a_rollback_whose_answer_is_lost_is_not_done_twice():
    with answering((200, {}, "{}"), (None, {}, "")) as (url, requests), Connection(url) as service:
        service.call("POST", "/v1/models/rollback")
        with pytest.raises(ServiceError):
            service.call("POST", "/v1/models/rollback")
    assert len(requests) == 2


@pytest.mark.parametrize(
    ("answer", "kind", "message"),
    [
        (refusal(422, "not audio"), RefusedError, "not audio"),
        (refusal(401, "no"), ServiceError, "BLOCKTAG_API_TOKEN"),
        ((200, {}, "<html>"), ServiceError, "does not answer like blocktag"),
        ((404, {}, "<html>"), ServiceError, "404 Not Found; check --url"),
    ],
)
def test_each_failure_names_its_cause(answer, kind, message):
    with (
        answering(answer) as (url, _),
        Connection(url) as service,
        pytest.raises(kind, match=message),
    ):
        service.call("POST", "/v1/tracks")


@pytest.mark.parametrize("url", ["", "ftp://host", "http://127.0.0.1:port", "127.0.0.1:99999"])
def test_a_bad_address_is_refused(url):
    with pytest.raises(ServiceError, match="is not an address"):
        Connection(url)


def test_a_broken_download_replaces_no_file(tmp_path):
    (file := tmp_path / "labels.csv").write_text("precious")
    with (
        answering((200, {"content-length": 100}, "cut short")) as (url, _),
        pytest.raises(ServiceError),
        Connection(url) as service,
        service.stream("POST", "/") as response,
    ):
        save(response.iter_bytes(), file)
    assert file.read_text() == "precious" and list(tmp_path.iterdir()) == [file]
