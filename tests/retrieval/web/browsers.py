"""Chromium and Firefox behind one small interface, so that each path is written once.

Playwright drives only its own build of Firefox, so the stock one is spoken to in WebDriver BiDi.
"""

import json
import shutil
import subprocess
import time
from contextlib import contextmanager
from itertools import count

from anyio.from_thread import start_blocking_portal
from playwright.sync_api import sync_playwright
from tornado.websocket import websocket_connect

CHROMIUM = shutil.which("chromium")
FIREFOX = shutil.which("firefox-esr") or shutil.which("firefox")
PATIENCE = 60  # seconds
WINDOW = 1100, 760
# Neither browser may look up a name, or reach anything but loopback.
CHROMIUM_OPTIONS = [
    "--disable-gpu",
    "--disable-background-networking",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
FIREFOX_PREFERENCES = {
    "network.dns.disabled": True,
    "network.proxy.type": 0,
    "network.trr.mode": 5,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "app.update.enabled": False,
    "app.normandy.enabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
    "dom.push.connection.enabled": False,
    "extensions.update.enabled": False,
    "browser.newtabpage.enabled": False,
    "browser.newtab.preload": False,
    "browser.startup.page": 0,
    "dom.ipc.processPrelaunch.enabled": False,
    "fission.autostart": False,
    "focusmanager.testmode": True,
    "layout.frame_rate": 10,  # there is no GPU, so each frame is costly
    "ui.caretBlinkTime": 0,
    "ui.prefersReducedMotion": 1,
}
WEBDRIVER_KEYS = {
    **{"Tab": "\ue004", "Enter": "\ue006", "Shift": "\ue008", "Control": "\ue009"},
    **{"Escape": "\ue00c", "Space": " ", "PageUp": "\ue00e", "PageDown": "\ue00f"},
    **{"ArrowLeft": "\ue012", "ArrowUp": "\ue013", "ArrowRight": "\ue014", "ArrowDown": "\ue015"},
    "Delete": "\ue017",
}
AWAITED = """(async (value, wanted, end) => {
  while (JSON.stringify(value()) !== JSON.stringify(wanted) && Date.now() < end) {
    await new Promise((done) => setTimeout(done, 40));
  }
  return value();
})(() => %s, %s, Date.now() + %d)"""
SHOWN = "[...document.querySelectorAll({})].filter((one) => one.checkVisibility())"


class Tab:
    """What a test does with a page. A subclass has `go`, `reload`, `run`, `press`, `drag`,
    `choose` and `resize`, and lists the `problems`: scripts' errors and breaches of the policy."""

    def until(self, expression, wanted=True):
        """Wait for a JavaScript expression to have a value."""
        found = self.run(AWAITED % (expression, json.dumps(wanted), 500 * PATIENCE))
        assert (found, self.problems) == (wanted, []), expression

    def all(self, selector):
        """An expression for the visible elements that match."""
        return SHOWN.format(json.dumps(selector))

    def texts(self, selector):
        return self.run(f"{self.all(selector)}.map((one) => one.textContent)")

    def sees(self, selector, wanted):
        """Wait for so many elements, for a list of their texts, or for a text in the first."""
        found = self.all(selector)
        if isinstance(wanted, int):
            self.until(f"{found}.length", wanted)
        elif isinstance(wanted, list):
            self.until(f"{found}.map((one) => one.textContent)", wanted)
        else:
            text = f"({found}[0]?.textContent ?? '')"
            self.until(f"{text}.includes({json.dumps(wanted)}) || {text}")

    def box(self, selector, at=0):
        """The left, top, width and height of an element, once it is in sight."""
        self.until(f"{self.all(selector)}.length > {at}")
        return self.run(
            f"""((one) => {{
              one.scrollIntoView({{block: "nearest"}});
              const {{x, y, width, height}} = one.getBoundingClientRect();
              return [x, y, width, height];
            }})({self.all(selector)}[{at}])"""
        )

    def click(self, selector, at=0):
        x, y, width, height = self.box(selector, at)
        self.drag([(x + width / 2, y + height / 2)])

    def type(self, text):
        self.press(*("Space" if letter == " " else letter for letter in text))

    def back(self):
        self.run("history.back()")


class ChromiumTab(Tab):
    def __init__(self, page):
        self.page, self.problems = page, []
        page.on("pageerror", lambda error: self.problems.append(error))
        page.on("console", lambda said: _note_breach(self.problems, said.text))
        page.on("dialog", lambda dialog: dialog.accept())

    def go(self, url):
        self.page.goto(url)

    def reload(self):
        self.page.reload()

    def run(self, expression):
        return self.page.evaluate(expression)

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)

    def drag(self, points):
        self.page.mouse.move(*points[0])
        self.page.mouse.down()
        for point in points[1:]:
            self.page.mouse.move(*point)
        self.page.mouse.up()

    def choose(self, selector, file):
        self.page.set_input_files(selector, file)

    def resize(self, width, height):
        self.page.set_viewport_size({"width": width, "height": height})


