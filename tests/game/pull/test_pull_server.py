"""The server, in front of a host that answers with what it was sent."""

import asyncio
import base64
import contextlib
import gzip
import http.client
import io
import json
import socket
import struct
import zlib

import aiohttp
import numpy as np
import pytest
from PIL import Image

from game.errors import ServerSetupError
from game.pull.guard import Guard
from game.pull.server import PullServer

VECTOR, GREY = {"shape": [2], "actions": 2}, {"shape": [8, 10], "actions": 2}
PIXELS = np.arange(80, dtype=np.uint8).reshape(8, 10)
TOKEN = "a-long-enough-token"


class Echo:
    closed = 0

    def seat(self, declared):
        return self

    def status(self):
        return {}

    def answer(self, report):
        return {name: np.asarray(value).tolist() for name, value in report._asdict().items()}

    def close(self):
        self.closed += 1


class Served:
    def __init__(self, origins=(), token=None, sessions=4, idle=30):
        self.host, self.server = Echo(), PullServer(Guard("127.0.0.1", origins, token), 0, sessions, idle)
        self.server.start(self.host)

    def ask(self, path, body=None, method="POST", **headers):
        connection = http.client.HTTPConnection(self.server.url[7:-1], timeout=10)
        connection.request(method, path, json.dumps(body) if isinstance(body, dict) else body, headers)
        self.response = connection.getresponse()
        content = self.response.read()
        connection.close()
        return self.response.status, json.loads(content) if content.startswith(b"{") else content

    def open(self, declaration):
        return "/v1/sessions/" + self.ask("/v1/sessions", declaration)[1]["session"]

    def talk(self, *messages, query="", **options):
        """The reply to each message. With None nothing is sent. A closing gives its code."""

        async def converse():
            replies, url = [], f"{self.server.url}v1/socket{query}"
            async with aiohttp.ClientSession() as client, client.ws_connect(url, **options) as socket:
                for message in messages:
                    if message is not None:
                        await (socket.send_bytes if isinstance(message, bytes) else socket.send_json)(message)
                    reply = await socket.receive(10)
                    replies.append(reply.json() if isinstance(reply.data, str) else reply.data)
            return replies

        return asyncio.run(converse())


@pytest.fixture
def start():
    started = []
    yield lambda **options: started.append(Served(**options)) or started[-1]
    for served in started:
        served.server.close()


def png(array):
    Image.fromarray(array).save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def chunk(kind, content):
    return struct.pack(">I", len(content)) + kind + content + struct.pack(">I", zlib.crc32(kind + content))


def text(content):
    return base64.b64encode(content).decode()


def frame(body, flags=0, encoding=0, reward=0.0):
    return struct.pack("<BBd", flags, encoding, reward) + body


def test_every_form_of_an_image_reads_alike(start):
    rgba = np.dstack([PIXELS] * 3 + [np.full_like(PIXELS, 255)])
    padded = png(PIXELS)[:33] + chunk(b"zTXt", b"k\0\0" + zlib.compress(bytes(10**8))) + png(PIXELS)[33:]
    forms = [
        {"observation": PIXELS.tolist()},
        {"observation": PIXELS.ravel().tolist()},
        {"pixels": text(PIXELS.tobytes())},
        {"png": "data:image/png;base64," + text(png(rgba))},
        {"png": base64.encodebytes(padded).decode()},
    ]
    served = start()
    path = served.open(GREY)
    answers = [served.ask(path, form)[1] for form in forms]
    answers += served.talk(GREY, *forms, frame(PIXELS.tobytes()), frame(png(PIXELS), encoding=1))[1:]
    assert [answer["observation"] for answer in answers] == [PIXELS.tolist()] * 12


def test_a_binary_frame_carries_the_reward_and_the_ending(start):
    hello, *steps = start().talk(VECTOR, frame(struct.pack("<2f", 1.5, -2), 2, reward=0.1), frame(b"", 1))
    assert hello == {"version": 1}
    assert [list(step.values())[:4] for step in steps] == [[[1.5, -2], 0.1, False, True], [None, 0, True, False]]


