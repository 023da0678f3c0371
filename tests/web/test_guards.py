"""Who may reach the app, tried on a running one."""

import json
import socket
import sys
from http.client import HTTPConnection
from urllib.error import HTTPError
from urllib.parse import quote, urlsplit
from urllib.request import ProxyHandler, Request, build_opener

import nicegui
import psutil
import pytest

from inoculum.cli import main
from inoculum.web.guard import UPLOAD_BYTES

SOCKET = "/_nicegui_ws/socket.io/?EIO=4&transport=websocket"
UPGRADE = {
    "Connection": "Upgrade",
    "Upgrade": "websocket",
    "Sec-WebSocket-Version": "13",
    "Sec-WebSocket-Key": "AAAAAAAAAAAAAAAAAAAAAA==",
}
# Each request, with the status that it gets when it is let through.
REQUESTS = [
    ("GET", "/", {}, 200),
    ("GET", "/results", {}, 200),
    ("GET", f"/_nicegui/{nicegui.__version__}/static/nicegui.js", {}, 200),
    ("GET", "/files/kept/table.csv", {}, 200),
    ("GET", "/zip/kept.zip", {}, 200),
    ("POST", "/_nicegui/client/none/upload/1", {}, 404),
    ("GET", SOCKET.replace("websocket", "polling"), {}, 200),
    ("GET", SOCKET, UPGRADE, 101),
]


def answer(app, path, headers=(), method="GET"):
    connection = HTTPConnection(urlsplit(app.address).netloc)
    connection.request(method, path, headers=dict(headers))
    response = connection.getresponse()
    connection.close()
    return response


@pytest.fixture(scope="module")
def key(app):
    """The header that a browser sends after it has opened the printed address."""
    kept = app.root / "inoculum-results" / "kept"
    kept.mkdir(parents=True, exist_ok=True)
    (kept / "table.csv").write_text("a\n1\n")
    (kept / "report.html").write_text("<script>alert(1)</script>")
    (kept / "run.json").write_text(json.dumps({"question": "impute", "data": "x", "typed": {}}))
    cookie = answer(app, f"/?{urlsplit(app.address).query}").getheader("Set-Cookie")
    assert "HttpOnly" in cookie and "SameSite=Strict" in cookie
    return {"Cookie": cookie.partition(";")[0]}


def test_it_listens_on_the_loopback_address_alone(app):
    connections = psutil.Process(app.process.pid).net_connections()
    listening = [tuple(one.laddr) for one in connections if one.status == "LISTEN"]
    assert listening == [("127.0.0.1", urlsplit(app.address).port)]
    assert len(app.address.partition("key=")[2]) > 40


@pytest.mark.parametrize(("method", "path", "headers", "status"), REQUESTS)
def test_only_the_key_with_the_own_host_and_origin_gets_through(
    app, key, method, path, headers, status
):
    port = urlsplit(app.address).port
    assert answer(app, path, headers | key | {"Origin": app.origin}, method).status == status
    for refused in (
        {},
        {"Cookie": key["Cookie"][:-1]},
        {"Cookie": f"inoculum-{port}=\xe9"},
        key | {"Host": f"lab.example:{port}"},
        key | {"Host": "127.0.0.1"},
        key | {"Origin": "http://lab.example"},
        key | {"Origin": f"http://127.0.0.1:{port + 1}"},
        key | {"Origin": "null"},
        key | {"Sec-Fetch-Site": "same-site"},
    ):
        response = answer(app, path, headers | refused, method)
        assert (response.status, response.getheader("Set-Cookie")) == (403, None), refused


def test_a_wrong_key_in_the_address_is_refused(app, key):
    assert answer(app, "/?key=wrong", key).status == 403
    assert answer(app, "/?key=").status == 403


def test_only_results_can_be_downloaded(app, key):
    (app.root / "private.csv").write_text("a\n1\n")
    (app.root.parent / "beyond.csv").write_text("a\n1\n")
    (app.root / "inoculum-results" / "link.csv").symlink_to(app.root.parent / "beyond.csv")
    beyond = ("../private.csv", "%2e%2e/%2e%2e/beyond.csv", str(app.root.parent / "beyond.csv"))
    for name in (*beyond, "link.csv", "a%00b"):
        assert answer(app, f"/files/{name}", key).status == 403, name


def test_a_report_is_served_without_the_right_to_run_scripts(app, key):
    policy = answer(app, "/files/kept/report.html", key).getheader("Content-Security-Policy")
    assert policy.startswith("sandbox") and "default-src 'none'" in policy
    assert "script" not in policy


@pytest.mark.parametrize("path", ["/data?path=", "/ask/", "/results/", "/"])
def test_markup_in_an_address_stays_text(app, key, path):
    request = Request(app.origin + path + quote("<b>`${x}", safe=""), headers=key)
    try:
        page = build_opener(ProxyHandler({})).open(request).read()
    except HTTPError as error:
        page = error.read()
    assert b"<b>" not in page and b"${x}" not in page


def test_an_upload_past_the_limit_is_refused_before_it_is_read(app, key):
    path = "/_nicegui/client/none/upload/1"
    assert answer(app, path, key | {"Content-Length": 2 * UPLOAD_BYTES}, "POST").status == 413
    assert answer(app, path, key | {"Transfer-Encoding": "chunked"}, "POST").status == 411


def test_a_wrong_folder_a_busy_port_and_a_missing_extra_are_told(tmp_path, monkeypatch, capsys):
    assert main(["app", str(tmp_path / "none")]) == 2
    assert "is not a folder" in capsys.readouterr().err
    with socket.create_server(("127.0.0.1", 0)) as busy:
        assert main(["app", str(tmp_path), "--port", str(busy.getsockname()[1])]) == 2
    assert "is in use" in capsys.readouterr().err
    monkeypatch.setitem(sys.modules, "nicegui", None)
    assert main(["app", str(tmp_path)]) == 2
    assert 'pip install ".[app]"' in capsys.readouterr().err
