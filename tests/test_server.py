"""What `xlab serve` offers a visitor, and what it does not."""

import urllib.error
import urllib.request

import psutil
import pytest
from browser import Tab, server

pytestmark = pytest.mark.xdist_group("browser")


def status(url):
    try:
        with urllib.request.urlopen(url) as response:
            return response.status, response.url, response.read()
    except urllib.error.HTTPError as error:
        return error.code, url, b""


def test_the_server_offers_pages_and_nothing_else(lab):
    assert lab.stdout.readline().startswith(f"The lab is at: {lab.url}")
    assert {
        c.laddr.ip for c in psutil.Process(lab.pid).net_connections() if c.status == "LISTEN"
    } == {"127.0.0.1"}
    code, address, body = status(lab.url)
    assert (code, address.endswith("/voila/render/index.ipynb"), b"near_far_explorer" in body) == (
        200,
        True,
        True,
    )
    for path in (
        "voila/files/index.ipynb",
        "voila/api/contents/",
        "api/kernels",
        "voila/render/..%2Fpages%2F..%2Fx.ipynb",
    ):
        assert status(f"{lab.url}/{path}")[0] in (403, 404)


def test_a_visitor_cannot_run_code(visit, tmp_path):
    tab = visit("near_far_explorer.ipynb")
    replies = tab.page.evaluate(
        """async code => {
        const { kernelId } = JSON.parse(document.getElementById("jupyter-config-data").textContent);
        const socket = new WebSocket(`ws://${location.host}/api/kernels/${kernelId}/channels`);
        await new Promise(resolve => socket.onopen = resolve);
        const replies = [];
        for (const msg_type of ["execute_request", "kernel_info_request"]) {
            const header = { msg_id: msg_type, msg_type, session: "test", version: "5.3" };
            const rest = { channel: "shell", parent_header: {}, metadata: {} };
            socket.send(JSON.stringify({ header, content: { code, silent: false }, ...rest }));
        }
        await new Promise(resolve => socket.onmessage = ({ data }) => {
            if (typeof data === "string") replies.push(JSON.parse(data).header.msg_type);
            if (replies.includes("kernel_info_reply")) resolve();
        });
        return replies }""",
        f"open({str(tmp_path / 'ran')!r}, 'w')",
    )
    assert "execute_reply" not in replies
    assert not (tmp_path / "ran").exists()


def test_a_class_needs_the_token_and_links_keep_it(browser, tmp_path):
    """The server takes loopback for another address, so that no port opens to the network."""
    (tmp_path / "classroom.py").write_text(
        "import xlab.cli, xlab.ui.server\nxlab.ui.server._is_loopback = lambda host: False\n"
        "xlab.cli.main()"
    )
    with server("classroom", "serve", "--preheat=0", cwd=tmp_path) as process:
        address = process.stdout.readline().removeprefix("Hand out this address: ").strip()
        assert "/login" in status(address.partition("?")[0])[1]
        with Tab(browser, address, "h1") as tab:
            tab.page.click("text=See the near field")
            tab.press("Copy link")
            link = tab.page.input_value(".xlab-dialog textarea")
        assert link.endswith(address.partition("?")[2])
        with Tab(browser, link) as newcomer:
            assert not newcomer.page.inner_text(".xlab-notice")