def test_a_bad_step_names_its_cause_and_the_session_goes_on(start):
    huge = png(PIXELS)[:16] + struct.pack(">II", 50_000, 50_000) + png(PIXELS)[24:]
    bad = [
        (b"\0", "header of 10 bytes"),
        (frame(b"", 9), "flags"),
        (frame(bytes(79)), "takes 80 bytes, got 79"),
        (frame(b"GIF89a" * 9, encoding=1), "not a PNG"),
        (frame(png(PIXELS)[:50], encoding=1), "damaged or cut short"),
        (frame(png(PIXELS.T), encoding=1), "10 high and 8 wide"),
        (frame(png(PIXELS.astype(np.uint16)), encoding=1), "16 bits"),
        (frame(huge, encoding=1), "the limit is 256"),
        ({"png": "!"}, "base64"),
        ({"png": 5}, "base64"),
        ({"png": "", "observation": []}, "one observation"),
        ({"observation": [[1], [1, 2]]}, "rows of one length"),
        ({"observation": [None]}, "NaN"),
        ({"observation": [10**400]}, "only numbers"),
        ({"reward": "1"}, "the reward"),
        ({"reward": [1, 2]}, "one number"),
        ({"done": True}, "got 'done'"),
        ([1], "JSON object"),
    ]
    _, *errors, last = start().talk(GREY, *(message for message, _ in bad), frame(PIXELS.tobytes()))
    assert [cause for (_, cause), reply in zip(bad, errors, strict=True) if cause not in reply["error"]] == []
    assert last["observation"] == PIXELS.tolist()


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (VECTOR | {"shape": [257, 8]}, "from 7 to 256"),
        (VECTOR | {"shape": [3, 40, 40]}, "channels after them"),
        (VECTOR | {"shape": [10**9]}, "up to 4,096"),
        (VECTOR | {"actions": 10**9}, "1,024 at most"),
        (VECTOR | {"actions": {"low": [1], "high": [0]}}, "low below its high"),
        (VECTOR | {"game": "../up"}, "game must be a name"),
        ({"actions": 2}, "shape must be"),
        (b"[" * 10**5, "not valid JSON"),
        (b"\xff\xfe\xff", "not valid JSON"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_declaration_is_refused(start, body, cause):
    served = start()
    status, answer = served.ask("/v1/sessions", body)
    assert status == 400
    assert cause in answer["error"]
    assert served.talk(body, None) == [answer, 1008]


def test_a_large_message_is_refused_before_it_is_read_and_none_is_inflated(start):
    served = start()
    assert served.ask("/v1/sessions", b"", **{"Content-Length": str(2**40)})[0] == 413
    assert served.ask("/v1/sessions", iter([b" " * 2**20, b" "]))[0] == 413
    assert (
        served.ask("/v1/sessions", gzip.compress(json.dumps(VECTOR).encode()), **{"Content-Encoding": "gzip"})[0] == 400
    )
    assert "got 1048566" in served.talk(VECTOR, bytes(2**20))[1]["error"]

    upgrade = {"Connection": "Upgrade", "Upgrade": "websocket", "Sec-WebSocket-Version": "13"}
    with contextlib.closing(http.client.HTTPConnection(served.server.url[7:-1], timeout=10)) as connection:
        connection.request("GET", "/v1/socket", headers=upgrade | {"Sec-WebSocket-Key": base64.b64encode(bytes(16))})
        assert connection.getresponse().status == 101
        connection.sock.sendall(struct.pack(">BBQI", 0x82, 0xFF, 2**20 + 2, 0))  # only a masked frame's header
        kind, _, code = struct.unpack(">BBH", connection.sock.recv(4))
    assert (kind, code) == (0x88, 1009)


def test_sessions_are_limited_and_idle_ones_end(start, wait_for):
    served = start(sessions=2, idle=2)
    first, second = served.open(VECTOR), served.open(VECTOR)
    assert served.ask("/v1/sessions", VECTOR)[0] == 503
    assert "limit of 2 sessions" in served.talk(None)[0]["error"]
    assert [served.ask(first, method="DELETE")[0] for _ in range(2)] == [200, 200]
    assert served.talk(VECTOR, None)[1] == 1001
    wait_for(lambda: served.host.closed == 3)
    assert served.ask(second, {})[0] == 404
    assert served.ask("/v1/status", method="GET")[1] == {"version": 1, "sessions": 0}


def test_only_our_own_page_and_an_allowed_one_may_connect(start, caplog):
    served = start(origins=["Localhost:8000/index.html"])
    for origin in served.server.url[:-1], "http://localhost:8000":
        assert served.talk(VECTOR, origin=origin) == [{"version": 1}]
        assert served.ask("/v1/sessions", method="OPTIONS", Origin=origin)[0] == 204
        assert served.response.getheader("Access-Control-Allow-Origin") == origin
    for origin in "http://localhost:8001", "https://localhost:8000", "http://localhost:8000.example", "null":
        assert served.ask("/v1/sessions", VECTOR, Origin=origin)[0] == 403
        assert served.ask("/v1/status", method="GET", Origin=origin)[0] == 403
        assert served.response.getheader("Access-Control-Allow-Origin") is None
        with pytest.raises(aiohttp.WSServerHandshakeError, match="403"):
            served.talk(VECTOR, origin=origin)
    for path in "/", "/v1/status":
        assert served.ask(path, method="GET", Host="game.example", Origin="http://game.example")[0] == 403
    assert [served.ask(path, method="GET")[0] for path in ("/a3c.js", "/../errors.py", "/v2/status")] == [200, 404, 404]


def test_a_token_is_asked_of_every_game(start):
    served = start(token=TOKEN)
    sent = [{}, {"Authorization": "Bearer é"}, {"Authorization": f"Bearer {TOKEN}"}]
    assert [served.ask("/v1/sessions", VECTOR, **headers)[0] for headers in sent] == [401, 401, 200]
    assert served.talk(VECTOR, query=f"?token={TOKEN}") == [{"version": 1}]
    with pytest.raises(aiohttp.WSServerHandshakeError, match="401"):
        served.talk(VECTOR)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("0.0.0.0", [], None), "needs a secret"),
        (("", [], None), "needs a secret"),
        (("0.0.0.0", [], "short"), "at least 12"),
        (("localhost", ["*"], None), "one page's address"),
        (("localhost", ["null"], None), "needs a token"),
    ],
)
def test_an_unsafe_server_is_not_started(arguments, cause):
    with pytest.raises(ServerSetupError, match=cause):
        Guard(*arguments)


