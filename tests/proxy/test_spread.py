import re
import subprocess
from pathlib import Path


def test_the_streams_of_a_busy_http2_connection_reach_every_worker(serve):
    upstream = serve({"proxies": [{"name": "p", "upstream": "mock"}]})
    slow = {"type": "latency", "attributes": {"latency": 200}}
    proxy = {"name": "p", "upstream": f"http://{upstream.address()}", "upstream_protocol": "http1", "toxics": [slow]}
    server = serve({"proxies": [proxy]}, "--workers", "3")

    def wakings():
        threads = [(task / "status").read_text() for task in Path(f"/proc/{server.process.pid}/task").iterdir()]
        return [int(re.search(r"\nvoluntary_ctxt_switches:\s+(\d+)", each)[1]) for each in threads if "worker-" in each]

    url, before = f"http://{server.address()}/v1/models", wakings()
    output = subprocess.run(["h2load", "-n256", "-c1", "-m64", url], capture_output=True, text=True, timeout=60).stdout
    assert "256 2xx" in output
    assert [after - earlier > 3 for after, earlier in zip(wakings(), before, strict=True)] == [True] * 3
