#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""usage: browser.py PROBE.js <STEPS

Use pages in headless Chromium, with a real mouse and keyboard, by the DevTools protocol over a
pipe. Each line of standard input is a step:

    open FILE              load a page
    click SELECTOR[|TEXT]  click the first such element, or the first that has this text
    point SELECTOR[|TEXT]  only move the mouse there
    drag SELECTOR FROM TO  press and release the button at these shares of the element's width
    press KEY...           as KeyboardEvent.key names them, or with Shift+ in front
    type TEXT
    look NAME              keep the value of PROBE.js under this name
    shoot FILE [SELECTOR]  save a picture of the whole page, or of that element
    width PIXELS           resize the window
    scheme light|dark
    scripts on|off         for the pages that are opened next

It prints JSON: those values, and the "requests" and "errors" of all pages.
"""
import base64
import fcntl
import json
import os
import pathlib
import shutil
import subprocess
import sys
import tempfile

FLAGS = [
    "--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--no-proxy-server",
    "--disable-background-networking", "--disable-component-update", "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND", "--remote-debugging-pipe", "--window-size=1150,900",
]

KEY_CODES = {
    "Tab": 9, "Enter": 13, "Escape": 27, "ArrowLeft": 37, "ArrowUp": 38, "ArrowRight": 39,
    "ArrowDown": 40, "PageUp": 33, "PageDown": 34, "End": 35, "Home": 36,
}
SHIFT = 8

CENTRE = """((selector, text) => {
    const element = [...document.querySelectorAll(selector)]
        .find(one => !text || one.textContent === text);
    element.scrollIntoView({block: "center"});
    const box = element.getBoundingClientRect();
    return {x: box.left + box.width / 2, y: box.top + box.height / 2};
})"""

NEXT_FRAME = "new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))"

EXTENT = """(selector => {
    const box = document.querySelector(selector).getBoundingClientRect();
    const width = document.documentElement.scrollWidth;
    return {x: 0, y: box.top + scrollY, width, height: box.height};
})"""


class Browser:
    def __init__(self, home):
        commands, self.commands = os.pipe()
        self.answers, answers = os.pipe()

        # Chromium reads descriptor 3 and writes 4.
        def place_pipes():
            copies = [fcntl.fcntl(fd, fcntl.F_DUPFD_CLOEXEC, 5) for fd in (commands, answers)]
            for number, fd in enumerate(copies):
                os.dup2(fd, 3 + number)

        self.process = subprocess.Popen(
            [shutil.which("chromium") or "chromium-browser", *FLAGS, f"--user-data-dir={home}",
             *(["--no-sandbox"] if os.geteuid() == 0 else []), "about:blank"],
            stdin=subprocess.DEVNULL, stdout=sys.stderr, close_fds=False, preexec_fn=place_pipes,
            env={**os.environ, "HOME": home})
        os.close(commands)
        os.close(answers)
        self.unread = b""
        self.serial = 0
        self.session = None
        self.loaded = False
        self.seen = {"requests": [], "errors": []}

        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **target)["sessionId"]
        for domain in "Page", "Runtime", "Log", "Network":
            self.call(f"{domain}.enable")
        self.call("Emulation.setFocusEmulationEnabled", enabled=True)

    def receive(self):
        while b"\0" not in self.unread:
            self.unread += os.read(self.answers, 1 << 20) or sys.exit("Chromium has ended")
        text, self.unread = self.unread.split(b"\0", 1)
        message = json.loads(text)
        event = message.get("method")
        if event == "Network.requestWillBeSent":
            self.seen["requests"].append(message["params"]["request"]["url"])
        elif event in ("Runtime.exceptionThrown", "Runtime.consoleAPICalled", "Log.entryAdded"):
            self.seen["errors"].append(message["params"])
        elif event == "Page.loadEventFired":
            self.loaded = True
        return message

    def call(self, method, **params):
        self.serial += 1
        command = {"id": self.serial, "method": method, "params": params}
        if self.session:
            command["sessionId"] = self.session
        os.write(self.commands, json.dumps(command).encode() + b"\0")
        while (answer := self.receive()).get("id") != self.serial:
            pass
        if "error" in answer or "exceptionDetails" in answer["result"]:
            sys.exit(f"{method}: {answer}")
        return answer["result"]

    def evaluate(self, code):
        return self.call("Runtime.evaluate", expression=code, returnByValue=True)["result"]["value"]

    def step_open(self, path):
        self.loaded = False
        self.call("Page.navigate", url=pathlib.Path(path).resolve().as_uri())
        while not self.loaded:
            self.receive()

    def step_point(self, what):
        place = self.evaluate(f"{CENTRE}(...{json.dumps(what.split('|', 1))})")
        self.call("Input.dispatchMouseEvent", type="mouseMoved", **place)
        return place

    def step_click(self, what):
        place = self.step_point(what)
        for kind in "mousePressed", "mouseReleased":
            self.call("Input.dispatchMouseEvent", type=kind, button="left", clickCount=1, **place)

    def step_drag(self, what: str) -> None:
        selector, *shares = what.rsplit(" ", 2)
        y = self.step_point(selector)["y"]
        element = f"document.querySelector({json.dumps(selector)})"
        box = self.evaluate(f"{element}.getBoundingClientRect().toJSON()")
        start, end = (box["left"] + float(share) * box["width"] for share in shares)
        path = ("Pressed", start), ("Moved", (start + end) / 2), ("Moved", end), ("Released", end)
        for kind, x in path:
            self.call("Input.dispatchMouseEvent", type=f"mouse{kind}", button="left", clickCount=1,
                      x=x, y=y)

    def press(self, key):
        modifiers = SHIFT if key.startswith("Shift+") else 0
        key = key.removeprefix("Shift+")
        text = "\r" if key == "Enter" else "" if key in KEY_CODES else key
        for kind in "keyDown", "keyUp":
            self.call("Input.dispatchKeyEvent", type=kind, key=key, text=text, modifiers=modifiers,
                      windowsVirtualKeyCode=KEY_CODES.get(key, 0))

    def step_press(self, keys):
        for key in keys.split():
            self.press(key)

    def step_type(self, text):
        for key in text:
            self.press(key)

    def step_look(self, name):
        self.seen[name] = self.evaluate(pathlib.Path(sys.argv[1]).read_text(encoding="utf-8"))

    def step_shoot(self, what):
        path, _, selector = what.partition(" ")
        size = self.evaluate(f"{EXTENT}({json.dumps(selector or 'html')})")
        picture = self.call("Page.captureScreenshot", captureBeyondViewport=True,
                            clip={**size, "scale": 1})
        pathlib.Path(path).write_bytes(base64.b64decode(picture["data"]))

    # A page learns of its new size as it draws the next frame.
    def step_width(self, pixels: str) -> None:
        self.call("Emulation.setDeviceMetricsOverride", width=int(pixels), height=900,
                  deviceScaleFactor=1, mobile=False)
        self.call("Runtime.evaluate", awaitPromise=True, expression=NEXT_FRAME)

    def step_scheme(self, name: str) -> None:
        self.call("Emulation.setEmulatedMedia",
                  features=[{"name": "prefers-color-scheme", "value": name}])

    def step_scripts(self, state: str) -> None:
        self.call("Emulation.setScriptExecutionDisabled", value=state == "off")

    # Chromium ends when its pipe is closed.
    def close(self):
        os.close(self.commands)
        self.process.wait()


def main():
    home = tempfile.mkdtemp()
    browser = Browser(home)
    try:
        for line in sys.stdin.buffer:
            step, _, argument = line.decode().rstrip("\n").partition(" ")
            if step:
                getattr(browser, f"step_{step}")(argument)
    finally:
        browser.close()
        shutil.rmtree(home, ignore_errors=True)
    json.dump(browser.seen, sys.stdout)


main()
