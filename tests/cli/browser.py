"""Drives Chromium as a user would, by its DevTools protocol over two pipes."""
import base64
import json
import os
import select
import shutil
import subprocess

from support import PATIENCE

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
         "--disable-component-update", "--disable-sync", "--remote-debugging-pipe"]


class Browser:
    def __init__(self, profile):
        words = [CHROMIUM, *FLAGS, f"--user-data-dir={profile}", *(["--no-sandbox"] if os.geteuid() == 0 else [])]
        self.process = subprocess.Popen(["sh", "-c", 'exec "$@" 3<&0 4>&1 >/dev/null 2>&1', "sh", *words], bufsize=0,
                                        stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.unread, self.events, self.calls, self.session = b"", [], 0, {}
        target = self.call("Target.createTarget", url="about:blank")
        self.session = {"sessionId": self.call("Target.attachToTarget", flatten=True, **target)["sessionId"]}
        self.call("Page.enable"), self.call("Runtime.enable")
        self.call("Emulation.setDeviceMetricsOverride", width=1280, height=1000, deviceScaleFactor=1, mobile=False)

    def close(self):
        """It ends when its pipe does."""
        self.process.communicate(timeout=PATIENCE)

    def receive(self):
        while b"\0" not in self.unread:
            more = select.select([self.process.stdout], [], [], PATIENCE)[0] and self.process.stdout.read(1 << 20)
            assert more, "the browser does not answer"
            self.unread += more
        text, _, self.unread = self.unread.partition(b"\0")
        self.events.append(json.loads(text))
        return self.events[-1]

    def call(self, method, **params):
        self.calls += 1
        request = {"id": self.calls, "method": method, "params": params, **self.session}
        self.process.stdin.write(json.dumps(request).encode() + b"\0")
        while (answer := self.receive()).get("id") != self.calls:
            pass
        return answer["result"]

    def open(self, address):
        for url in ("about:blank", address):
            self.events.clear()
            self.call("Page.navigate", url=url)
            while not any(event.get("method") == "Page.loadEventFired" for event in self.events):
                self.receive()

    def run(self, script):
        """Gives the script's value. Neither it nor the page may have thrown."""
        answer = self.call("Runtime.evaluate", expression=script, returnByValue=True, awaitPromise=True)
        thrown = [event for event in self.events if "exceptionDetails" in {**event.get("params", {}), **answer}]
        assert not thrown, thrown[-1]
        return answer["result"].get("value")

    def texts(self, selector):
        """Of the elements that are shown."""
        return self.run(f"[...document.querySelectorAll({json.dumps(selector)})]"
                        ".filter(element => element.checkVisibility()).map(element => element.textContent)")

    def click(self, selector, text=""):
        """With the mouse, on the first such element that has this text in it."""
        x, y = self.run(f"""{{
            const element = [...document.querySelectorAll({json.dumps(selector)})]
              .find(each => each.textContent.includes({json.dumps(text)}));
            element.scrollIntoView({{ block: "nearest" }});
            const box = element.getBoundingClientRect();
            [box.x + box.width / 2, box.y + box.height / 2] }}""")
        for kind in ("mousePressed", "mouseReleased"):
            self.call("Input.dispatchMouseEvent", type=kind, x=x, y=y, button="left", clickCount=1)

    def press(self, *keys):
        for key in keys:
            self.call("Input.dispatchKeyEvent", type="keyDown", key=key, text=key if len(key) == 1 else "")
            self.call("Input.dispatchKeyEvent", type="keyUp", key=key)

    def travel(self, steps):
        """Back, or forward."""
        self.run(f"new Promise(done => {{ addEventListener('popstate', () => done()); history.go({steps}); }})")

    def photograph(self, path):
        path.write_bytes(base64.b64decode(self.call("Page.captureScreenshot")["data"]))
