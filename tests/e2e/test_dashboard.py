"""The dashboard, in headless Chromium."""

import os
import re
import signal
import subprocess

import pytest
from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By

from cluster import Cluster, children, until
from harness import PATIENCE, WARREN
from monitored import Monitor, monitored_coordinator

MARKUP = "<img src=x onerror=alert(1)><b>&amp;"
GUEST = f"""
#include <unistd.h>
int marked(int byte) {{
    if (byte == 0xe9) write(1, "{MARKUP}\\033\\n", {len(MARKUP) + 2});
    if (byte == 0xe9) return *(volatile int *)0;
    return byte == 'f' ? fork() : 0;
}}
int main(void) {{
    unsigned char input[{len(MARKUP) + 1}];
    read(0, input, sizeof input);
    return marked(input[{len(MARKUP)}]);
}}
"""


class Page:
    def __init__(self, driver):
        self.driver = driver

    def run(self, script, *arguments):
        return self.driver.execute_script(script, *arguments)

    def text(self, selector):
        return self.run("return document.querySelector(arguments[0])?.textContent ?? ''", selector)

    def shows(self, selector, text):
        until(lambda: text in self.text(selector))

    def click(self, selector):
        self.run("document.querySelector(arguments[0]).click()", selector)

    def plotted(self, chart):
        """The last value of each line."""
        lines = "Chart.getChart(arguments[0] + '-canvas')?.data.datasets ?? []"
        return dict(self.run(f"return ({lines}).map(line => [line.label, line.data.at(-1).value])", chart))

    def check_is_text(self):
        assert self.run("return document.querySelectorAll('main img, main b').length") == 0

    def check_fits(self):
        until(
            lambda: self.run(
                "const root = document.documentElement; return root.scrollWidth <= root.clientWidth"
            )
        )

    def resize(self, width):
        screen = {"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": False}
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", screen)


@pytest.fixture(scope="module")
def driver():
    options = webdriver.ChromeOptions()
    # Its own sandbox does not start for root, or in most containers. It can reach only loopback.
    flags = ("headless", "no-sandbox", "disable-gpu", "disable-dev-shm-usage", "no-proxy-server")
    for flag in (*flags, "host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"):
        options.add_argument(f"--{flag}")
    with webdriver.Chrome(service=Service("/usr/bin/chromedriver"), options=options) as started:
        yield started


@pytest.fixture
def page(driver):
    yield Page(driver)
    # Exceptions, and whatever the content security policy had to refuse.
    assert [entry for entry in driver.get_log("browser") if entry["source"] != "network"] == []
    driver.get("about:blank")


def test_a_cluster_with_markup_in_every_text(page, guest_from_text, tmp_path):
    program = tmp_path / "<b>program"
    subprocess.run(
        ["objcopy", "--redefine-sym", "marked=<b>marked<img>", guest_from_text(GUEST), program], check=True
    )
    with Cluster(tmp_path) as cluster:
        coordinator, monitor = monitored_coordinator(cluster)
        page.resize(1280)
        page.driver.get(monitor.url)
        page.driver.find_element(By.ID, "token").send_keys("not the token\n")
        until(page.driver.find_element(By.ID, "refusal").is_displayed)
        page.driver.find_element(By.ID, "token").send_keys(f"{monitor.token}\n")
        page.shows("#jobs", "No jobs yet")

        inputs = ("--stdin", f"text:{MARKUP}", "--stdin", "sym:1")
        targets = ("--find", "crash", "--num-find", "all", "--avoid", "stderr:<b>")
        job = cluster.submit(program, *inputs, *targets, "--name", MARKUP + "\u202e" + "w" * 100)
        page.shows("#jobs tbody", MARKUP + "\\u{202e}")
        page.check_is_text()
        page.resize(360)
        page.check_fits()
        page.click("#jobs tbody a")
        page.shows(".standing", "Waiting for a worker")

        cluster.worker()
        page.shows(".standing", "1 input found.")
        page.shows(".heading h1", MARKUP)
        page.shows(".facts", "<b>program")
        page.shows("pre.input", MARKUP + "\\xe9")
        page.shows("pre.output", MARKUP + "\\x1b\n")
        assert re.match(r"0x\w+ \(<b>marked<img>\+0x\w+\)mov eax, dword ptr \[", page.text(".disassembly li"))
        page.shows("#forks li", "<b>marked<img>2")
        page.check_is_text()
        page.check_fits()

        page.driver.execute_cdp_cmd(
            "Browser.setDownloadBehavior", {"behavior": "allow", "downloadPath": str(tmp_path)}
        )
        page.click("a[download]")
        (saved,) = until(lambda: [path for path in tmp_path.glob("state-*-stdin") if path.stat().st_size])
        assert saved.read_bytes() == MARKUP.encode() + b"\xe9"

        page.click("#states a[href*=errored]")
        page.shows(".reason", "fork is not modelled")
        page.shows("pre.input", MARKUP + "f")
        page.shows(".backtrace", "<b>marked<img>")
        page.click("#forks a[href*=address]")
        page.shows("#forks li", "(<b>marked<img>+0x")
        page.check_is_text()

        loaded = page.run("return performance.getEntriesByType('resource').map(entry => entry.name)")
        assert loaded and all(url.startswith(monitor.url) and monitor.token not in url for url in loaded)
        cluster("remove", job)
        page.shows("#view", "Not found")
        page.click("#view a")
        page.shows("#workers", "idle")
        cluster.kill(coordinator)
        page.shows("#notices", "does not answer")
        cluster.coordinator(options=("--http", f"127.0.0.1:{monitor.port}"))
        page.shows("#link", "Live")


def test_explore_has_charts_that_stay_when_it_ends(page, guest, tmp_path):
    with Cluster(tmp_path) as cluster:
        command = ("explore", guest("fanout.c", "-DN=40"), "--stdin", "sym:40", "--workers", 1, "--json")
        process = cluster.spawn(WARREN, *command, "--store", tmp_path / "store", "--http", "127.0.0.1:0")
        monitor = Monitor(lambda: cluster.log(process))
        until(lambda: monitor.metrics()["warren_paths_total"] > 100)
        (worker,) = children(process)
        os.kill(worker, signal.SIGSTOP)

        page.resize(1280)
        page.driver.get(f"{monitor.url}#token={monitor.token}")
        page.shows(".heading h1", "fanout")
        assert monitor.token not in page.driver.current_url

        def charts_agree():
            job = monitor.api("jobs/1")
            return (page.plotted("paths"), page.plotted("coverage"), page.plotted("stashes")) == (
                {"paths": job["stats"]["paths"]},
                {"blocks": job["stats"]["blocks"]},
                job["stashes"],
            )

        until(charts_agree)
        assert page.run("return document.querySelectorAll('.listing a').length") == 100
        page.shows(".listing .more", "warren export 1 deadended")

        os.kill(worker, signal.SIGCONT)
        process.send_signal(signal.SIGINT)
        assert process.wait(PATIENCE) == 3, cluster.log(process)
        page.shows("#notices", "This is how things stood")
        page.click(".listing li:nth-child(2) a")
        page.shows(".detail", "the server does not answer")
        assert page.text("pre.input")