class FirefoxTab(Tab):
    def __init__(self, portal, socket):
        self.portal, self.socket, self.numbers, self.problems = portal, socket, count(), []
        wishes = {"alwaysMatch": {"unhandledPromptBehavior": {"default": "accept"}}}
        self.send("session.new", capabilities=wishes)
        self.context = self.send("browsingContext.create", type="tab")["context"]
        self.send("session.subscribe", events=["log.entryAdded"])

    def send(self, method, **parameters):
        async def exchange():
            command = {"id": next(self.numbers), "method": method, "params": parameters}
            await self.socket.write_message(json.dumps(command))
            while (reply := json.loads(await self.socket.read_message())).get("id") is None:
                if reply["params"]["type"] == "javascript" and reply["params"]["level"] == "error":
                    self.problems.append(reply["params"]["text"])
            return reply

        reply = self.portal.start_task_soon(exchange).result(PATIENCE)
        assert reply["type"] == "success", reply
        return reply["result"]

    def go(self, url):
        self.send("browsingContext.navigate", context=self.context, url=url, wait="complete")

    def reload(self):
        self.send("browsingContext.reload", context=self.context, wait="complete")

    def run(self, expression):
        wrapped = f"(async () => JSON.stringify(await ({expression}) ?? null))()"
        outcome = self._evaluate(wrapped)
        return json.loads(outcome["value"])

    def press(self, *keys):
        actions = []
        for chord in keys:
            values = [WEBDRIVER_KEYS.get(key, key) for key in chord.split("+") if key] or ["+"]
            actions += [{"type": "keyDown", "value": value} for value in values]
            actions += [{"type": "keyUp", "value": value} for value in reversed(values)]
        self._perform("key", actions)

    def drag(self, points):
        first, *others = ({"type": "pointerMove", "x": round(x), "y": round(y)} for x, y in points)
        down, up = ({"type": kind, "button": 0} for kind in ("pointerDown", "pointerUp"))
        self._perform("pointer", [first, down, *others, up])

    def choose(self, selector, file):
        field = {"sharedId": self._evaluate(f"document.querySelector({selector!r})")["sharedId"]}
        self.send("input.setFiles", context=self.context, element=field, files=[str(file)])

    def resize(self, width, height):
        size = {"width": width, "height": height}
        self.send("browsingContext.setViewport", context=self.context, viewport=size)

    def _evaluate(self, expression):
        target = {"context": self.context}
        done = self.send("script.evaluate", expression=expression, target=target, awaitPromise=True)
        assert done["type"] == "success", done["exceptionDetails"]["text"]
        return done["result"]

    def _perform(self, kind, actions):
        source = {"type": kind, "id": kind, "actions": actions}
        self.send("input.performActions", context=self.context, actions=[source])


def _note_breach(problems, text):
    if "Content Security Policy" in text:
        problems.append(text)


@contextmanager
def chromium(**options):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=CHROMIUM_OPTIONS)
        yield ChromiumTab(browser.new_page(**options))
        browser.close()


@contextmanager
def firefox(profile):
    lines = (
        f"user_pref({json.dumps(k)}, {json.dumps(v)});" for k, v in FIREFOX_PREFERENCES.items()
    )
    (profile / "user.js").write_text("\n".join(lines))
    command = [FIREFOX, "--headless", "--no-remote", "--profile", profile]
    command += ["--remote-debugging-port", "0", "about:blank"]
    announced = profile / "WebDriverBiDiServer.json"

    async def connect(port):
        return await websocket_connect(f"ws://127.0.0.1:{port}/session")

    with (
        subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process,
        start_blocking_portal() as portal,
    ):
        try:
            deadline = time.monotonic() + 2 * PATIENCE
            while not (announced.exists() and announced.read_text().endswith("}")):
                assert process.poll() is None and time.monotonic() < deadline, (
                    "Firefox did not start"
                )
                time.sleep(0.1)
            socket = portal.call(connect, json.loads(announced.read_text())["ws_port"])
            yield FirefoxTab(portal, socket)
            portal.call(socket.close)
            portal.call(socket.read_message)  # the connection's end
        finally:
            process.terminate()
