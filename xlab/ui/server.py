"""The lab under Voila, cut down to what a visitor needs: the pages, and nothing else."""

import ipaddress
import os
import secrets
import socket
import tempfile
import threading
import webbrowser
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from jupyter_server.services.kernels.kernelmanager import AsyncMappingKernelManager
from tornado.web import RedirectHandler, StaticFileHandler
from traitlets.config import Config
from voila.app import Voila

from xlab.checks import InputError, brief
from xlab.plotting.figure import PLOTLY_JS
from xlab.ui import notebooks

INDEX = "/voila/render/index.ipynb"
CULL_SECONDS = 40
"""A kernel goes this long after its tab, if the tab did not say goodbye."""


class Kernels(AsyncMappingKernelManager):
    """A preheated kernel looks long idle when it is handed out; its clock starts then instead."""

    async def cull_kernel_if_idle(self, kernel_id: str) -> None:
        kernel: Any = self.get_kernel(kernel_id)  # Voila does not ask about those in its pool
        if not hasattr(kernel, "handed_out"):
            kernel.handed_out = kernel.last_activity = datetime.now(UTC)
        await super().cull_kernel_if_idle(kernel_id)


class Lab(Voila):
    """Starts at the index, and serves no file but the scripts that draw a page."""

    def init_handlers(self) -> list[Any]:
        browsing = ("/voila/tree", "/voila/api/contents", "/voila/files")
        kept = [
            route
            for route in super().init_handlers()
            if route[0] != "/" and not route[0].startswith(browsing)
        ]
        return [
            (r"/(?:voila/tree/?)?", RedirectHandler, {"url": INDEX, "permanent": False}),
            (r"/xlab/(plotly\.min\.js)", StaticFileHandler, {"path": str(PLOTLY_JS.parent)}),
            *kept,
        ]

    def launch_browser(self) -> None:
        """Voila calls this once it is listening, and so knows its port."""
        host = socket.gethostname() if self.ip in ("0.0.0.0", "::") else self.ip
        address = f"http://{f'[{host}]' if ':' in host else host}:{self.port}{INDEX}"
        address += f"?token={self.token}" if self.token else ""
        print(
            f"{'Hand out this address' if self.token else 'The lab is at'}: {address}\n"
            "Ctrl-C stops it.",
            flush=True,
        )
        if self.show:
            threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()


def _is_loopback(host: str) -> bool:
    try:
        found = socket.getaddrinfo(host, None)
    except (OSError, UnicodeError) as error:
        raise InputError(f"host must be an address of this machine; got {brief(host)}") from error
    return all(ipaddress.ip_address(entry[4][0]).is_loopback for entry in found)


def serve(
    host: str, port: int, browser: bool, threads: int, trainers: int | None, preheat: int
) -> None:
    """Run until Ctrl-C. Any address but loopback gets a token."""
    token = "" if _is_loopback(host) else secrets.token_hex(12)
    notebooks.prefer_this_python()
    with tempfile.TemporaryDirectory(prefix="xlab-") as folder:
        notebooks.copy_to(Path(folder) / "pages")
        paths = [str(Path(__file__).with_name("share")), os.environ.get("JUPYTER_PATH")]
        os.environ.update(
            {f"{library}_NUM_THREADS": str(threads) for library in ("OMP", "MKL", "OPENBLAS")},
            JUPYTER_PATH=os.pathsep.join(filter(None, paths)),
            TMPDIR=folder,  # visitors' uploads go when the server does
            XLAB_TOKEN=token,
            XLAB_TRAINERS=str(max(1, (os.cpu_count() or 1) // 2) if trainers is None else trainers),
            XLAB_LOCKS=folder,
        )
        config = {
            "Voila": {
                "ip": host,
                "port": port,
                "token": token,
                "root_dir": str(Path(folder) / "pages"),
                "config_file_paths": [],
                "log_level": "ERROR",
                "tornado_settings": {
                    "allow_remote_access": bool(token),
                    "local_hostnames": ["localhost", host],
                },
            },
            "VoilaConfiguration": {
                "template": "xlab",
                "allow_template_override": "NO",
                "preheat_kernel": preheat > 0,
                "default_pool_size": preheat,
                "multi_kernel_manager_class": Kernels,
                "extension_allowlist": [
                    "anywidget",
                    "@jupyter-widgets/jupyterlab-manager",
                    "@voila-dashboards/widgets-manager8",
                ],
            },
            "KernelManager": {"transport": "ipc" if os.name == "posix" else "tcp"},
            # A lone visitor's page opens before its kernel is replaced; a class cannot wait.
            "VoilaKernelManager": {"fill_delay": 1 if token else 5},
            "MappingKernelManager": {"cull_idle_timeout": CULL_SECONDS, "cull_interval": 10},
        }
        app = Lab(config=Config(config))
        app.show = browser
        app.initialize([])
        app.start()
