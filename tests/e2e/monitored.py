"""Talks to the HTTP server of a coordinator or an `explore` that a test has started."""

import http.client
import json
import re

from cluster import until
from harness import PATIENCE


class Monitor:
    def __init__(self, read_log):
        """Finds the server, and the token if the log leads to it."""
        line = until(lambda: re.search(r"the dashboard is at http://127.0.0.1:(\d+)/(.*)\n", read_log()))
        self.port = int(line[1])
        self.url = f"http://127.0.0.1:{self.port}/"
        self.token = line[2].removeprefix("#token=")
        if kept := re.search(r"its token is in (.*http-token)", line[2]):
            with open(kept[1]) as file:
                self.token = file.read().strip()
        until(lambda: self.request("/readyz").status == 200)

    def request(self, path, token=None, method="GET", body=None):
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE)
        connection.request(method, path, body, {"Authorization": f"Bearer {token}"} if token else {})
        response = connection.getresponse()
        response.text = response.read().decode()
        connection.close()
        return response

    def api(self, path):
        response = self.request(f"/api/{path}", self.token)
        assert response.status == 200, response.text
        return json.loads(response.text)

    def metrics(self):
        lines = self.request("/metrics").text.splitlines()
        return {name: float(value) for name, value in (line.split() for line in lines if line[0] != "#")}


def monitored_coordinator(cluster, *options):
    """Returns the process and its Monitor."""
    process = cluster.coordinator(options=("--http", "127.0.0.1:0", *options))
    return process, Monitor(lambda: cluster.log(process))