@pytest.mark.parametrize(
    "request_text",
    [
        b"\x16\x03\x01 this is TLS\r\n\r\n",
        b"GET / HTTP/9.9.9\r\n\r\n",
        b"GET http://[ HTTP/1.1\r\nHost: localhost\r\n\r\n",
        b"GET http://localhost:port/ HTTP/1.1\r\nHost: localhost\r\n\r\n",
        b"GET / HTTP/1.1\r\nHost: localhost\r\nno colon\r\n\r\n",
        b"GET / HTTP/1.1\r\nHost: localhost\r\nLong: " + b"x" * 20_000 + b"\r\n\r\n",
        b"POST /v1/sessions HTTP/1.1\r\nHost: localhost\r\nContent-Length: -1\r\n\r\n",
        b"POST /v1/sessions HTTP/1.1\r\nHost: localhost\r\nTransfer-Encoding: chunked\r\n\r\nzz\r\n",
        b"GET /v1/socket HTTP/1.1\r\nHost: localhost\r\n\r\n",
    ],
    ids=lambda text: repr(text[:24]),
)
def test_malformed_http_is_refused_without_a_word_on_the_terminal(request_text, caplog):
    served = Served()
    with contextlib.closing(served.server):
        with socket.create_connection(("127.0.0.1", int(served.server.url[17:-1])), timeout=10) as connection:
            connection.sendall(request_text)
            assert connection.recv(12)[-3:] in (b"400", b"")
        assert served.ask("/v1/status", method="GET")[0] == 200
    assert not caplog.text
