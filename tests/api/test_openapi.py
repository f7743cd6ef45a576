import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.calibrations import body, publish
from tests.support.server import Server

CHECKS = (
    "not_a_server_error,status_code_conformance,content_type_conformance,"
    "response_headers_conformance,response_schema_conformance"
)
CONFIGURATION = """
[parameters]
"path.task" = "moisture"
"path.version" = "1"
"""


def test_the_docs_page_needs_nothing_but_the_service(shared_server):
    page = shared_server.client.get("/docs").text
    addresses = re.findall(r'(?:src|href)="([^"]+)"', page)
    assert len(addresses) == 3
    assert "//" not in "".join(addresses)
    assert all(shared_server.client.get(address).status_code == 200 for address in addresses)


@pytest.mark.parametrize(
    ("phases", "examples"),
    [
        ("examples,fuzzing", 5),
        pytest.param("examples,coverage,fuzzing", 100, marks=pytest.mark.long),
    ],
)
def test_generated_requests_get_no_500_and_answers_fit_the_schema(
    store, database_url, tmp_path, phases, examples
):
    publish(store, "moisture", seed=2)
    (tmp_path / "schemathesis.toml").write_text(CONFIGURATION)
    with Server(tmp_path, store, database_url) as server:
        server.predict("moisture", body(sample_id="S-17", lot="L-0042", instrument_id="line-2"))
        command = [
            *(Path(sys.executable).with_name("schemathesis"), "run", f"{server.url}/openapi.json"),
            *("--checks", CHECKS, "--phases", phases, "--max-examples", str(examples)),
            *("--seed", "0", "--generation-database", "none", "--suppress-health-check", "all"),
            # A generated webhook would make the server call an address that is not ours.
            *("--exclude-name", "PUT /api/v1/webhooks/{name}"),
            # A generated key would end keyless access.
            *("--exclude-name", "POST /api/v1/keys"),
            # It cannot generate a zip. tests/quality/versions sends damaged ones.
            *("--exclude-name", "POST /api/v1/tasks/{task}/versions"),
        ]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout[-6000:]
        assert '"level": "error"' not in server.log.read_text()
