"""A real nginx on loopback, in front of the service."""

import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

from tests.support.fixtures import need
from tests.support.postgres import free_port
from tests.support.server import eventually

SHIPPED = Path(__file__).resolve().parents[2] / "deploy/nginx.conf"


def shipped_site(*replicas):
    """The configuration in deploy/, with only its upstream ports changed."""
    site = SHIPPED.read_text()
    for shipped, replica in zip((8001, 8002), replicas * 2, strict=False):
        site = site.replace(f":{shipped}", f":{replica.port}")
    return site


@contextmanager
def nginx(site, user=None):
    """Yields the port that takes the place of the site's 8080. `user` needs root."""
    program = need(shutil.which("nginx", path=f"{os.environ['PATH']}:/usr/sbin"), "nginx")
    port = free_port()
    with tempfile.TemporaryDirectory(prefix="overtone-nginx-") as name:
        folder = Path(name)
        if user:
            shutil.chown(folder, user)
        kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        scratch = "".join(f"{kind}_temp_path {folder}/{kind};" for kind in kinds)
        (folder / "nginx.conf").write_text(
            f"daemon off; master_process off; pid {folder}/nginx.pid; error_log stderr; events {{}}"
            "user root;"  # Unused without a master, but some builds' default names no group here.
            f"http {{ access_log off; {scratch}\n{site.replace(':8080', f':{port}')}}}"
        )
        command = [program, "-c", folder / "nginx.conf", "-e", "stderr"]
        with subprocess.Popen(command, user=user, cwd=folder) as process:
            try:
                eventually((folder / "nginx.pid").exists)
                yield port
            finally:
                process.terminate()
